"""Run a method over a recording's tracks, a chunk on each core, under the leak guard."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.engine import guard
from voxveil.engine.channels import group_channels, mix
from voxveil.engine.chunks import Chunk, ChunkPool, join, windows
from voxveil.engine.mixing import Piece, mix_pieces
from voxveil.engine.muting import Muter
from voxveil.engine.turns import Speakers, Turns, loudest_channel, pieces
from voxveil.engine.voices import Voices
from voxveil.keys import Key
from voxveil.methods import Method
from voxveil.timeline import Conversion

_OPENING_SECONDS = 30
_MIN_SECONDS = 0.1  # The guard could not vouch for less, so less is muted.


@dataclass(frozen=True)
class Source:
    """A track. `blocks` reads it from its start, as (frames, channels), each time it is called.

    `seconds` is its declared length or 0, and `delay` how long after the picture it starts.
    """

    blocks: Callable[[], Iterable[Floats]]
    rate: int
    channels: int
    seconds: float = 0
    delay: float = 0


@dataclass(frozen=True)
class Group:
    """Channels that hear the same sound, their voices, and what decides between those."""

    channels: NDArray[np.int64]
    voices: list[Any]
    active: Callable[[Chunk, int], Speakers] = loudest_channel


class Engine(ChunkPool):
    """A method and the threads that run it."""

    def __init__(self, method: Method[Any], jobs: int | None, *, shared: bool = False) -> None:
        super().__init__(jobs, shared=shared)
        self.method = method

    def group(
        self,
        sources: Sequence[Source],
        voices: Voices,
        speakers: Turns | Literal["channels"] | None,
    ) -> tuple[list[list[Group]], list[Any]]:
        """Return each track's channel groups, and the speakers' voices.

        Without `speakers`, each group is one speaker.
        """
        numbers = np.array(group_channels([(s.blocks(), s.rate, s.channels) for s in sources]))
        count = len(numbers) if speakers == "channels" else numbers.max() + 1
        if isinstance(speakers, Turns):
            drawn = voices.of_labels(self.method, [*speakers.labels, ""])
        elif speakers or voices.people:
            drawn = voices.of_labels(self.method, [str(n + 1) for n in range(count)])
        else:
            drawn = self.method.draw(1 if voices.single else count, voices.key.rng("voices"))
        tracks, first = [], 0
        for source in sources:
            own, groups = numbers[first : first + source.channels], []
            for number in np.unique(own):
                channels = np.flatnonzero(own == number)
                if isinstance(speakers, Turns):
                    group = Group(channels, drawn, speakers.active)
                elif speakers:
                    group = Group(channels, [drawn[first + c] for c in channels])
                else:
                    group = Group(channels, [drawn[number % len(drawn)]])
                listen = cache(partial(_opening, source, channels))
                fitted = [self.method.analyse(voice, listen, source.rate) for voice in group.voices]
                groups.append(replace(group, voices=fitted))
            tracks.append(groups)
            first += source.channels
        return tracks, drawn[:-1] if isinstance(speakers, Turns) else drawn

    def convert(
        self,
        source: Source,
        groups: Sequence[Group],
        key: Key,
        *,
        mute_unclear: bool,
        keep_timing: bool,
    ) -> Iterator[Conversion]:
        """Yield a track's output in blocks. One that leaks raises `LeakError`."""
        rate = source.rate

        def speak(audio: Floats, start: int, voice: Any) -> Conversion:
            # Recordings that share a key must not share their noise, which could be taken out.
            copy = audio.copy()  # The method cannot change what the guard compares with.
            rng = key.rng(f"noise {start} {zlib.crc32(copy.data)}")
            result = self.method.convert(copy, rate, voice, rng)
            spoken = result if isinstance(result, Conversion) else Conversion(result)
            guard.check(audio, spoken, rate, start, keeps_excitation=self.method.keeps_excitation)
            if mute_unclear and spoken.unclear:
                spans = map(spoken.time_map.to_output, spoken.unclear)
                (muted,) = Muter(spans, rate).inputs([spoken.audio[:, None]])
                return replace(spoken, audio=muted[:, 0])
            return spoken

        def convert_chunk(chunk: Chunk) -> tuple[Chunk, Conversion]:
            parts: list[Piece] = []
            if len(chunk.audio) >= _MIN_SECONDS * rate:
                parts = [piece for group in groups for piece in _pieces(chunk, rate, group, speak)]
            return chunk, mix_pieces(chunk, parts, rate, keep_timing=keep_timing)

        return join(self.on_chunks(convert_chunk, source.blocks(), rate), rate)


def _pieces(
    chunk: Chunk, rate: int, group: Group, speak: Callable[[Floats, int, Any], Conversion]
) -> Iterator[Piece]:
    """Convert each stretch of a group's sound in the voice of its active speaker."""
    audio = chunk.audio[:, group.channels]
    if len(group.voices) == 1:
        heard, levels = mix(audio, rate)
        spoken = speak(heard, chunk.start, group.voices[0])
        yield Piece(spoken, slice(0, len(audio)), group.channels, levels)
        return
    active = group.active(replace(chunk, audio=audio), rate)
    for speaker, span, shares in pieces(active, len(audio), rate):
        spoken = speak(mix(audio[span], rate)[0], chunk.start + span.start, group.voices[speaker])
        levels = np.sqrt(np.square(audio[span] * shares[:, None]).sum(0))
        yield Piece(spoken, span, group.channels, levels / (levels.max() or 1), shares)


def _opening(source: Source, channels: NDArray[np.int64]) -> Floats:
    first = next(windows(source.blocks(), _OPENING_SECONDS * source.rate))
    return mix(first[:, channels], source.rate)[0]
