"""The attackers and the evidence, on made-up features whose truth is known."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from voxveil.auditing import attackers, privacy, statistics, verdict
from voxveil.auditing.attackers import ATTACKERS, Retrained
from voxveil.auditing.features import FeatureSet
from voxveil.auditing.results import Attack, Null, Pair, Verdict
from voxveil.auditing.statistics import ScoreTable
from voxveil.metrics.similarity import cosine, plda_scores


def people(prefix, count, each, leak, seed, frames=None):
    """The speaker lies in 4 dimensions, under a far stronger draw in the other 12."""
    rng = np.random.default_rng(seed)
    voices = leak * np.random.default_rng(list(prefix.encode())).standard_normal((count, 4))
    rows = np.arange(count).repeat(each)
    vectors = np.hstack([rng.normal(voices[rows]), rng.normal(0, 12, (len(rows), 12))])
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((16, 16)))[0]
    items = [
        {"embedding": v, "frames": rng.normal(v, 1, (frames, 16)) if frames else v}
        for v in (vectors @ mixing).astype(np.float32)
    ]
    return FeatureSet(items, [f"{prefix}{row:03}" for row in rows])


def table(scores, tests):
    return ScoreTable(scores, np.ones(scores.shape, bool), tests.rows)


@pytest.mark.parametrize("frames", [None, 12])
def test_retraining_finds_what_cosine_misses(frames):
    enrolled, tests = people("e", 24, 5, 3, 1, frames), people("e", 24, 6, 3, 2, frames)
    assert table(attackers.pretrained(enrolled, tests)["verifier"], tests).eer() > 0.38
    training = people("t", 100, 6, 3, 3, frames)
    found = Retrained(training, network=True).score(enrolled, tests)
    rates = {name: table(scores, tests).eer() for name, scores in found.items()}
    assert rates.keys() == {"verifier, LDA", "verifier, PLDA", "fusion", *ATTACKERS}
    assert max(rates[name] for name in ("verifier, LDA", "verifier, PLDA", "x-vector")) < 0.3
    assert rates["fusion"] < 0.15


@pytest.mark.parametrize(("leak", "low", "high"), [(0, 0.42, 0.5), (3, 0, 0.25)])
def test_folds_never_train_on_whom_they_try(leak, low, high):
    enrolled, tests = people("e", 36, 5, leak, 1), people("e", 36, 6, leak, 2)
    found = attackers.cross_validated(enrolled, tests, sorted(set(tests.speakers)))
    assert np.isnan(found).mean() == pytest.approx(2 / 3)
    assert low < table(found, tests).eer() <= high


def test_a_tool_that_picks_the_farthest_voice_is_caught_by_negated_scores():
    voices = np.random.default_rng(0).standard_normal((20, 16), np.float32)
    names = [f"{row:02}" for row in range(20)]
    enrolled, tests = (FeatureSet([{"embedding": v} for v in s], names) for s in (voices, -voices))
    rates = {n: table(s, tests).eer() for n, s in attackers.pretrained(enrolled, tests).items()}
    assert rates == {"verifier": 0.5, "verifier, centred": 0.5, "verifier, negated": 0}


def test_plda_is_a_ratio_of_gaussians():
    rng = np.random.default_rng(0)
    enrolments, test, between = rng.standard_normal((3, 2)), rng.standard_normal((1, 2)), [0.5, 4]

    def likelihood(vectors):
        size = len(vectors)
        return sum(
            multivariate_normal.logpdf(column, cov=np.eye(size) + variance * np.ones((size, size)))
            for column, variance in zip(vectors.T, between, strict=True)
        )

    expected = likelihood(np.vstack([enrolments, test])) - likelihood(enrolments) - likelihood(test)
    found = plda_scores(enrolments.mean(0)[None], np.array([3]), test, np.array(between))
    assert found.item() == pytest.approx(expected, abs=1e-4)


OWNERS = np.arange(12).repeat(6)
SAME_SEX = np.arange(12)[:, None] % 2 == OWNERS % 2


def search(seed, leak):
    """Return the best of several attackers, which all tell the sexes apart, and its null."""
    rng = np.random.default_rng(seed)
    truth = 5 * SAME_SEX + leak * (np.arange(12)[:, None] == OWNERS)
    tables = [ScoreTable(rng.normal(truth), SAME_SEX, OWNERS) for _ in range(2)]
    tables += [one.averaged(6) for one in tables]
    return min(one.eer() for one in tables), statistics.nulls(tables)[0]


def test_picking_the_best_attacker_does_not_make_noise_a_leak():
    searches = [search(seed, 0) for seed in range(30)]
    best, nulls = np.mean([best for best, _ in searches]), [null for _, null in searches]
    assert best == pytest.approx(np.mean([null.eer for null in nulls]), abs=0.025)
    assert best < 0.42
    assert sum(null.p <= verdict.SIGNIFICANT for null in nulls) <= 2  # 99.7% sure.
    assert 0.35 < np.mean([null.p for null in nulls]) < 0.65
    assert search(0, 1)[1].p <= verdict.SIGNIFICANT


def test_unequal_amounts_of_speech_are_no_leak():
    owners = np.arange(20).repeat([1, 9] * 10)
    enrolled, tests = np.random.default_rng(0).normal(1, 1, (2, len(owners), 192))
    noise = ScoreTable(cosine(enrolled, owners, tests), np.ones((20, len(owners)), bool), owners)
    assert noise.eer() < 0.4
    assert statistics.nulls([noise])[0].p > 0.05


def test_a_leak_shows_in_a_sparse_list():
    owners = np.arange(20).repeat(6)
    own = np.arange(20)[:, None] == owners
    single = ScoreTable(
        own * 1.0, own | (np.random.default_rng(0).random(own.shape) < 0.12), owners
    )
    assert statistics.nulls([single, single.averaged(3), single.averaged(6)])[0].p < 0.005


def test_sequences_alone_can_be_attacked():
    sides = [people(name, 60, 4, 3, seed, 12) for seed, name in enumerate("eet")]
    enrolled, tests, training = (
        FeatureSet([{"frames": o["frames"]} for o in side.items], side.speakers) for side in sides
    )
    plain = attackers.pretrained(enrolled, tests)["frames, centred"]
    found = Retrained(training, network=False).score(enrolled, tests)
    assert table(found["fusion"], tests).eer() < table(plain, tests).eer() - 0.08


CLEAR = Pair(0.04, 0.06)


@pytest.mark.parametrize(
    ("low", "p", "wer", "gaps", "mcadams", "expected"),
    [
        (0.35, 0.4, CLEAR, [], 0.05, Verdict.HELD),
        (0.34, 0.4, CLEAR, [], 0.05, Verdict.INCONCLUSIVE),
        (0.34, 0.002, None, ["no verifier"], 0.5, Verdict.LEAKS),
        (0.45, 0.4, Pair(0.04, 0.4), [], 0.05, Verdict.INCONCLUSIVE),
        (0.45, 0.4, Pair(0.9, 0.9), [], 0.05, Verdict.INCONCLUSIVE),
        (0.45, 0.4, None, [], 0.05, Verdict.INCONCLUSIVE),
        (0.45, 0.4, CLEAR, ["no verifier"], 0.05, Verdict.INCONCLUSIVE),
        (0.45, 0.4, CLEAR, [], 0.25, Verdict.INCONCLUSIVE),
    ],
)
def test_verdicts(low, p, wer, gaps, mcadams, expected):
    attack = Attack("fusion", "retrained", low + 0.03, (low, 0.5), 0.01, 0, 1, 0, True, "", 5, 0, 0)
    assert verdict.decide(attack, Null(0.45, 0.4, p), wer, gaps, lambda: mcadams)[0] is expected


def test_a_trait_is_not_read_from_who_the_speaker_is():
    speakers = np.arange(400).repeat(3)
    voices = np.random.default_rng(0).standard_normal((400, 600), np.float32)[speakers]

    def features(gap):
        vectors = voices + gap * (speakers % 2)[:, None]
        return FeatureSet([{"view": vector} for vector in vectors], list(map(str, speakers)))

    found = privacy.trait_recall(
        features(1), features(0), ["fm"[s % 2] for s in speakers], retrain=True
    )
    assert found.original == 1
    assert found.interval[0] < 0.5 < found.interval[1]
    assert found.anonymized == pytest.approx(0.5, abs=0.06)


def nearest_mean(training):
    def score(enrolled, tests):
        view = training.names[0]
        return cosine(enrolled.stack(view), enrolled.rows, tests.stack(view))

    return score


def test_an_attacker_takes_one_line_to_add(monkeypatch):
    rng = np.random.default_rng(0)
    voices = rng.standard_normal((8, 6))
    sides = [
        FeatureSet(
            [{"it": v + 0.1 * rng.standard_normal(6)} for v in [*voices, *voices]],
            [*"abcdefgh"] * 2,
        )
        for _ in range(3)
    ]
    monkeypatch.setitem(ATTACKERS, "mine", f"{__name__}:nearest_mean")
    tables = Retrained(sides[0], network=True).score(*sides[1:])
    assert tables["mine"].argmax(0).tolist() == sides[2].rows.tolist()
