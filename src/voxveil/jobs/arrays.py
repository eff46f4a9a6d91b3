"""Anonymize samples in memory."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxveil.dsp import Floats
from voxveil.engine.runner import Engine, Source
from voxveil.engine.strategy import Casting, Strategy
from voxveil.errors import UsageError
from voxveil.media.read import MOST_CHANNELS, RATES, mend
from voxveil.methods import Method, find_method
from voxveil.storage import StrPath


def anonymize_array(
    audio: ArrayLike,
    rate: int,
    *,
    method: str | Method[Any] = "neural",
    strategy: str = "rand",
    key: StrPath | None = None,
    speaker: str | None = None,
    jobs: int | None = None,
) -> NDArray[Any]:
    """Return the same words with the same timing in another voice, in the same shape and type.

    Args:
        audio: (frames,) or (frames, channels); floats with full scale at 1, int16 or int32.
        rate: Frames a second.
        speaker: The speaker's id, which the strategy `perm` needs.

    The other options are those of `anonymize`. Since each call is a run of its own, `perm` and
    `const` need a `key`.
    """
    audio, chosen = np.asarray(audio), Strategy.named(strategy)
    _check(audio, rate)
    if chosen is not Strategy.RAND and key is None:
        raise UsageError(f"the strategy {chosen} needs a key, to keep its voices between calls")
    if chosen is Strategy.PERM and speaker is None:
        raise UsageError("the strategy perm needs a speaker id")
    casting = Casting.open(chosen, None if key is None else Path(key))
    scale = 1 if audio.dtype.kind == "f" else -float(np.iinfo(audio.dtype).min)
    rate, mended = int(rate), set[str]()
    output = np.zeros_like(audio)
    if not audio.size:
        return output
    columns, written = (a if a.ndim == 2 else a[:, None] for a in (audio, output))

    def blocks() -> Iterator[Floats]:
        for start in range(0, len(columns), rate):
            yield mend(columns[start : start + rate] / scale, mended).astype(np.float32)

    with Engine(find_method(method), jobs) as engine:
        engine.method.prepare()
        source = Source(blocks, rate, columns.shape[1])
        (track,), _ = engine.convert([source], casting, None if speaker is None else str(speaker))
        for block in track:
            scaled = (
                block if scale == 1 else np.rint(block * np.float64(scale)).clip(-scale, scale - 1)
            )
            written[: len(block)] = scaled
            written = written[len(block) :]
    for message in mended:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return output


def _check(audio: NDArray[Any], rate: int) -> None:
    if audio.ndim not in (1, 2) or (audio.ndim == 2 and audio.shape[1] > MOST_CHANNELS):
        raise UsageError(f"audio must be (frames,) or (frames, channels), not {audio.shape}")
    if audio.dtype.kind != "f" and audio.dtype not in (np.int16, np.int32):
        raise UsageError(f"audio must hold floats, int16 or int32, not {audio.dtype}")
    if rate not in RATES:
        raise UsageError(f"rate must be a whole number from {RATES[0]} to {RATES[-1]}, not {rate}")
