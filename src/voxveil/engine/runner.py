"""Run a method over a recording's tracks, a chunk on each core."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from voxveil.dsp import Floats
from voxveil.engine import guard
from voxveil.engine.chunks import Chunk, join, split, windows
from voxveil.engine.scenes import find_scenes, mix
from voxveil.engine.strategy import Casting, Strategy
from voxveil.errors import LeakError, UsageError
from voxveil.keys import Key
from voxveil.methods import Method

_OPENING = 30  # Seconds.
_SHORTEST = 0.1  # Seconds. The guard could not vouch for less, so less is muted.


@dataclass(frozen=True)
class Source:
    """A track. `blocks` reads it from its start, as (frames, channels), each time it is called."""

    blocks: Callable[[], Iterable[Floats]]
    rate: int
    channels: int


class Engine:
    """A method and the threads that run it. Several recordings may share one engine."""

    def __init__(self, method: Method[Any], jobs: int | None) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"jobs must be 1 or more, not {jobs}")
        self.method = method
        self.jobs = jobs or cores()
        self._pool = ThreadPoolExecutor(self.jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def convert(
        self, sources: Sequence[Source], casting: Casting, speaker: str | None
    ) -> tuple[list[Iterator[Floats]], int]:
        """Return the converted blocks of each track, and the number of voices in them.

        The blocks raise `LeakError` in place of one that leaks.
        """
        key = casting.key_for(speaker)
        scenes = find_scenes([(s.blocks(), s.rate, s.channels) for s in sources])
        count = 1 if casting.strategy is Strategy.CONST else max(scenes) + 1
        voices = self.method.draw(count, key.rng("voices"))
        by_track = np.split(np.array(scenes), np.cumsum([s.channels for s in sources])[:-1])
        tracks = []
        for source, own in zip(sources, by_track, strict=True):
            cast = []
            for scene in np.unique(own):
                channels, voice = np.flatnonzero(own == scene), voices[scene % count]
                if analyse := getattr(self.method, "analyse", None):
                    voice = analyse(voice, partial(_opening, source, channels), source.rate)
                cast.append((channels, voice))
            tracks.append(join(self._chunks(source, cast, key), source.rate))
        return tracks, count

    def _chunks(self, source: Source, cast: list[tuple[Any, Any]], key: Key) -> Iterator[Chunk]:
        running: deque[Future[Chunk]] = deque()
        position = 0
        try:
            for chunk in split(source.blocks(), source.rate):
                start = position - chunk.before
                running.append(self._pool.submit(self._chunk, chunk, start, source.rate, cast, key))
                position = start + len(chunk.audio) - chunk.after
                if len(running) > self.jobs:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            for future in running:
                future.cancel()

    def _chunk(
        self, chunk: Chunk, start: int, rate: int, cast: list[tuple[Any, Any]], key: Key
    ) -> Chunk:
        output = np.zeros_like(chunk.audio)
        for channels, voice in cast if len(output) >= _SHORTEST * rate else []:
            heard, levels = mix(chunk.audio[:, channels], rate)
            # The method gets a copy, so that it cannot change what the guard compares with.
            spoken = self.method.convert(heard.copy(), rate, voice, key.rng(f"noise {start}"))
            if spoken.shape != heard.shape or not np.isfinite(spoken).all():
                raise LeakError("the method's output cannot be checked, so nothing was written")
            lenient = getattr(self.method, "keeps_excitation", False)
            if (time := guard.find_leak(heard, spoken, rate, keeps_excitation=lenient)) is not None:
                raise LeakError(
                    f"the original sound came through near {start / rate + time:.1f} s, "
                    "so nothing was written"
                )
            output[:, channels] = spoken[:, None] * levels
        return replace(chunk, audio=output)


def _opening(source: Source, channels: Any) -> Floats:
    first = next(windows(source.blocks(), _OPENING * source.rate))
    return mix(first[:, channels], source.rate)[0]


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
