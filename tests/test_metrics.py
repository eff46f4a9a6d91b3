import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.stats import norm
from sklearn.metrics import roc_curve

import voxveil
from voxveil.metrics.detection import eer
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.words import WordErrors, word_errors

sides = st.lists(st.integers(-6, 6), min_size=1, max_size=30)


@given(sides, sides)
def test_eer_is_where_the_diagonal_enters_the_hull(targets, others):
    scores, labels = targets + others, [True] * len(targets) + [False] * len(others)
    false_alarms, hits, _ = roc_curve(labels, scores)
    faces = ConvexHull([*zip(false_alarms, 1 - hits, strict=True), (1, 1)]).equations
    entries = [-c / (a + b) for a, b, c in faces if a + b < -1e-9]
    assert eer(scores, labels) == pytest.approx(max(entries), abs=1e-9)


def test_eer_of_gaussians():
    labels = np.arange(200_000) % 2
    scores = np.random.default_rng(0).normal(2 * labels)
    assert eer(scores, labels) == pytest.approx(norm.cdf(-1), abs=0.003)


def test_a_weight_is_a_repeat():
    rng = np.random.default_rng(0)
    labels, weights = rng.random(200) < 0.3, rng.integers(0, 4, 200)
    scores = rng.normal(labels).round(1)
    repeated = eer(scores.repeat(weights), labels.repeat(weights))
    assert eer(scores, labels, weights=weights) == pytest.approx(repeated)


@pytest.mark.parametrize(
    ("scores", "labels"), [([1, 2], [1, 1]), ([1, np.nan], [0, 1]), ([1], [0, 1])]
)
def test_eer_refuses_what_it_cannot_score(scores, labels):
    with pytest.raises(voxveil.UsageError):
        eer(scores, labels)


def test_the_interval_counts_speakers_and_not_their_utterances():
    means = np.random.default_rng(0).standard_normal(100)
    values, speakers = means.repeat(30), np.arange(100).repeat(30)
    low, high = bootstrap(lambda weights: np.average(values, weights=weights), speakers)
    assert high - low == pytest.approx(2 * 1.96 * means.std() / 10, rel=0.12)


def test_word_errors():
    assert word_errors("MISTER SMITH HAD TWENTY COLOURS", "Mr. Smith had 20 colors.").errors == 0
    total = word_errors("a big red door", "a red floor here") + word_errors("shut it", "")
    assert total == WordErrors(5, 6)
