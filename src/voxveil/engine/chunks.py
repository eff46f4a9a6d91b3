"""Cut a stream of samples at its quietest moments, and join the converted pieces."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import ramp
from voxveil.parallel import check_jobs, granted, in_order
from voxveil.timeline import Conversion, Segment, TimeMap

_Result = TypeVar("_Result")

_MAX_CORES_A_CHUNK = 4  # Its matrices are too small for more.
_MIN_SECONDS, _MAX_SECONDS = 7, 14
_CONTEXT_SECONDS = 0.3
_FADE_SECONDS = 0.02
_STEP_SECONDS, _STEPS_IN_PAUSE = 0.01, 20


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
    context = round(_CONTEXT_SECONDS * rate)
    held: list[Floats] = []
    size = start = before = 0
    for block in blocks:
        held.append(block)
        size += len(block)
        while size > before + (_MAX_SECONDS + 1) * rate:
            audio = np.concatenate(held) if len(held) > 1 else held[0]
            earliest = before + _MIN_SECONDS * rate
            cut = earliest + _quietest(audio[earliest : before + _MAX_SECONDS * rate], rate)
            yield Chunk(audio[: cut + context], start, before, context)
            start += cut - context
            held, before = [audio[cut - context :]], context
            size = len(held[0])
    if size:
        yield Chunk(np.concatenate(held), start, before, 0)


class ChunkPool(ThreadPoolExecutor):
    """The threads that work on chunks. If it is `shared`, several recordings use it at once."""

    def __init__(self, jobs: int | None, *, shared: bool = False) -> None:
        self.jobs, self._shared = check_jobs(jobs), shared
        super().__init__(self.jobs)

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)

    def on_chunks(
        self, work: Callable[[Chunk], _Result], blocks: Iterable[Floats], rate: int
    ) -> Iterator[_Result]:
        """Do the work on each chunk of a stream. A lone chunk gets several cores."""

        def run(chunk: Chunk) -> _Result:
            alone = not (self._shared or chunk.before or chunk.after)
            granted.set(min(self.jobs, _MAX_CORES_A_CHUNK) if alone else 1)
            return work(chunk)

        return in_order(self, run, split(blocks, rate), self.jobs)


def join(converted: Iterable[tuple[Chunk, Conversion]], rate: int) -> Iterator[Conversion]:
    """Drop the context of converted chunks, and fade from each into the next.

    Each is timed from its own start. Each result is a block of output with a map of just that
    block, and is timed from the start of the stream.
    """
    rise = ramp(round(_FADE_SECONDS * rate))[:, None]
    overhang, position = np.zeros((0, 1), np.float32), 0
    for chunk, conversion in converted:
        edges = np.array([chunk.before, len(chunk.audio) - chunk.after])
        first, end = np.rint(conversion.time_map.forward(edges / rate) * rate).astype(int).tolist()
        first = min(first, len(conversion.audio) - 1)
        end = max(end, first + 1)  # An empty block could have no map.
        block = conversion.audio[first:end].copy()
        if size := min(len(overhang), len(block)):
            block[:size] = overhang[:size] + rise[:size] * (block[:size] - overhang[:size])
        overhang = conversion.audio[end : end + len(rise)]

        pairs = _pairs_between(conversion.time_map, (edges[0], first), (edges[1], end), rate)
        pairs += (chunk.start, position - first)
        offset = chunk.start / rate
        yield Conversion(
            block,
            TimeMap(*(pairs / rate).T),
            [w.shifted(offset) for w in conversion.words if edges[0] <= w.middle * rate < edges[1]],
            [s.shifted(offset) for s in conversion.unclear if _is_own(s, chunk, rate)],
        )
        position += len(block)


def _pairs_between(
    time_map: TimeMap, first: tuple[int, int], last: tuple[int, int], rate: int
) -> NDArray[np.float64]:
    """Return a part of a map as pairs of frames, so far apart that rounding cannot join two."""
    pairs = np.column_stack([time_map.inputs, time_map.outputs]) * rate
    pairs = pairs[(first[0] < pairs[:, 0]) & (pairs[:, 0] < last[0])]
    spread = np.linspace(0.1, 0.4, len(pairs))[:, None]
    return np.vstack([first, pairs.clip(first, np.subtract(last, 0.5)) + spread, last])


def _is_own(segment: Segment, chunk: Chunk, rate: int) -> bool:
    """What lies wholly in the context, such as half a word, is the neighbour's to judge."""
    if chunk.before and segment.end * rate <= chunk.before:
        return False
    return not chunk.after or segment.start * rate < len(chunk.audio) - chunk.after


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
    step = round(_STEP_SECONDS * rate)
    steps = len(audio) // step
    power = np.square(audio[: steps * step]).reshape(steps, -1).sum(1)
    pauses = sliding_window_view(power, _STEPS_IN_PAUSE).sum(1)
    # The last of equals, so that silence is cut into the fewest chunks.
    return (len(pauses) - 1 - int(pauses[::-1].argmin()) + _STEPS_IN_PAUSE // 2) * step
