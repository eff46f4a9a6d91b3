"""How well scores tell target trials from the others.

A higher score means "the same speaker". `labels` is true for target trials. Tied scores are
always pooled. `weights` counts each trial that many times.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import isotonic_regression

from voxveil.errors import UsageError

Doubles = NDArray[np.float64]


def eer(scores: ArrayLike, labels: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the equal error rate on the ROC's convex hull, which is never above 0.5.

    Brümmer and de Villiers, "The BOSARIS toolkit", 2013.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.
        weights: How many times each trial counts. By default once.

    Returns:
        A fraction. 0.5 is chance.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> eer([0, 1, 2, 3], [False, True, False, True])
        0.25
    """
    misses, false_alarms = hull(scores, labels, weights=weights)
    return float(np.interp(0, misses - false_alarms, misses))


def hull(
    scores: ArrayLike, labels: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Doubles, Doubles]:
    """Return the miss and false alarm rates at the hull's corners, by rising threshold.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.
        weights: How many times each trial counts. By default once.

    Returns:
        Two arrays of fractions.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> hull([0, 1, 2, 3], [False, True, False, True])
        (array([0. , 0. , 0.5, 1. ]), array([1. , 0.5, 0. , 0. ]))
    """
    _, targets, others = pools(scores, labels, weights=weights)
    missed, rejected = (np.append(0, count.cumsum()) / count.sum() for count in (targets, others))
    return missed, 1 - rejected


def pools(
    scores: ArrayLike, labels: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Doubles, Doubles, Doubles]:
    """Pool adjacent scores until the share of targets rises from each pool to the next.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.
        weights: How many times each trial counts. By default once.

    Returns:
        Each pool's lowest score, its count of target trials, and its count of other trials.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> pools([0, 1, 2, 3], [False, True, False, True])
        (array([0., 1., 3.]), array([0., 1., 1.]), array([1., 1., 0.]))
    """
    scores, labels = checked(scores, labels)
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, float)
    if (scores[1:] < scores[:-1]).any():
        order = scores.argsort()
        scores, labels, weights = scores[order], labels[order], weights[order]
    # Neighbours of one kind end in one pool anyway, which leaves far fewer to regress.
    cuts = np.append(True, scores[1:] != scores[:-1])
    turns = np.append(True, labels[1:] != labels[:-1])
    plain = cuts & np.append(cuts[1:], True)
    firsts = np.flatnonzero(cuts & (turns | ~plain | ~np.append(True, plain[:-1])))
    targets, totals = (np.add.reduceat(w, firsts) for w in (weights * labels, weights))
    values, targets, totals = (array[totals > 0] for array in (scores[firsts], targets, totals))
    starts = isotonic_regression(targets / totals, weights=totals).blocks[:-1]
    return (
        values[starts],
        np.add.reduceat(targets, starts),
        np.add.reduceat(totals - targets, starts),
    )


def checked(scores: ArrayLike, labels: ArrayLike) -> tuple[Doubles, NDArray[np.bool_]]:
    """Return both as arrays, or refuse trials that no metric can score.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> checked([2, 1], [1, 0])
        (array([2., 1.]), array([ True, False]))
    """
    scores, labels = np.asarray(scores, float), np.asarray(labels, bool)
    if scores.ndim != 1 or scores.shape != labels.shape or np.isnan(scores).any():
        raise UsageError("each trial needs one label, and one score that is a number")
    if labels.all() or not labels.any():
        raise UsageError("both target and non-target trials are needed")
    return scores, labels
