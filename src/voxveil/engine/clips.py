"""Audio that is named after its content, and read only if some result for it is not cached."""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from voxveil.cache import code_digest, digest, file_digest
from voxveil.corpus.utterance import Utterance
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.engine.channels import mix
from voxveil.errors import InputError
from voxveil.media.read import Track, decode, probe

RATE = 16_000
LONGEST = 30
"""Seconds of an utterance that are used."""

_SHORTEST = RATE // 2

Span = tuple[float, float]


@dataclass(frozen=True)
class Clip:
    """Mono audio at 16 kHz. `seconds` is the whole utterance's length, even past `LONGEST`."""

    digest: str
    seconds: float
    load: Callable[[], Floats]

    def split(self, count: int) -> list["Clip"]:
        """Cut into pieces of one length."""
        if count == 1:
            return [self]

        def load(index: int) -> Floats:
            return padded(np.array_split(self.load(), count)[index])

        seconds = min(self.seconds, LONGEST) / count
        return [
            Clip(digest(self.digest, i, count), seconds, partial(load, i)) for i in range(count)
        ]


def open_clips(utterances: Sequence[Utterance]) -> list[Clip]:
    """Check that each file opens and holds its utterances, and name them."""
    spans = defaultdict(list)
    for utterance in utterances:
        spans[utterance.path].append(utterance.span or (0, math.inf))
    tracks = {path: probe(path).tracks[0] for path in spans}
    lengths = {path: _length(path, track) for path, track in tracks.items()}
    digests = {path: file_digest(path) for path in spans}
    locks = {path: threading.Lock() for path in spans}

    @lru_cache(4)
    def read(path: Path) -> dict[Span, Floats]:
        return _read(path, tracks[path], spans[path])

    def load(path: Path, span: Span) -> Floats:
        with locks[path]:
            return read(path)[span]

    clips = []
    for utterance in utterances:
        path, span = utterance.path, utterance.span or (0, math.inf)
        if 0 < lengths[path] <= span[0]:
            raise InputError(f"{path}: ends before {utterance.name} starts")
        name = digest(digests[path], span, code_digest("media", "engine"))
        seconds = max(min(span[1], lengths[path]) - span[0], 0)
        clips.append(Clip(name, seconds, partial(load, path, span)))
    return clips


def duration(path: Path) -> float:
    """Return a recording's length in seconds."""
    return _length(path, probe(path).tracks[0])


def _length(path: Path, track: Track) -> float:
    """A browser's recording, for one, does not declare it."""
    return track.seconds or sum(map(len, decode(path, track, set()))) / track.rate


def _read(path: Path, track: Track, spans: list[Span]) -> dict[Span, Floats]:
    """Read all of a file's spans in one pass."""
    limits = np.array([(start, min(end, start + LONGEST)) for start, end in spans])
    starts, ends = np.rint(limits * RATE).astype(int).T
    pieces = [[np.zeros((0, track.channels), np.float32)] for _ in spans]
    position = 0
    for block in decode(path, replace(track, rate=RATE), set()):
        for index in np.flatnonzero((starts < position + len(block)) & (ends > position)):
            pieces[index].append(block[max(starts[index] - position, 0) : ends[index] - position])
        position += len(block)
        if position >= ends.max():
            break
    mono = (mix(np.concatenate(piece), RATE)[0] for piece in pieces)
    return {s: padded(audio) for s, audio in zip(spans, mono, strict=True)}


def padded(audio: Floats) -> Floats:
    """Add silence to what is too short for the models."""
    return fit(audio, max(len(audio), _SHORTEST))
