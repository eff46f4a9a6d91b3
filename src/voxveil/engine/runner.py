"""Run a method over a recording's tracks, a chunk on each core."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.engine import guard
from voxveil.engine.chunks import Chunk, join, on_chunks, split, windows
from voxveil.engine.floor import Owners, Turns, loudest_channel, pieces
from voxveil.engine.scenes import find_scenes, mix
from voxveil.engine.strategy import Cast
from voxveil.engine.unclear import Unclear
from voxveil.engine.voices import pick
from voxveil.errors import LeakError
from voxveil.keys import Key
from voxveil.methods import Method
from voxveil.parallel import check_jobs

Channels = NDArray[np.int64]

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
    """A method and the threads that run it. If it is `shared`, several recordings run at once."""

    def __init__(self, method: Method[Any], jobs: int | None, *, shared: bool = False) -> None:
        self.method, self.jobs, self._shared = method, check_jobs(jobs), shared
        self._pool = ThreadPoolExecutor(self.jobs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(
        self, work: Callable[[Chunk], _Result], blocks: Iterable[Floats], rate: int
    ) -> Iterator[_Result]:
        """Do the work on each chunk of a stream."""
        return on_chunks(self._pool, work, split(blocks, rate), self.jobs, alone=not self._shared)

    def convert(
        self,
        sources: Sequence[Source],
        cast: Cast,
        speakers: Turns | Literal["channels"] | None = None,
        unclear: Unclear | None = None,
    ) -> tuple[list[Iterator[Floats]], list[Any]]:
        """Return the converted blocks of each track, and the speakers' voices.

        Without `speakers`, each scene is one. A block that leaks raises `LeakError`, and one that
        the method cannot carry `UnclearError`, unless `unclear` has another policy.
        """
        scenes = np.array(find_scenes([(s.blocks(), s.rate, s.channels) for s in sources]))
        voices, parts = self._parts(scenes, cast, speakers)
        tracks, first = [], 0
        for source in sources:
            own = [self._within(part, source, first) for part in parts]
            speak = partial(
                self._speak, rate=source.rate, key=cast.key, unclear=unclear or Unclear()
            )
            work = partial(_convert, rate=source.rate, parts=list(filter(None, own)), speak=speak)
            tracks.append(join(self.map(work, source.blocks(), source.rate), source.rate))
            first += source.channels
        return tracks, voices

    def _parts(
        self, scenes: Channels, cast: Cast, speakers: Turns | Literal["channels"] | None
    ) -> tuple[list[Any], list["_Part"]]:
        """Return the speakers' voices, and a part for each scene."""
        groups = [np.flatnonzero(scenes == scene) for scene in range(scenes.max() + 1)]
        if isinstance(speakers, Turns):
            voices = self._voices(cast, [*speakers.labels, ""])
            return voices[:-1], [_Part(group, voices, speakers.owners) for group in groups]
        if speakers == "channels":
            voices = self._voices(cast, [str(channel + 1) for channel in range(len(scenes))])
            return voices, [_Part(g, [voices[c] for c in g], loudest_channel, True) for g in groups]
        if cast.people:
            voices = self._voices(cast, [str(scene + 1) for scene in range(len(groups))])
        else:
            voices = self.method.draw(1 if cast.single else len(groups), cast.key.rng("voices"))
        return voices, [_Part(g, [voices[i % len(voices)]]) for i, g in enumerate(groups)]

    def _within(self, part: "_Part", source: Source, first: int) -> "_Part | None":
        """Keep what lies in the track that begins at channel `first`, and let the method listen."""
        inside = (first <= part.channels) & (part.channels < first + source.channels)
        if not inside.any():
            return None
        channels, voices = part.channels[inside] - first, part.voices
        if part.voice_a_channel:
            voices = list(compress(voices, inside))
        if analyse := getattr(self.method, "analyse", None):
            listen = cache(partial(_opening, source, channels))
            voices = [analyse(voice, listen, source.rate) for voice in voices]
        return replace(part, channels=channels, voices=voices)

    def _voices(self, cast: Cast, labels: list[str]) -> list[Any]:
        known = {label: cast.people[label] for label in labels if label in cast.people}
        for index, label in enumerate(labels):
            if label not in known:
                known[label] = pick(
                    self.method, cast.key.derive(f"turn {index}"), list(known.values())
                )
        return [known[label] for label in labels]

    def _speak(
        self, audio: Floats, start: int, voice: Any, *, rate: int, key: Key, unclear: Unclear
    ) -> tuple[Floats, Floats]:
        """Convert a scene. Return one signal, and the level that each channel had."""
        heard, levels = mix(audio, rate)
        # The method gets a copy, so that it cannot change what the guard compares with.
        copy = heard.copy()
        # Recordings that share a key must not share their noise, which could then be taken out.
        given = copy, rate, voice, key.rng(f"noise {start} {zlib.crc32(copy.data)}")
        attempt = getattr(self.method, "attempt", None)
        spoken, doubts = attempt(*given) if attempt else (self.method.convert(*given), [])
        if spoken.shape != heard.shape or not np.isfinite(spoken).all():
            raise LeakError("the method's output cannot be checked, so nothing was written")
        lenient = getattr(self.method, "keeps_excitation", False)
        if (time := guard.find_leak(heard, spoken, rate, keeps_excitation=lenient)) is not None:
            raise LeakError(
                f"the original sound came through near {start / rate + time:.1f} s, "
                "so nothing was written"
            )
        return unclear.apply(spoken, doubts, start, rate), levels


@dataclass(frozen=True)
class _Part:
    """A scene's channels, its voices, and what decides between them."""

    channels: Channels
    voices: list[Any]
    floor: Callable[[Chunk, int], Owners] | None = None
    voice_a_channel: bool = False


def _convert(
    chunk: Chunk, rate: int, parts: list[_Part], speak: Callable[..., tuple[Floats, Floats]]
) -> Chunk:
    output = np.zeros_like(chunk.audio)
    for part in parts if len(output) >= _SHORTEST * rate else []:
        audio = chunk.audio[:, part.channels]
        if part.floor is None or len(part.voices) == 1:
            spoken, levels = speak(audio, chunk.start, part.voices[0])
            output[:, part.channels] = spoken[:, None] * levels
            continue
        owners = part.floor(replace(chunk, audio=audio), rate)
        for owner, span, shares in pieces(owners, len(audio), rate):
            spoken, _ = speak(audio[span], chunk.start + span.start, part.voices[owner])
            levels = np.sqrt(np.square(audio[span] * shares[:, None]).sum(0))
            output[span, part.channels] += np.outer(spoken * shares, levels / (levels.max() or 1))
    return replace(chunk, audio=output)


def _opening(source: Source, channels: Channels) -> Floats:
    first = next(windows(source.blocks(), _OPENING * source.rate))
    return mix(first[:, channels], source.rate)[0]
