"""Pitch by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, resample

_RATE, _HOP, _WINDOW = 8000, 80, 256
_SHORTEST, _LONGEST = _RATE // 500, _RATE // 55
_VOICED = 0.35


def pitch(audio: Floats, *, rate: int) -> Floats:
    """Return hertz, from 55 to 500, for each 10 ms; 0 where the sound is not voiced."""
    rows = frames(resample(audio, rate, _RATE), _WINDOW + _LONGEST + 1, _HOP).astype(np.float64)
    spectra = np.fft.rfft(rows, 512) * np.fft.rfft(rows[:, :_WINDOW], 512).conj()
    energy = np.pad(np.square(rows).cumsum(1), ((0, 0), (1, 0)))
    energy = energy[:, _WINDOW:] - energy[:, :-_WINDOW]
    difference = (energy[:, :1] + energy - 2 * np.fft.irfft(spectra)[:, : _LONGEST + 2])[:, 1:]
    lags = np.arange(1, _LONGEST + 2)
    relative = (difference * lags + 1e-12) / (difference.cumsum(1) + 1e-12)
    before, middle, after = (relative[:, _SHORTEST - 2 + i : _LONGEST - 1 + i] for i in range(3))
    # The first dip that is nearly the deepest; later ones are multiples of the period.
    dips = (middle <= before) & (middle < after) & (middle < middle.min(1, keepdims=True) + 0.08)
    best = np.arange(len(rows)), dips.argmax(1)
    before, middle, after = before[best], middle[best], after[best]
    period = _SHORTEST + best[1] + (before - after) / (2 * (before - 2 * middle + after)).clip(1e-9)
    voiced = dips.any(1) & (middle < _VOICED) & (energy[:, 0] > 1e-3 * energy[:, 0].mean())
    return np.where(voiced, _RATE / period.clip(min=1), 0).astype(np.float32)
