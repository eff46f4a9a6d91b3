"""Run a method over a recording's tracks, a chunk on each core."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self, TypeVar

import numpy as np

from voxveil.dsp import Floats
from voxveil.engine import guard
from voxveil.engine.chunks import Chunk, join, split, windows
from voxveil.engine.floor import Owners, Turns, loudest_channel, pieces
from voxveil.engine.scenes import find_scenes, mix
from voxveil.engine.strategy import Cast
from voxveil.engine.threads import check_jobs, in_order
from voxveil.engine.voices import pick
from voxveil.errors import LeakError
from voxveil.keys import Key
from voxveil.methods import Method

_Result = TypeVar("_Result")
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
        self.method, self.jobs = method, check_jobs(jobs)
        self._pool = ThreadPoolExecutor(self.jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(
        self, work: Callable[[Chunk], _Result], blocks: Iterable[Floats], rate: int
    ) -> Iterator[_Result]:
        """Do the work on each chunk of a stream."""
        return in_order(self._pool, work, split(blocks, rate), self.jobs)

    def convert(
        self,
        sources: Sequence[Source],
        cast: Cast,
        speakers: Turns | Literal["channels"] | None = None,
    ) -> tuple[list[Iterator[Floats]], list[Any]]:
        """Return the converted blocks of each track, and the speakers' voices.

        Without `speakers`, each scene is one. A block that leaks raises `LeakError`.
        """
        scenes = np.array(find_scenes([(s.blocks(), s.rate, s.channels) for s in sources]))
        if speakers is None and cast.people:
            voices = self._voices(cast, [str(scene + 1) for scene in range(scenes.max() + 1)])
        elif speakers is None:
            voices = self.method.draw(
                1 if cast.single else scenes.max() + 1, cast.key.rng("voices")
            )
        elif speakers == "channels":
            voices = self._voices(cast, [str(channel + 1) for channel in range(len(scenes))])
        else:
            voices = self._voices(cast, [*speakers.labels, ""])
        tracks, first = [], 0
        for source in sources:
            own, parts = scenes[first : first + source.channels], []
            for scene in np.unique(own):
                channels = np.flatnonzero(own == scene)
                if speakers is None:
                    choice, floor = [voices[scene % len(voices)]], None
                elif speakers == "channels":
                    choice, floor = (
                        [voices[first + channel] for channel in channels],
                        loudest_channel,
                    )
                else:
                    choice, floor = voices, speakers.owners
                if analyse := getattr(self.method, "analyse", None):
                    listen = partial(_opening, source, channels)
                    choice = [analyse(voice, listen, source.rate) for voice in choice]
                parts.append(_Part(channels, choice, floor))
            work = partial(self._chunk, rate=source.rate, parts=parts, key=cast.key)
            tracks.append(join(self.map(work, source.blocks(), source.rate), source.rate))
            first += source.channels
        return tracks, voices[:-1] if isinstance(speakers, Turns) else voices

    def _voices(self, cast: Cast, labels: list[str]) -> list[Any]:
        known = {label: cast.people[label] for label in labels if label in cast.people}
        for index, label in enumerate(labels):
            if label not in known:
                known[label] = pick(
                    self.method, cast.key.derive(f"turn {index}"), list(known.values())
                )
        return [known[label] for label in labels]

    def _chunk(self, chunk: Chunk, rate: int, parts: list["_Part"], key: Key) -> Chunk:
        output = np.zeros_like(chunk.audio)
        for part in parts if len(output) >= _SHORTEST * rate else []:
            audio = chunk.audio[:, part.channels]
            if part.floor is None or len(part.voices) == 1:
                spoken, levels = self._speak(audio, chunk.start, rate, part.voices[0], key)
                output[:, part.channels] = spoken[:, None] * levels
                continue
            for owner, span, shares in pieces(
                part.floor(replace(chunk, audio=audio), rate), len(audio), rate
            ):
                spoken, _ = self._speak(
                    audio[span], chunk.start + span.start, rate, part.voices[owner], key
                )
                levels = np.sqrt(np.square(audio[span] * shares[:, None]).sum(0))
                output[span, part.channels] += (spoken * shares)[:, None] * (
                    levels / (levels.max() or 1)
                )
        return replace(chunk, audio=output)

    def _speak(
        self, audio: Floats, start: int, rate: int, voice: Any, key: Key
    ) -> tuple[Floats, Floats]:
        """Convert a scene. Return one signal, and the level that each channel had."""
        heard, levels = mix(audio, rate)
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
        return spoken, levels


@dataclass(frozen=True)
class _Part:
    """A scene's channels in one track, its voices, and what decides between them."""

    channels: Any
    voices: list[Any]
    floor: Callable[[Chunk, int], Owners] | None


def _opening(source: Source, channels: Any) -> Floats:
    first = next(windows(source.blocks(), _OPENING * source.rate))
    return mix(first[:, channels], source.rate)[0]
