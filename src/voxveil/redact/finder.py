"""Listen to speech, and return the spans of its secrets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample, rms, runs
from voxveil.engine.channels import separate
from voxveil.engine.chunks import Chunk
from voxveil.errors import LanguageError
from voxveil.pretrained import entities, recognizer, wav2vec2, whisper
from voxveil.redact import patterns
from voxveil.redact.edges import with_margins
from voxveil.redact.request import Request
from voxveil.timeline import Segment, clock

UNCLEAR = "unclear"

_SPELT_PADDING = (0.08, 0.16)  # Seconds before and after.
_MAX_WORD_SECONDS, _MAX_LETTER_SECONDS = 0.7, 0.1  # The sound that either can account for.
_WAV2VEC2_SPLIT_LAYER = 11
_ENTITY_THRESHOLD, _CONVERTED_ENTITY_THRESHOLD = 0.2, 0.9
_ENGLISH_THRESHOLD, _FOREIGN_THRESHOLD = 0.1, 0.5
_TARGET_RMS, _SILENCE_RMS = 0.05, 1e-5
_CAPITALIZED = re.compile(r"\W*(?!OK\b|Mrs?\b|Ms\b|Dr\b|\w+day\b)([^\W\da-z]\w*)")
_ENDS_SENTENCE = re.compile(r"(?<!\bMr)(?<!\bMrs)(?<!\bMs)(?<!\bDr)(?<!\bSt)[.?!:]\W*$")


@dataclass(frozen=True)
class Transcript:
    """The words of each channel group in a chunk, and the spans that could not be read.

    `spelt` is wav2vec2's hypothesis, which unlike Whisper's never loses count in a row of digits.
    """

    groups: list[list[Segment]]
    unclear: list[Segment]
    spelt: list[list[Segment]] = field(default_factory=list)


_tagger = once(entities.Tagger)


class Finder:
    """Several threads may use one instance.

    In `converted` speech a garbled word often looks like a name, so only sure ones count.
    Whisper also invents digits in the muted gaps, so there only wav2vec2's count.
    """

    def __init__(self, request: Request, *, converted: bool = False) -> None:
        self._request, self._converted, self._whisper = request, converted, recognizer.shared()
        self._entities = [kind for kind in request.kinds if kind in entities.KINDS]
        self._tagger = _tagger() if self._entities else None
        self._front = wav2vec2.front(_WAV2VEC2_SPLIT_LAYER)
        self._back = wav2vec2.back(_WAV2VEC2_SPLIT_LAYER)

    def read(self, chunk: Chunk, rate: int) -> Transcript:
        """Return a chunk's words with the times to mute, counted from the start of its stream."""
        start, transcript = (chunk.start + chunk.before) / rate, Transcript([], [])
        for signal in separate(chunk.own, rate):
            if (level := rms(signal)) < _SILENCE_RMS:
                continue
            audio = resample(signal, rate, whisper.RATE) * np.float32(_TARGET_RMS / level)
            heard = self._whisper.listen(audio, not (self._converted or self._request.english))
            _check_language(heard.languages, start)
            if not heard.whole:
                transcript.unclear.append(Segment(start, start + len(signal) / rate, UNCLEAR))
            words = self._complete(audio, heard.words) if heard.whole else heard.words
            logits = self._back(self._front(audio)) if self._needs_letters(words) else None
            words = with_margins(words, logits)
            transcript.groups.append([word.shifted(start) for word in words])
            if logits is not None and "numbers" in self._request.kinds:
                transcript.spelt.append(list(self._spell(logits, start)))
        return transcript

    def _needs_letters(self, words: Sequence[Segment]) -> bool:
        """wav2vec2 listens for numbers, and otherwise only where there is a secret to time."""
        if "numbers" in self._request.kinds:
            return True
        return any(self._secrets([word.text for word in words], {0}))

    def _spell(self, logits: Floats, start: float) -> Iterator[Segment]:
        best, step = logits.argmax(1), wav2vec2.HOP / wav2vec2.RATE
        for first, end in runs(best != wav2vec2.SPACE):
            if len(letters := first + np.flatnonzero(best[first:end] > wav2vec2.SPACE)):
                text = wav2vec2.spell(best[first:end]).lower()
                yield Segment(
                    start + step * int(letters[0]), start + step * int(letters[-1] + 1), text=text
                )

    def _complete(self, audio: Floats, words: list[Segment]) -> list[Segment]:
        """Listen apart to sound that no word accounts for: Whisper sometimes skips a phrase."""
        if not words:
            return []
        seconds, complete = len(audio) / whisper.RATE, []
        # The last word has all the time that is left.
        for word in [*words[:-1], replace(words[-1], end=max(seconds, words[-1].end))]:
            own = audio[round(word.start * whisper.RATE) : round(word.end * whisper.RATE)]
            complete.append(word)
            letters = len(word.text) + 3 * len(re.findall(r"\d", word.text))
            most = _MAX_WORD_SECONDS + _MAX_LETTER_SECONDS * letters
            if sounding(own, whisper.RATE, _TARGET_RMS) > most:
                again = self._whisper.listen(own, False).words
                complete += [replace(word, text=w.text) for w in again]
        return complete

    def find(self, transcripts: Iterable[Transcript]) -> list[Segment]:
        """Return padded spans, each with its kind and its words."""
        streams, openings, spans = defaultdict[int, list[Segment]](list), defaultdict(set), []
        spelt = defaultdict[int, list[Segment]](list)
        for transcript in transcripts:
            for group, words in enumerate(transcript.spelt):
                spelt[group] += words
            if not self._converted:
                spans += transcript.unclear
            for group, words in enumerate(transcript.groups):
                openings[group].add(len(streams[group]))
                streams[group] += words
        for group, words in streams.items():
            texts = [word.text for word in words]
            for kind, first, end in self._secrets(texts, openings[group]):
                spans.append(Segment(*padded(words[first:end]), kind, " ".join(texts[first:end])))
        for words in spelt.values():
            texts = [word.text for word in words]
            for first, end in patterns.numbers(texts):
                times = padded(words[first:end], _SPELT_PADDING)
                spans.append(Segment(*times, "numbers", " ".join(texts[first:end])))
        return sorted(spans)

    def _secrets(self, words: Sequence[str], openings: set[int]) -> Iterator[tuple[str, int, int]]:
        if not words:
            return
        kinds, terms = np.full(len(words), "", object), self._request.terms
        if self._tagger:
            kinds = self._named(words, self._tagger, openings)
        found = {}
        if "numbers" in self._request.kinds and not self._converted:
            found["numbers"] = patterns.numbers(words)
        if "emails" in self._request.kinds:
            found["emails"] = patterns.emails(words)
        if terms:
            found["words"] = patterns.listed(words, terms)
        for kind, places in found.items():
            for first, end in places:
                kinds[first:end] = kind
        for kind in set(kinds) - {""}:
            yield from ((kind, first, end) for first, end in runs(kinds == kind))

    def _named(
        self, words: Sequence[str], tagger: entities.Tagger, openings: set[int]
    ) -> NDArray[np.object_]:
        """Take the tagger's word. Where it has none, a rare word with a capital is a name."""
        probabilities = tagger.tag(words)
        wanted = probabilities[:, [entities.KINDS.index(kind) for kind in self._entities]]
        likeliest = np.array(self._entities, object)[wanted.argmax(1)]
        threshold = _CONVERTED_ENTITY_THRESHOLD if self._converted else _ENTITY_THRESHOLD
        kinds = np.where(wanted.sum(1) > threshold, likeliest, "")
        if "names" not in self._entities or self._converted:
            return kinds
        for index, word in enumerate(words):
            inside = index not in openings and not _ENDS_SENTENCE.search(words[index - 1])
            if inside and not kinds[index] and (capital := _CAPITALIZED.match(word)):
                other = tagger.is_ordinary(capital[1]) or probabilities[index, 2:].sum() > 0.5
                kinds[index] = "" if other else "names"
        return kinds


def padded(words: Sequence[Segment], padding: tuple[float, float] = (0, 0)) -> tuple[float, float]:
    """Return the times to mute for some words, with any more seconds before and after."""
    start, end = min(word.start for word in words), max(word.end for word in words)
    return round(max(start - padding[0], 0), 2), round(end + padding[1], 2)


def sounding(audio: Floats, rate: int, level: float) -> float:
    """Return for how many seconds the sound peaks above a level."""
    size = rate // 50
    peaks = np.abs(audio[: len(audio) // size * size]).reshape(-1, size).max(1)
    return float(np.sum(peaks > level)) * size / rate


def _check_language(languages: dict[str, float], start: float) -> None:
    if languages and languages["en"] < _ENGLISH_THRESHOLD:
        likeliest = max(languages, key=languages.__getitem__)
        if languages[likeliest] > _FOREIGN_THRESHOLD:
            raise LanguageError(
                f"from {clock(start)} the language seems to be {likeliest}, and secrets are found "
                "only in English; use --mute, or if it is English, --language en"
            )
