"""Mel spectra."""

from functools import cache

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, hann

_LOG_STEP = np.log(6.4) / 27


@cache
def mel_filters(rate: int, size: int, bands: int, lowest: float = 0) -> Floats:
    """Return Slaney's area-normalized triangles from `lowest` hertz up, as (bins, bands)."""
    mels = np.linspace(lowest * 3 / 200, 15 + np.log(rate / 2000) / _LOG_STEP, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * _LOG_STEP))
    hertz = np.fft.rfftfreq(size, 1 / rate)[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    filters: Floats = (triangles.clip(min=0) * 2 / (high - low)).astype(np.float32)
    return filters


def mel_power(audio: Floats, *, rate: int, size: int, hop: int, bands: int) -> Floats:
    """Return the power in each band of Hann-windowed frames, as (frames, bands)."""
    power = np.abs(np.fft.rfft(frames(audio, size, hop) * hann(size))) ** 2
    # Not `@`: BLAS would start threads that compete with the workers for their cores.
    mel: Floats = np.einsum("tf,fb->tb", power, mel_filters(rate, size, bands))
    return mel
