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
    """
    misses, false_alarms = hull(scores, labels, weights=weights)
    return float(np.interp(0, misses - false_alarms, misses))


def hull(
    scores: ArrayLike, labels: ArrayLike, *, weights: ArrayLike | None = None
) -> tuple[Doubles, Doubles]:
    """Return the miss and false alarm rates at the hull's corners, by rising threshold."""
    targets, others = _counts(scores, labels, weights)
    totals = targets + others
    corners = isotonic_regression(targets / totals, weights=totals).blocks
    missed, rejected = (np.append(0, c.cumsum())[corners] / c.sum() for c in (targets, others))
    return missed, 1 - rejected


def _counts(
    scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None
) -> tuple[Doubles, Doubles]:
    """Count the target trials and the others at each distinct score, in rising order."""
    scores, labels = np.asarray(scores, float), np.asarray(labels, bool)
    if scores.ndim != 1 or scores.shape != labels.shape or np.isnan(scores).any():
        raise UsageError("each trial needs one label, and one score that is a number")
    weights = np.ones(len(scores)) if weights is None else np.asarray(weights, float)
    places = np.unique(scores, return_inverse=True)[1]
    targets, others = (np.bincount(places, weights * side) for side in (labels, ~labels))
    if not targets.any() or not others.any():
        raise UsageError("both target and non-target trials are needed")
    seen = targets + others > 0
    return targets[seen].astype(float), others[seen].astype(float)
