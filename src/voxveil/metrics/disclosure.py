"""How much scores disclose overall. The conventions are those of `detection`."""

import numpy as np
from numpy.typing import ArrayLike

from voxveil.metrics.detection import Doubles, checked, pools


def calibrate(scores: ArrayLike, labels: ArrayLike, *, finite: bool = False) -> Doubles:
    """Return the best log likelihood ratios that keep the scores' order.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.
        finite: Imagine one more trial of each kind beyond either end (Laplace's rule).

    Returns:
        A natural logarithm for each trial.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> calibrate([0, 1, 2, 3], [False, True, False, True])
        array([-inf,   0.,   0.,  inf])
    """
    scores, labels = checked(scores, labels)
    lowest, targets, others = pools(scores, labels)
    return _log_ratios(targets, others, finite=finite)[np.searchsorted(lowest, scores, "right") - 1]


def _log_ratios(targets: Doubles, others: Doubles, *, finite: bool = False) -> Doubles:
    """Return each pool's log likelihood ratio, from its counts of the two kinds of trial."""
    counts = [targets, others]
    if finite:
        places = np.arange(len(targets), dtype=float)
        ends = [-2, -1], [len(places), len(places) + 1]
        firsts, *counts = pools(
            np.concatenate([ends[0], places.repeat(2), ends[1]]),
            np.resize([True, False], 2 * len(places) + 4),
            weights=np.pad(np.column_stack(counts).ravel(), 2, constant_values=1),
        )
        counts = [count[firsts.searchsorted(places, "right") - 1] for count in counts]
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(counts[0] / targets.sum()) - np.log(counts[1] / others.sum()))


def cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return the cost in bits of taking the scores as log likelihood ratios. 1 is no knowledge.

    Brümmer and du Preez, "Application-independent evaluation of speaker detection", 2006.

    Args:
        scores: A natural log likelihood ratio for each trial.
        labels: True for each target trial.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> cllr([0, 0], [True, False])
        1.0
    """
    scores, labels = checked(scores, labels)
    costs = np.logaddexp(0, np.where(labels, -scores, scores)) / np.log(2)
    return float((costs[labels].mean() + costs[~labels].mean()) / 2)


def min_cllr(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return Cllr after the best calibration.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.

    Returns:
        Bits, from 0 (every trial is right) to 1 (no knowledge).

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> min_cllr([0, 1, 2, 3], [False, True, False, True])
        0.5
    """
    shares, logs = _sides(*pools(scores, labels)[1:])
    return float(shares @ np.logaddexp(0, -logs) / np.log(4))


def _sides(targets: Doubles, others: Doubles) -> tuple[Doubles, Doubles]:
    """For each pool and kind of trial: its share of that kind, and the log ratio in its favour."""
    ratios = _log_ratios(targets, others)
    shares = np.append(targets / targets.sum(), others / others.sum())
    logs = np.append(ratios, -ratios)
    return shares[shares > 0], logs[shares > 0].clip(max=100)


def linkability(scores: ArrayLike, labels: ArrayLike) -> float:
    """Return D_sys, from 0 (unlinkable) to 1, with a bin for every ten target trials, up to 100.

    Gomez-Barrero et al., "General framework to evaluate unlinkability", 2018.

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> linkability([0, 1, 8, 9], [False, False, True, True])
        1.0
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

    Args:
        scores: One for each trial. Higher means "the same speaker".
        labels: True for each target trial.

    Raises:
        UsageError: A score is NaN, the lengths differ, or one kind of trial is missing.

    Example:
        >>> expected, worst = zebra([0, 1, 8, 9], [False, False, True, True])
        >>> round(expected, 3)
        0.721
    """
    scores, labels = checked(scores, labels)
    _, targets, others = pools(scores, labels)
    shares, logs = _sides(targets, others)
    some = np.abs(logs) > 1e-4
    excess = np.expm1(logs[some])
    terms = np.zeros(len(logs))
    terms[some] = ((excess - 2) * excess + 2 * logs[some]) / (4 * excess**2)
    expected = shares @ terms / np.log(2)
    worst = np.abs(_log_ratios(targets, others, finite=True)).max() / np.log(10)
    return float(expected), float(worst) if np.ptp(scores) else 0.0
