"""Guess a label such as sex or emotion, always for speakers whom the classifier has not heard."""

from collections.abc import Sequence

import numpy as np

from voxveil.auditing.attackers import Observed
from voxveil.auditing.result import Pair
from voxveil.dsp import Floats
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import mean_recall

_FOLDS = 5
_FEWEST_SPEAKERS = 3  # For each label.


def recall(
    original: Observed, released: Observed, labels: Sequence[str], *, retrain: bool
) -> Pair | None:
    """Return the mean recall on both, or None if too few speakers have labels.

    With `retrain` the released speech gets a classifier of its own, as an attacker's would be.
    """
    known = np.array(labels) != ""
    truth, speakers = np.array(labels)[known], np.array(original.speakers)[known]
    counts = [len(set(speakers[truth == label])) for label in set(truth)]
    if len(counts) < 2 or min(counts) < _FEWEST_SPEAKERS:
        return None
    # Dealt by label, so that no fold takes all the speakers of one.
    order = list(dict.fromkeys(speakers[truth.argsort(kind="stable")]))
    folds = np.array([order.index(speaker) % _FOLDS for speaker in speakers])
    clear, hidden = _vectors(original.only(known)), _vectors(released.only(known))
    before = _guess(clear, clear, truth, folds)
    after = _guess(hidden if retrain else clear, hidden, truth, folds)
    interval = bootstrap(lambda weights: mean_recall(truth, after, weights=weights), speakers)
    return Pair(mean_recall(truth, before), mean_recall(truth, after), interval)


def _vectors(observed: Observed) -> Floats:
    """Join the views, standardized within their own set and with the same weight each."""
    views = [observed.view(name) for name in observed.views]
    return np.hstack([(v - v.mean(0)) / (v.std(0) + 1e-6) / v.shape[1] ** 0.5 for v in views])


def _guess(training: Floats, tests: Floats, truth: Floats, folds: Floats) -> Floats:
    from sklearn.linear_model import RidgeClassifier

    guesses = truth.copy()
    for fold in (folds == number for number in np.unique(folds)):
        classifier = RidgeClassifier(3, class_weight="balanced").fit(training[~fold], truth[~fold])
        guesses[fold] = classifier.predict(tests[fold])
    return guesses
