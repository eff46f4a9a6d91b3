"""Frequency warps of the range from 0 to pi, and the conversion of pitch."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats

Angles = NDArray[np.float64]

_PITCH_RANGE_HZ = (55, 500)


def bilinear(angles: Angles, alpha: float) -> Angles:
    """Return the phase response of a first-order all-pass filter."""
    return np.asarray(angles + 2 * np.arctan2(alpha * np.sin(angles), 1 - alpha * np.cos(angles)))


def quadratic(angles: Angles, beta: float) -> Angles:
    """Move the middle of the range by a quarter of `beta`."""
    return angles + beta * (angles / np.pi - (angles / np.pi) ** 2)


def power(angles: Angles, gamma: float) -> Angles:
    """Raise each frequency, as a share of the range, to 1 - `gamma`."""
    return np.asarray(np.pi * (angles / np.pi) ** (1 - gamma))


def warp(rows: Floats, grid: Angles, sources: Angles) -> Floats:
    """Read rows, which are sampled on `grid`, at the frequencies `sources`."""
    places = np.interp(sources, grid, np.arange(len(grid)))
    below = places.astype(int).clip(max=len(grid) - 2)
    left = rows.take(below, -1)
    shares = (places - below).astype(np.float32)
    return np.asarray(left + (rows.take(below + 1, -1) - left) * shares)


def pitch_statistics(hertz: Floats) -> tuple[float, float]:
    """Return the mean and the deviation of the log pitch, as quartiles give them despite slips."""
    low, middle, high = np.quantile(np.log(hertz[hertz > 0]), [0.25, 0.5, 0.75])
    return float(middle), max(float(high - low) / 1.349, 0.05)


def convert_pitch(hertz: Floats, mean: float, deviation: float) -> Floats:
    """Give the voiced frames' log pitch that mean and deviation."""
    if not hertz.any():
        return hertz
    own_mean, own_deviation = pitch_statistics(hertz)
    standard = ((np.log(hertz.clip(min=1)) - own_mean) / own_deviation).clip(-3.5, 3.5)
    return np.where(hertz > 0, np.exp(mean + deviation * standard).clip(*_PITCH_RANGE_HZ), 0)
