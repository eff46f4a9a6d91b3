"""What scores and features give away: measures of privacy, the most exposed, and traits."""

from collections.abc import Sequence

import numpy as np

from voxveil.auditing.features import FeatureSet
from voxveil.auditing.results import Attack, Pair, SpeakerRisk
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.trials import Trials
from voxveil.dsp import Floats
from voxveil.metrics import disclosure, identity
from voxveil.metrics.detection import Doubles, eer
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import mean_recall

_FOLDS = 5
_FEWEST_SPEAKERS_A_LABEL = 3


def summarize(
    attacker: str, scenario: str, table: ScoreTable, control: ScoreTable, in_headline: bool
) -> Attack:
    """Put an attack's main figures beside the same attacker's on unprotected speech."""
    found, chance = closed_set(table)
    figures = table.eer(), table.interval(), control.eer(), found, closed_set(control)[0]
    length = table.length, table.seconds
    return Attack(attacker, scenario, *figures, chance, in_headline, *length, *closed_set(table, 5))


def closed_set(table: ScoreTable, first: int = 1) -> tuple[float, float]:
    """Return how often the true speaker is among the `first` ranked, and how often by guessing."""
    scores, owners = _enrolled(table)
    found = identity.identified(scores, owners, first=first)
    return float(found.mean()), min(first / len(scores), 1)


def similarity(table: ScoreTable) -> Doubles:
    """Return the voice similarity matrix."""
    return identity.similarity(*_enrolled(table))


def measures(control: ScoreTable, table: ScoreTable) -> dict[str, Pair]:
    """Return every measure, on the unprotected speech and on the anonymized."""
    before, after = _measures(control), _measures(table)
    return {name: Pair(before[name], after[name]) for name in after}


def by_speaker(table: ScoreTable, trials: Trials) -> list[SpeakerRisk]:
    """Return each enrolled speaker's risk, the most exposed first."""
    scores, owners = _enrolled(table)
    found, risks = identity.identified(scores, owners), []
    for row, speaker in enumerate(trials.speakers):
        own = table.pairs[0] == row
        if len(set(table.labels[own])) == 2:
            rate = eer(table.values[own], table.labels[own])
            risks.append(SpeakerRisk(speaker, rate, float(found[owners == row].mean())))
    return sorted(risks, key=lambda risk: (risk.eer, -risk.identified))


def by_sex(table: ScoreTable, trials: Trials) -> dict[str, float]:
    """Return the equal error rate on each sex's enrolled speakers."""
    known = {utterance.speaker: utterance.sex for utterance in trials.enrolments}
    sexes = np.array([known[speaker] for speaker in trials.speakers])[table.pairs[0]]
    return {
        sex: eer(table.values[sexes == sex], table.labels[sexes == sex])
        for sex in "fm"
        if len(set(table.labels[sexes == sex])) == 2
    }


def _enrolled(table: ScoreTable) -> tuple[Doubles, np.ndarray]:
    known = table.owners < len(table.scores)
    return table.scores[:, known].astype(float), table.owners[known]


def _measures(table: ScoreTable) -> dict[str, float]:
    trials = table.values, table.labels
    expected, worst = disclosure.zebra(*trials)
    values = {
        "min_cllr": disclosure.min_cllr(*trials),
        "linkability": disclosure.linkability(*trials),
        "zebra_expected": expected,
        "zebra_worst": worst,
    }
    for count in (1, 3, 6):
        if not (pooled := table.averaged(count)) or not pooled.usable:
            continue
        values[f"legal_linkability_{count}"] = closed_set(pooled)[0]
        if (alone := _singling_out(pooled)) is not None:
            values[f"singling_out_{count}"] = alone
    return values


def _singling_out(table: ScoreTable) -> float | None:
    """Give every speaker the same number of tests, which must be two or more."""
    own = table.columns_by_owner
    count = int(np.median([len(tests) for tests in own]))
    if count < 2:
        return None
    cube = table.scores[:, [tests[:count] for tests in own if len(tests) >= count]].astype(float)
    return identity.singling_out(cube)


def trait_recall(
    original: FeatureSet, anonymized: FeatureSet, labels: Sequence[str], *, retrain: bool
) -> Pair | None:
    """Guess a label such as sex or emotion, for speakers whom the classifier has not heard.

    Return the mean recall on both sets, or None if too few speakers have labels.
    With `retrain` the anonymized speech gets a classifier of its own, as an attacker's would be.
    """
    known = np.array(labels) != ""
    truth, speakers = np.array(labels)[known], np.array(original.speakers)[known]
    counts = [len(set(speakers[truth == label])) for label in set(truth)]
    if len(counts) < 2 or min(counts) < _FEWEST_SPEAKERS_A_LABEL:
        return None
    # Dealt by label, so that no fold takes all the speakers of one.
    order = list(dict.fromkeys(speakers[truth.argsort(kind="stable")]))
    folds = np.array([order.index(speaker) % _FOLDS for speaker in speakers])
    clear, hidden = _vectors(original.only(known)), _vectors(anonymized.only(known))
    before = _guess(clear, clear, truth, folds)
    after = _guess(hidden if retrain else clear, hidden, truth, folds)
    interval = bootstrap(lambda weights: mean_recall(truth, after, weights=weights), speakers)
    return Pair(mean_recall(truth, before), mean_recall(truth, after), interval)


def _vectors(features: FeatureSet) -> Floats:
    """Join the features, standardized within their own set and with the same weight each."""
    vectors = [features.stack(name) for name in features.names]
    return np.hstack([(v - v.mean(0)) / (v.std(0) + 1e-6) / v.shape[1] ** 0.5 for v in vectors])


def _guess(training: Floats, tests: Floats, truth: Floats, folds: Floats) -> Floats:
    from sklearn.linear_model import RidgeClassifier

    guesses = truth.copy()
    for fold in (folds == number for number in np.unique(folds)):
        classifier = RidgeClassifier(3, class_weight="balanced").fit(training[~fold], truth[~fold])
        guesses[fold] = classifier.predict(tests[fold])
    return guesses
