"""Intervals that resample speakers. One speaker's trials are too alike to count as independent."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray


def bootstrap(
    measure: Callable[[NDArray[np.int64]], float],
    speakers: ArrayLike,
    others: ArrayLike | None = None,
    *,
    draws: int = 1000,
) -> tuple[float, float]:
    """Return the 95% interval of `measure`, which takes how often each item was drawn.

    Args:
        measure: Turns a count for each item into a figure.
        speakers: Each item's speaker.
        others: Each trial's second speaker. A trial between two people counts once for each pair of
            their copies.
        draws: How many times the speakers are drawn, with a fixed seed.

    Returns:
        The lower and the upper end, in the measure's unit.

    Example:
        >>> errors = [0, 0, 1, 1]
        >>> bootstrap(lambda counts: np.average(errors, weights=counts), ["a", "a", "b", "b"])
        (0.0, 1.0)
    """
    pairs = np.stack([speakers, speakers if others is None else others])
    names, places = np.unique(pairs, return_inverse=True)
    first, second = places.reshape(pairs.shape)
    rng, same, values = np.random.default_rng(0), first == second, []
    for _ in range(draws):
        copies = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        weights = copies[first] * np.where(same, 1, copies[second])
        if all(weights[kind].any() for kind in (same, ~same) if kind.any()):
            values.append(measure(weights))
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)
