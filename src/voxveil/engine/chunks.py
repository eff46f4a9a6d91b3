"""Cut a stream of samples at its quietest moments, and join the converted pieces."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats
from voxveil.dsp.signal import ramp
from voxveil.parallel import granted, in_order

_Result = TypeVar("_Result")

_WIDEST = 4  # Cores for one chunk. Its matrices are too small for more.

# All in seconds.
_SHORTEST, _LONGEST = 7, 14
_CONTEXT = 0.3
_FADE = 0.02
_STEP, _STEPS_IN_PAUSE = 0.01, 20


@dataclass(frozen=True)
class Chunk:
    """Samples as (frames, channels), from frame `start` of their stream.

    The first `before` and the last `after` are only context.
    """

    audio: Floats
    start: int
    before: int
    after: int

    @property
    def own(self) -> Floats:
        """The samples without the context."""
        return self.audio[self.before : len(self.audio) - self.after]


def split(blocks: Iterable[Floats], rate: int) -> Iterator[Chunk]:
    """Yield overlapping chunks. Where they are cut does not depend on the sizes of the blocks."""
    context = round(_CONTEXT * rate)
    held: list[Floats] = []
    size = start = before = 0
    for block in blocks:
        held.append(block)
        size += len(block)
        while size > before + (_LONGEST + 1) * rate:
            audio = np.concatenate(held) if len(held) > 1 else held[0]
            earliest = before + _SHORTEST * rate
            cut = earliest + _quietest(audio[earliest : before + _LONGEST * rate], rate)
            yield Chunk(audio[: cut + context], start, before, context)
            start += cut - context
            held, before = [audio[cut - context :]], context
            size = len(held[0])
    if size:
        yield Chunk(np.concatenate(held), start, before, 0)


def on_chunks(
    pool: Executor,
    work: Callable[[Chunk], _Result],
    chunks: Iterable[Chunk],
    jobs: int,
    *,
    alone: bool,
) -> Iterator[_Result]:
    """Do the work on each chunk. A stream that is `alone` and of one chunk gets several cores."""

    def run(chunk: Chunk) -> _Result:
        granted.set(min(jobs, _WIDEST) if alone and not (chunk.before or chunk.after) else 1)
        return work(chunk)

    return in_order(pool, run, chunks, jobs)


def map_chunks(
    work: Callable[[Chunk], _Result], blocks: Iterable[Floats], rate: int, jobs: int
) -> list[_Result]:
    """Do the work on each chunk of a stream, on threads of its own."""
    with ThreadPoolExecutor(jobs) as pool:
        return list(on_chunks(pool, work, split(blocks, rate), jobs, alone=True))


def join(chunks: Iterable[Chunk], rate: int) -> Iterator[Floats]:
    """Drop the context, and fade from each chunk into the next."""
    rise = ramp(round(_FADE * rate))[:, None]
    overhang = np.zeros((0, 1), np.float32)
    for chunk in chunks:
        end = len(chunk.audio) - chunk.after
        block = chunk.own.copy()
        if chunk.before:
            block[: len(rise)] = overhang + rise * (block[: len(rise)] - overhang)
        overhang = chunk.audio[end : end + len(rise)]
        yield block


def windows(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Regroup blocks into ones of `size` frames, and a shorter last one."""
    held: list[Floats] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= size:
            audio = np.concatenate(held) if len(held) > 1 else block
            *full, rest = np.split(audio, range(size, count + 1, size))
            yield from full
            held, count = [rest], len(rest)
    if count:
        yield np.concatenate(held)


def _quietest(audio: Floats, rate: int) -> int:
    step = round(_STEP * rate)
    steps = len(audio) // step
    power = np.square(audio[: steps * step]).reshape(steps, -1).sum(1)
    pauses = sliding_window_view(power, _STEPS_IN_PAUSE).sum(1)
    # The last of equals, so that silence is cut into the fewest chunks.
    return (len(pauses) - 1 - int(pauses[::-1].argmin()) + _STEPS_IN_PAUSE // 2) * step
