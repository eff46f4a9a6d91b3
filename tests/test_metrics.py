import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from legal_eval.metrics.linkability import linkability
from legal_eval.metrics.singling_out import isolation_threshold
from legal_eval.scoring import ScoreMatrix
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy import integrate
from scipy.spatial import ConvexHull
from scipy.stats import norm
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import balanced_accuracy_score, roc_curve

import voxveil
from voxveil.metrics import disclosure, identity
from voxveil.metrics.detection import eer
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import mean_recall, pitch_correlation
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


def trials(targets, others):
    return [*targets, *others], [True] * len(targets) + [False] * len(others)


@given(sides, sides)
def test_costs_against_llreval(targets, others):
    expected = tarnon_2_eer_cllr_mincllr(np.array(targets, float), np.array(others, float))
    measures = eer, disclosure.cllr, disclosure.min_cllr
    assert [m(*trials(targets, others)) for m in measures] == pytest.approx(expected, abs=1e-5)


@given(sides, sides)
def test_calibration_against_scikit_learn(targets, others):
    scores, labels = trials(targets, others)
    odds = disclosure.calibrate(scores, labels) + np.log(len(targets) / len(others))
    expected = IsotonicRegression().fit_transform(np.array(scores, float), np.array(labels, float))
    np.testing.assert_allclose(1 / (1 + np.exp(-odds)), expected, atol=1e-9)


def test_constant_and_separated_scores():
    measures = eer, disclosure.min_cllr, disclosure.linkability, lambda *t: disclosure.zebra(*t)[0]
    assert [m(*trials([3] * 30, [3] * 90)) for m in measures] == pytest.approx([0.5, 1, 0, 0])
    apart = [m(*trials([3] * 30, [1] * 90)) for m in measures]
    assert apart == pytest.approx([0, 0, 1, 1 / (2 * np.log(2))])
    # 31 of 32 trials above are targets, with Laplace's two, against prior odds of 1 to 3.
    assert disclosure.zebra(*trials([3] * 30, [1] * 90))[1] == pytest.approx(np.log10(31 * 3))


def test_linkability_and_zebra_of_gaussians_against_their_integrals():
    labels = np.arange(200_000) % 2 == 1
    scores = np.random.default_rng(0).normal(1.5 * labels)
    x = np.linspace(-7, 9, 2000)
    mated, others = norm.pdf(x, 1.5), norm.pdf(x)
    expected = np.trapezoid(mated * ((mated - others) / (mated + others)).clip(0), x)
    assert disclosure.linkability(scores, labels) == pytest.approx(expected, abs=0.01)

    def information(prior):
        both = prior * mated + (1 - prior) * others
        gain = prior * mated * np.log2(mated / both) + (1 - prior) * others * np.log2(others / both)
        return np.trapezoid(gain, x)

    expected = integrate.quad(information, 0, 1)[0]
    assert disclosure.zebra(scores, labels)[0] == pytest.approx(expected, abs=0.005)


def test_legal_linkability_against_its_authors():
    scores = np.random.default_rng(0).normal(np.eye(30))
    names = list(map(str, range(30)))
    matrix = ScoreMatrix(scores=scores, enroll_speakers=names, test_speakers=names, metadata={})
    assert identity.identified(scores, range(30)).mean() == linkability(matrix, 30, n_runs=1)[0]
    assert identity.identified(np.zeros((4, 4)), range(4)).mean() == 0.25


def test_singling_out_against_its_authors_and_at_its_ends():
    noise = np.random.default_rng(0).standard_normal((60, 60, 10))
    alone = [
        (row[:, test] > isolation_threshold(np.delete(row, test, 1).ravel(), 9)).sum() == 1
        for row in noise
        for test in range(10)
    ]
    assert identity.singling_out(noise) == np.mean(alone) == pytest.approx(0.36, abs=0.06)
    assert identity.singling_out(noise + 50 * np.eye(60)[..., None]) == 1
    assert identity.singling_out(0 * noise) == 0


def test_distinctiveness_falls_as_voices_merge():
    owners = np.arange(10).repeat(20)
    own = np.arange(10)[:, None] == owners
    rng = np.random.default_rng(0)
    clear, faint, same = (identity.similarity(rng.normal(gap * own), owners) for gap in (8, 1, 0))
    assert clear.diagonal().min() > 0.95
    gains = [identity.distinctiveness(clear, matrix) for matrix in (clear, faint, same)]
    assert gains[0] == 0
    # Unit Gaussians 1 apart have log likelihood ratios of plus and minus a half.
    assert gains[1] == pytest.approx(10 * np.log10(np.tanh(0.25)), abs=1.2)
    assert gains[2] < -15


def test_pitch_correlation_ignores_voicing():
    rng = np.random.default_rng(0)
    first, second = 100 + 50 * rng.random((2, 200))
    voiced = rng.random(200) < 0.5
    expected = np.corrcoef(first[voiced], second[voiced])[0, 1]
    assert pitch_correlation(first * voiced, second * voiced) == pytest.approx(expected)
    assert pitch_correlation(first * voiced, second * ~voiced) is None


def test_mean_recall():
    truth, guess = np.random.default_rng(0).choice(list("aaabc"), (2, 100))
    assert mean_recall(truth, guess) == pytest.approx(balanced_accuracy_score(truth, guess))
