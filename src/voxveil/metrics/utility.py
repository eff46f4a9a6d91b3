"""What is left of pitch and of labels such as emotion."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MIN_VOICED_FRAMES = 10


def pitch_correlation(original: ArrayLike, anonymized: ArrayLike) -> float | None:
    """Correlate two pitch tracks where both are voiced (above 0). None if they hardly ever are.

    Args:
        original: Hertz for each frame.
        anonymized: The same for the output. The longer track is cut to the shorter.

    Returns:
        Pearson's correlation, or None with under 10 frames that are voiced in both.

    Example:
        >>> melody = np.linspace(100, 140, 20)
        >>> round(pitch_correlation(melody, 2 * melody), 3)
        1.0
    """
    first, second = np.asarray(original, float), np.asarray(anonymized, float)
    pair = np.stack([first[: len(second)], second[: len(first)]])
    pair = pair[:, (pair > 0).all(0)]
    if pair.shape[1] < _MIN_VOICED_FRAMES:
        return None
    return float(np.corrcoef(pair)[0, 1]) if np.ptp(pair, axis=1).all() else 0.0


def mean_recall(truth: ArrayLike, guess: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """Return the unweighted average of each class's recall.

    Args:
        truth: Each item's class.
        guess: The class that it was given.
        weights: How many times each item counts. By default once.

    Returns:
        A fraction.

    Example:
        >>> mean_recall(["calm", "calm", "calm", "sad"], ["calm", "calm", "calm", "calm"])
        0.5
    """
    truth = np.asarray(truth)
    weights = np.ones(len(truth)) if weights is None else np.asarray(weights, float)
    classes = np.unique(truth, return_inverse=True)[1]
    right, total = np.bincount(classes, weights * (truth == guess)), np.bincount(classes, weights)
    return float(np.mean(right[total > 0] / total[total > 0]))


def tallies(truth: ArrayLike, guess: ArrayLike, classes: int) -> NDArray[np.int64]:
    """Count each class's hits, and its true and guessed items together. Tallies can be added.

    Args:
        truth: Each item's class, numbered from 0.
        guess: The class that it was given.
        classes: How many classes there are.

    Returns:
        Counts, as (classes, 2).

    Example:
        >>> tallies([0, 0, 1], [0, 1, 1], 2).tolist()
        [[1, 3], [1, 3]]
    """
    truth, guess = np.ravel(truth), np.ravel(guess)
    hits, seen = truth[truth == guess], np.append(truth, guess)
    return np.stack([np.bincount(items, minlength=classes) for items in (hits, seen)], 1)


def f1(counts: ArrayLike) -> NDArray[np.float64]:
    """Return each class's F1 from its tallies; NaN if it is neither true nor guessed.

    Args:
        counts: What `tallies` returns, as (..., classes, 2).

    Returns:
        Fractions, as (..., classes).

    Example:
        >>> f1([[1, 4], [0, 0]])
        array([0.5, nan])
    """
    hits, seen = np.moveaxis(np.asarray(counts, float), -1, 0)
    return np.asarray(2 * hits / np.where(seen > 0, seen, np.nan))
