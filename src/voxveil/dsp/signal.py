"""Levels, rates and frames of a mono signal."""

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats


def rms(audio: Floats) -> float:
    """Return the root mean square, or 0 for no samples."""
    return float(np.sqrt(np.mean(np.square(audio), dtype=np.float64))) if audio.size else 0.0


def resample(audio: Floats, rate: float, new_rate: float) -> Floats:
    """Resample along the first axis, without delay."""
    return audio if rate == new_rate else soxr.resample(audio, rate, new_rate)


def fit(audio: Floats, length: int) -> Floats:
    """Cut the end off, or add zeros to it."""
    return np.pad(audio[:length], (0, max(0, length - len(audio))))


def hann(size: int) -> Floats:
    """Return the periodic Hann window."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


def frames(audio: Floats, size: int, hop: int) -> Floats:
    """View the signal as overlapping rows, row `i` centred on sample ``i * hop``."""
    return sliding_window_view(np.pad(audio, size // 2, mode="reflect"), size)[::hop]
