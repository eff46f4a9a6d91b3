"""Pitch by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, resample, spectra, waves

_RATE, _HOP, _WINDOW = 8000, 80, 256
_MIN_LAG, _MAX_LAG = _RATE // 500, _RATE // 55
_FFT = 432


def pitch(audio: Floats, *, rate: int, threshold: float = 0.35) -> Floats:
    """Return hertz, from 55 to 500, for each 10 ms; 0 where the sound is not voiced.

    A higher `threshold` takes noisier sound for voiced.
    """
    narrow = resample(audio, rate, _RATE)
    narrow = narrow / max(np.abs(narrow).max(initial=0), 1e-20)
    size = _WINDOW + _MAX_LAG + 1
    rows = frames(narrow, size, _HOP)
    products = waves(spectra(rows, _FFT) * spectra(rows[:, :_WINDOW], _FFT).conj())
    running = np.square(np.pad(narrow, size // 2, "reflect"), dtype=np.float64).cumsum()
    running = np.append(0, running)
    energies = (running[_WINDOW:] - running[:-_WINDOW]).astype(np.float32)
    energy = sliding_window_view(energies, _MAX_LAG + 2)[::_HOP]
    difference = energy[:, :1] + energy[:, 1:] - 2 * _FFT**0.5 * products[:, 1 : _MAX_LAG + 2]
    difference, lags = np.maximum(difference, 0), np.arange(1, _MAX_LAG + 2, dtype=np.float32)
    relative = (difference * lags + 1e-12) / (difference.cumsum(1) + 1e-12)
    before, middle, after = (relative[:, _MIN_LAG - 2 + i : _MAX_LAG - 1 + i] for i in range(3))
    # The first dip that is nearly the deepest; later ones are multiples of the period.
    dips = (middle <= before) & (middle < after) & (middle < middle.min(1, keepdims=True) + 0.08)
    best = np.arange(len(rows)), dips.argmax(1)
    before, middle, after = before[best], middle[best], after[best]
    period = _MIN_LAG + best[1] + (before - after) / (2 * (before - 2 * middle + after)).clip(1e-9)
    voiced = dips.any(1) & (middle < threshold) & (energy[:, 0] > 1e-3 * energy[:, 0].mean())
    return np.where(voiced, _RATE / period.clip(min=1), 0).astype(np.float32)
