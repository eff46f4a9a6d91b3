import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from tests.helpers import RATE, save
from voxveil import UsageError, activity
from voxveil.activity.study import attacks, run
from voxveil.activity.study.result import Figure
from voxveil.auditing.statistics import ScoreTable
from voxveil.cli import app
from voxveil.metrics.information import information, information_bound
from voxveil.metrics.utility import f1, tallies

SEXES = ["f", "m"] * 12


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_f1_against_scikit_learn(pairs):
    truth, guess = np.array(pairs).T
    expected = f1_score(truth, guess, average="macro")
    assert np.nanmean(f1(tallies(truth, guess, 5))) == pytest.approx(expected)


@pytest.mark.parametrize(("dimensions", "ratio"), [(1, 1), (1, 15), (4, 1)])
def test_information_of_a_gaussian_channel(dimensions, ratio):
    share = ratio / (1 + ratio)
    mean = np.random.default_rng(1).normal(0, share**0.5, (1500, dimensions))
    deviation = np.full_like(mean, (1 - share) ** 0.5)
    capacity = dimensions * np.log2(1 + ratio) / 2
    assert information(mean, deviation) == pytest.approx(capacity, abs=0.08)
    assert information_bound(mean, deviation) == pytest.approx(capacity, abs=0.08)


@pytest.mark.parametrize("places", [1, 2, 8])
def test_information_of_separate_places_is_far_below_the_bound(places):
    mean = 10 + 20 * np.eye(8)[np.arange(400) % places]
    assert information(mean, np.ones_like(mean)) == pytest.approx(np.log2(places), abs=1e-3)
    assert information_bound(mean, np.ones_like(mean)) > 100


def test_groups_have_three_women_and_three_men():
    groups = attacks.deal_groups([*SEXES, "f", ""], np.random.default_rng(0))
    assert len(set(groups.flat)) == groups.size == 24
    assert (groups % 2 == [0, 0, 0, 1, 1, 1]).all()


@pytest.mark.parametrize(
    ("offset", "spread", "single", "averaged"),
    [
        (0, 0, (0.1, 0.24), (0.1, 0.24)),
        (0.15, 0, (0.2, 0.45), (0.6, 1)),
        (0, 0.15, (0.1, 0.3), (0.6, 1)),
        (2, 0, (0.95, 1), (0.95, 1)),
    ],
)
def test_attacks_find_what_is_planted_and_nothing_else(offset, spread, single, averaged):
    rng, speakers = np.random.default_rng(0), np.arange(24).repeat(50)
    marks = rng.standard_normal((24, 16), np.float32)[speakers]
    seen = attacks.Intercept(offset * marks, np.exp(spread * marks), np.asarray, rng)
    pools, groups = attacks.Pools.deal(speakers, rng), attacks.deal_groups(SEXES, rng)
    for mode, (low, high) in {False: single, True: averaged}.items():
        counts = attacks.closed_set(seen, pools, groups, averaged=mode, rate=5e-3, epochs=100)
        assert all(low <= score <= high for score in f1(counts).mean(1))
    scores = attacks.open_set(seen, pools, list(range(24)), averaged=True)
    rate = ScoreTable(scores, np.ones(scores.shape, bool), np.arange(24).repeat(2)).eer()
    assert (rate < 0.3) == bool(offset or spread)


def test_the_recommendation_keeps_to_the_budget():
    points = [
        SimpleNamespace(beta=beta, validation_f1=merit, attacks={"a": Figure(leak, (0, 1))})
        for beta, merit, leak in [(0, 0.7, 0.5), (1, 0.605, 0.2), (2, 0.6, 0.2), (3, 0.4, 0.17)]
    ]
    chosen = [run.recommend(points, limit) for limit in (0.6, 0.2, 0.18, 0.1)]
    assert [point and point.beta for point in chosen] == [0, 2, 3, None]


def test_a_sweep_from_end_to_end(home, speech, tmp_path):
    for number in range(6):
        ring = signal.iirpeak(300 * 1.5**number, 1, fs=RATE)
        voice = signal.lfilter(*ring, speech.repeat(8)[:: 6 + number])
        save(tmp_path / f"speech/{number}/a.wav", np.resize(voice, 61 * RATE))
    options = {"attack": tmp_path / "speech", "beta": 0.001, "seeds": 1, "out": tmp_path / "out"}
    words = [word for name, value in options.items() for word in (f"--{name}", str(value))]
    called = CliRunner().invoke(app, ["activity", "sweep", str(home), *words, "--json"])
    result = json.loads(called.stdout)
    assert result == json.loads((tmp_path / "out/sweep.json").read_text())
    assert result["reference"]["attacker_f1"] > 0.8
    assert result["default"]["attacker_f1"] == pytest.approx(result["chance"], abs=0.08)
    assert result["default"]["bits"]["speech"] < 0.01
    assert min(point["activity_f1"] for point in result["points"]) > 0.8
    assert "label only" in CliRunner().invoke(app, ["activity", "sweep", str(home), *words]).stdout
    with pytest.raises(UsageError, match="also in --speech"):
        activity.sweep(home, **options | {"beta": [], "speech": [tmp_path / "speech"]})
