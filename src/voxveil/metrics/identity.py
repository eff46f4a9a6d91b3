"""Measures on a table of scores, with a row for each enrolled speaker and a column for each test.

`speakers` gives the row of each column's true speaker.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from voxveil.metrics.detection import Doubles
from voxveil.metrics.disclosure import calibrate


def identified(scores: Doubles, speakers: ArrayLike, *, first: int = 1) -> Doubles:
    """Return each test's chance that its speaker is among the `first`. Ties are broken by lot.

    The mean is closed-set accuracy, and the linkability of Vauquier et al., "Legally validated
    evaluation framework for voice anonymization", 2025. NaN marks a pair that was not scored.

    Args:
        scores: (enrolled speakers, tests).
        speakers: The row of each test's true speaker.
        first: How many of the best ranks count as a hit.

    Returns:
        A fraction for each test.

    Example:
        >>> identified(np.array([[2.0, 1.0, 3.0], [0.0, 1.0, 1.0]]), [0, 1, 1])
        array([1. , 0.5, 0. ])
    """
    own = scores[np.asarray(speakers), np.arange(scores.shape[1])]
    places = (first - (scores > own).sum(0)) / (scores == own).sum(0).clip(min=1)
    chances: Doubles = np.where(np.isnan(own), 0, places.clip(0, 1))
    return chances


def singling_out(scores: Doubles) -> float:
    """Return how often exactly one speaker passes a threshold that should admit one of them.

    Each test in turn is tried, while the others set the threshold. Chance is near 0.37 (Vauquier et
    al. 2025).

    Args:
        scores: (enrolled, speakers, tests), with at least two speakers and two tests.

    Returns:
        A fraction.

    Example:
        >>> singling_out(np.array([[[9.0, 8.0], [1.0, 2.0]]]))
        1.0
    """
    alone = []
    for test in range(scores.shape[2]):
        others = np.sort(np.delete(scores, test, axis=2).reshape(len(scores), -1))[:, ::-1]
        admitted = scores.shape[2] - 1
        thresholds = others[:, admitted - 1 : admitted + 1].mean(1, keepdims=True)
        alone.append((scores[:, :, test] > thresholds).sum(1) == 1)
    return float(np.mean(alone))


def similarity(scores: Doubles, speakers: ArrayLike) -> Doubles:
    """Return how alike each two speakers sound, from 0 to 1; NaN where they were not compared.

    Noé et al., "Speech pseudonymisation assessment using voice similarity matrices", 2020.

    Args:
        scores: (enrolled speakers, tests).
        speakers: The row of each test's true speaker.

    Returns:
        A matrix of (speakers, speakers).

    Raises:
        UsageError: Target trials, or the others, are missing.

    Example:
        >>> similarity(np.array([[9.0, 1.0], [2.0, 8.0]]), [0, 1]).round(2)
        array([[0.75, 0.25],
               [0.25, 0.75]])
    """
    own = np.arange(len(scores))[:, None] == np.asarray(speakers)
    scored, ratios = ~np.isnan(scores), np.zeros(scores.shape)
    ratios[scored] = calibrate(scores[scored], own[scored], finite=True)
    with np.errstate(invalid="ignore"):
        matrix: Doubles = expit((ratios @ own.T) / (scored.astype(float) @ own.T))
    return matrix


def distinctiveness(original: Doubles, anonymized: Doubles) -> float:
    """Return the gain in decibels of one similarity matrix's diagonal over another's, from -60.

    Args:
        original: The `similarity` matrix of the original speech.
        anonymized: That of the anonymized speech.

    Returns:
        Decibels. 0 means that the voices are as distinct as before.

    Example:
        >>> round(distinctiveness(np.eye(3), np.eye(3) / 10), 1)
        -10.0
    """

    def dominance(matrix: Doubles) -> float:
        diagonal = np.eye(len(matrix), dtype=bool)
        return max(float(abs(np.nanmean(matrix[diagonal]) - np.nanmean(matrix[~diagonal]))), 1e-6)

    return float(10 * np.log10(dominance(anonymized) / dominance(original)))
