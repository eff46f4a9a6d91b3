"""Listen to speech, and return the spans of its secrets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.span import Span, clock
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample, rms, runs
from voxveil.engine.chunks import Chunk
from voxveil.engine.scenes import separate
from voxveil.errors import LanguageError
from voxveil.pretrained import entities, whisper
from voxveil.pretrained.recognizer import Whisper, Word
from voxveil.redact import patterns
from voxveil.redact.request import Request

UNCLEAR = "unclear"

_BEFORE, _AFTER = 0.06, 0.12  # Seconds of padding.
_LIKELY = 0.2
_ENGLISH, _FOREIGN = 0.1, 0.5
_LEVEL, _SILENT = 0.05, 1e-5
_CAPITALIZED = re.compile(r"\W*(?!I\b|OK\b|O\b|Oh\b|Mrs?\b|Ms\b|Miss\b|Dr\b|Sir\b)[^\W\da-z]")
_ENDS_SENTENCE = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)[.?!:]\W*$")


@dataclass(frozen=True)
class Reading:
    """The words of each scene in a chunk, and the spans that could not be read."""

    scenes: list[list[Word]]
    unclear: list[Span]


@cache
def _whisper(threads: int) -> Whisper:
    return Whisper(threads)


_tagger = cache(entities.Tagger)


class Finder:
    """Several threads may use one instance."""

    def __init__(self, request: Request, threads: int) -> None:
        self._request, self._whisper = request, _whisper(threads)
        self._entities = [kind for kind in request.kinds if kind in entities.KINDS]
        self._tagger = _tagger() if self._entities else None

    def read(self, chunk: Chunk, rate: int, *, check_language: bool = True) -> Reading:
        """Return a chunk's words, timed from the start of its stream."""
        start, reading = (chunk.start + chunk.before) / rate, Reading([], [])
        for signal in separate(chunk.own, rate):
            if (level := rms(signal)) < _SILENT:
                continue
            heard = self._whisper.listen(
                resample(signal, rate, whisper.RATE) * np.float32(_LEVEL / level)
            )
            if check_language and not self._request.english:
                _check_language(heard.languages, start)
            if not heard.whole:
                reading.unclear.append(Span(start, start + len(signal) / rate, UNCLEAR))
            reading.scenes.append(
                [Word(w.text, start + w.start, start + w.end) for w in heard.words]
            )
        return reading

    def find(self, readings: Iterable[Reading]) -> list[Span]:
        """Return padded spans, with the kind as their tier and the words as their label."""
        streams: dict[int, list[Word]] = {}
        spans = []
        for reading in readings:
            spans += [replace(span, label="", tier=UNCLEAR) for span in reading.unclear]
            for scene, words in enumerate(reading.scenes):
                streams.setdefault(scene, []).extend(words)
        for words in filter(None, streams.values()):
            for kind, first, end in self._secrets([word.text for word in words]):
                said = " ".join(word.text for word in words[first:end])
                spans.append(Span(*padded(words[first], words[end - 1]), said, kind))
        return sorted(spans)

    def _secrets(self, words: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        kinds, terms = np.full(len(words), "", object), self._request.terms
        if self._tagger:
            kinds = self._named(words, self._tagger.tag(words))
        for kind, places in (
            ("numbers", patterns.numbers(words) if "numbers" in self._request.kinds else ()),
            ("emails", patterns.emails(words) if "emails" in self._request.kinds else ()),
            ("words", patterns.listed(words, terms) if terms else ()),
        ):
            for first, end in places:
                kinds[first:end] = kind
        for kind in set(kinds) - {""}:
            yield from ((kind, first, end) for first, end in runs(kinds == kind))

    def _named(self, words: Sequence[str], odds: Floats) -> NDArray[np.object_]:
        """Take the tagger's word, and where it has none, a capital in mid-sentence as a name."""
        wanted = odds[:, [entities.KINDS.index(kind) for kind in self._entities]]
        kinds = np.where(
            wanted.sum(1) > _LIKELY, np.array(self._entities, object)[wanted.argmax(1)], ""
        )
        for index, word in enumerate(words if "names" in self._entities else []):
            inside = index > 0 and not _ENDS_SENTENCE.search(words[index - 1])
            if (
                inside
                and not kinds[index]
                and _CAPITALIZED.match(word)
                and odds[index, 2:].sum() < 0.5
            ):
                kinds[index] = "names"
        return kinds


def padded(first: Word, last: Word) -> tuple[float, float]:
    """Return the times to mute for some words, with room for the recogniser's errors."""
    return round(max(first.start - _BEFORE, 0), 2), round(last.end + _AFTER, 2)


def _check_language(languages: dict[str, float], start: float) -> None:
    if languages and languages["en"] < _ENGLISH:
        likeliest = max(languages, key=languages.__getitem__)
        if languages[likeliest] > _FOREIGN:
            raise LanguageError(
                f"from {clock(start)} the language seems to be {likeliest}, and secrets are found "
                "only in English; use --mute, or if it is English, --language en"
            )
