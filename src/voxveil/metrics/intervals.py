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

    `speakers` names each item's speaker, and `others` a trial's second speaker. A trial between two
    people counts once for each pair of their copies.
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
