"""How much scores disclose overall. The conventions are those of `detection`."""

import numpy as np
from numpy.typing import ArrayLike

from voxveil.metrics.detection import Doubles, checked, pools


def calibrate(scores: ArrayLike, labels: ArrayLike, *, finite: bool = False) -> Doubles:
    """Return the best log likelihood ratios that keep the scores' order.

    With `finite`, one more trial of each kind is imagined beyond either end (Laplace's rule).
    """
    scores, labels = checked(scores, labels)
    ranks = np.unique(scores, return_inverse=True)[1]
    beyond = [-2, -1, len(ranks), len(ranks) + 1] * finite
    lowest, targets, others = pools([*ranks, *beyond], [*labels, *[True, False] * 2 * finite])
    with np.errstate(divide="ignore"):
        ratios = np.log(targets / labels.sum()) - np.log(others / (~labels).sum())
    calibrated: Doubles = ratios[np.searchsorted(lowest, ranks, "right") - 1]
    return calibrated


def cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return the cost in bits of taking the scores as log likelihood ratios. 1 is no knowledge.

    Brümmer and du Preez, "Application-independent evaluation of speaker detection", 2006.
    """
    scores, labels = checked(scores, labels)
    costs = np.logaddexp(0, np.where(labels, -scores, scores)) / np.log(2)
    return float((costs[labels].mean() + costs[~labels].mean()) / 2)


def min_cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return Cllr after the best calibration."""
    return cllr(calibrate(scores, labels), labels)


def linkability(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return D_sys, from 0 (unlinkable) to 1, with a bin for every ten target trials, up to 100.

    Gomez-Barrero et al., "General framework to evaluate unlinkability", 2018.
    """
    scores, labels = checked(scores, labels)
    if scores.min() == scores.max():
        return 0.0
    edges = np.linspace(scores.min(), scores.max(), min(max(labels.sum() // 10, 2), 100) + 1)
    mated, others = (np.histogram(scores[s], edges)[0] / s.sum() for s in (labels, ~labels))
    return float(mated @ ((mated - others).clip(min=0) / (mated + others).clip(min=1e-300)))


def zebra(scores: ArrayLike, labels: ArrayLike) -> tuple[float, float]:
    """Return the expected disclosure in bits (at most 0.721), and the worst as |log10 LR|.

    Nautsch et al., "The privacy ZEBRA", 2020.
    """
    scores, labels = checked(scores, labels)
    logs = (calibrate(scores, labels) * np.where(labels, 1, -1)).clip(max=100)
    some = np.abs(logs) > 1e-4
    excess = np.expm1(logs[some])
    terms = np.zeros(len(logs))
    terms[some] = ((excess - 2) * excess + 2 * logs[some]) / (4 * excess**2)
    expected = (terms[labels].mean() + terms[~labels].mean()) / np.log(2)
    worst = np.abs(calibrate(scores, labels, finite=True)).max() / np.log(10)
    return float(expected), float(worst) if np.ptp(scores) else 0.0
