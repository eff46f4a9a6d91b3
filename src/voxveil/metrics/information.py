"""How many bits a noisy vector holds about its input.

Each input has a Gaussian of its own, given by a row of `mean` and of `deviation`.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp


def information_bound(mean: ArrayLike, deviation: ArrayLike) -> float:
    """Return the upper bound of Nelus et al. 2019: the divergence from a standard Gaussian.

    Args:
        mean: (inputs, dimensions).
        deviation: Standard deviations above 0, of the same shape.

    Returns:
        Bits in a vector.

    Example:
        >>> information_bound([[0.0], [0.0]], [[1.0], [1.0]])
        0.0
    """
    variance = np.square(deviation, dtype=float)
    nats = (variance + np.square(mean) - np.log(variance) - 1).sum(1).mean() / 2
    return float(nats / np.log(2))


def information(mean: ArrayLike, deviation: ArrayLike, *, draws: int = 4) -> float:
    """Estimate the mutual information with no assumption on the shape of the vectors' density.

    That density is taken to be the mixture of all rows' Gaussians. With n rows the estimate errs
    low, and cannot pass log2(n) (Poole et al. 2019).

    Args:
        mean: (inputs, dimensions).
        deviation: Standard deviations above 0, of the same shape.
        draws: How many noisy vectors to draw for each input.

    Returns:
        Bits in a vector.

    Example:
        >>> round(information([[-50.0], [50.0]], [[1.0], [1.0]]), 3)
        1.0
    """
    mean, deviation = np.asarray(mean, float), np.asarray(deviation, float)
    mean, precision = mean - mean.mean(0), deviation**-2
    constant = (precision * mean**2 + 2 * np.log(deviation)).sum(1)
    rng, nats = np.random.default_rng(0), []
    for _ in range(draws):
        z = mean + deviation * rng.standard_normal(mean.shape)
        densities = z @ (precision * mean).T - (z**2 @ precision.T + constant) / 2
        nats.append(np.mean(densities.diagonal() - logsumexp(densities, 1)) + np.log(len(z)))
    return max(float(np.mean(nats) / np.log(2)), 0)
