"""Anonymize samples in memory."""

import warnings
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxveil.engine.runner import Engine, Source
from voxveil.engine.strategy import Casting, Strategy
from voxveil.engine.unclear import Unclear, check_policy
from voxveil.errors import UsageError
from voxveil.jobs.call import parse_keep
from voxveil.media.arrays import array_blocks, full_scale
from voxveil.methods import Method, find_method, keeping_intonation
from voxveil.storage import StrPath


def anonymize_array(
    audio: ArrayLike,
    rate: int,
    *,
    method: str | Method[Any] = "neural",
    strategy: str = "rand",
    key: StrPath | None = None,
    speaker: str | None = None,
    keep: str | Collection[str] = (),
    unclear: str = "stop",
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
    mended, doubted = set[str](), Unclear(check_policy(unclear))
    method = keeping_intonation(method) if "intonation" in parse_keep(keep) else method
    blocks = partial(array_blocks, audio, rate, mended)
    blocks()
    if chosen is not Strategy.RAND and key is None:
        raise UsageError(f"the strategy {chosen} needs a key, to keep its voices between calls")
    if chosen is Strategy.PERM and speaker is None:
        raise UsageError("the strategy perm needs a speaker id")
    casting = Casting.open(chosen, None if key is None else Path(key))
    scale, output = full_scale(audio), np.zeros(audio.shape, audio.dtype)
    if not audio.size:
        return output
    written = output.reshape(len(output), -1)
    with Engine(find_method(method), jobs) as engine:
        engine.method.prepare()
        source = Source(blocks, int(rate), written.shape[1])
        (track,), _ = engine.convert(
            [source], casting.cast(None if speaker is None else str(speaker)), unclear=doubted
        )
        for block in track:
            scaled = (
                block if scale == 1 else np.rint(block * np.float64(scale)).clip(-scale, scale - 1)
            )
            written[: len(block)] = scaled
            written = written[len(block) :]
    for message in (*mended, *doubted.warnings()):
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return output
