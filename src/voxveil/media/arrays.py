"""Read samples in memory as a file's are read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.errors import UsageError
from voxveil.media.read import MOST_CHANNELS, RATES, mend


def array_blocks(audio: NDArray[Any], rate: int, warnings: set[str]) -> Iterator[Floats]:
    """Check the array at once, and yield its seconds as (frames, channels)."""
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and not 0 < audio.shape[1] <= MOST_CHANNELS):
        raise UsageError(f"audio must be (frames,) or (frames, channels), not {audio.shape}")
    if audio.dtype.kind != "f" and audio.dtype not in (np.int16, np.int32):
        raise UsageError(f"audio must hold floats, int16 or int32, not {audio.dtype}")
    if rate not in RATES:
        raise UsageError(f"rate must be a whole number from {RATES[0]} to {RATES[-1]}, not {rate}")
    columns, size = audio if audio.ndim == 2 else audio[:, None], int(rate)
    return (
        mend(columns[start : start + size] / full_scale(audio), warnings).astype(np.float32)
        for start in range(0, len(columns), size)
    )


def full_scale(audio: NDArray[Any]) -> float:
    """Return the sample that stands for 1."""
    return 1 if audio.dtype.kind == "f" else -float(np.iinfo(audio.dtype).min)
