"""What is still useful in the released speech: words, pitch and quality."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from voxveil.auditing.bench import Bench
from voxveil.auditing.design import in_turn
from voxveil.auditing.protectors import Speech
from voxveil.auditing.result import Pair
from voxveil.cache import cached, code_digest, digest, once
from voxveil.corpus.utterance import Utterance
from voxveil.dsp import Floats
from voxveil.dsp.pitch import pitch
from voxveil.engine.clips import LONGEST, RATE, Clip
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import pitch_correlation
from voxveil.metrics.words import word_errors
from voxveil.pretrained import wav2vec2, whisper
from voxveil.pretrained.dnsmos import Dnsmos
from voxveil.pretrained.hub import fetch


class Tasks:
    """Judges a sample of the tests. A model is opened only if the cache lacks a result."""

    def __init__(self, bench: Bench, language: str) -> None:
        self._bench, self._language = bench, language
        self._original = bench.material.tests
        places = {utterance: index for index, utterance in enumerate(self._original.utterances)}
        self._order = [places[utterance] for utterance in in_turn(places)]
        # Whisper is the default method's own encoder, so it judges only where it has to.
        self.recognizer = "wav2vec2" if language == "en" else "Whisper small"
        own = "Whisper is also the encoder of the neural method, and may flatter its words."
        self.notes = [] if language == "en" else [own]
        fetch(wav2vec2.WEIGHTS if language == "en" else whisper.WEIGHTS)
        most = 200 if language == "en" else 60
        self._read = self._order[: most // 8 if bench.quick else most]
        self._transcribed = all(
            self._original.utterances[i].text and self._original.clips[i].seconds <= LONGEST
            for i in self._read
        )
        self.reference = "transcripts" if self._transcribed else "its reading of the original"
        self._reader, self._rater = once(self._open_reader), once(lambda: Dnsmos().quality)

    def wer(self, released: Speech) -> Pair | None:
        """Return the word error rates, or None if there are no words to compare with."""
        step = f"Reading with {self.recognizer}, {self._language}"
        before, after = self._judge(step, self._reader, released, self._read)
        utterances = [self._original.utterances[index] for index in self._read]
        return compare_words(
            utterances,
            list(map(str, before)),
            list(map(str, after)),
            transcribed=self._transcribed,
            language=self._language,
        )

    def quality(self, released: Speech) -> Pair:
        """Return the mean DNSMOS."""
        chosen = self._order[: 8 if self._bench.quick else 40]
        before, after = self._judge("Rating the quality", self._rater, released, chosen)
        return Pair(float(np.mean(before)), float(np.mean(after)))

    def pitch(self, released: Speech) -> float | None:
        """Return the mean correlation of the pitch tracks."""
        track = partial(pitch, rate=RATE)
        tracks = self._judge("Tracking the pitch", lambda: track, released, self._read)
        values = [value for value in map(pitch_correlation, *tracks) if value is not None]
        return float(np.mean(values)) if values else None

    def _open_reader(self) -> Callable[[Floats], str]:
        if self._language == "en":
            return wav2vec2.Wav2Vec2().transcribe
        from voxveil.pretrained.recognizer import Whisper

        return partial(Whisper(self._bench.jobs).transcribe, language=self._language)

    def _judge(
        self,
        step: str,
        opened: Callable[[], Callable[[Floats], Any]],
        released: Speech,
        chosen: list[int],
    ) -> list[list[Any]]:
        """Apply a judge to the chosen utterances, original and released."""

        def make(clip: Clip) -> dict[str, Any]:
            return {"result": np.asarray(opened()(clip.load()))}

        def result(clip: Clip) -> Any:
            name = digest(step, clip.digest, code_digest("pretrained", "dsp"))
            return cached(name, partial(make, clip))["result"]

        sides = ([side.clips[index] for index in chosen] for side in (self._original, released))
        return [self._bench.map(step, result, clips) for clips in sides]


def compare_words(
    utterances: Sequence[Utterance],
    before: Sequence[str],
    after: Sequence[str],
    *,
    transcribed: bool,
    language: str,
) -> Pair | None:
    """Score two readings against the transcripts, or else the first. None if there are no words."""
    said = [u.text for u in utterances] if transcribed else before
    count = partial(word_errors, language=language)
    clear, hidden = (list(map(count, said, heard)) for heard in (before, after))
    words, errors = np.array([(result.words, result.errors) for result in hidden]).T
    if not words.any():
        return None
    interval = bootstrap(
        lambda weights: float(weights @ errors / max(weights @ words, 1)),
        [utterance.speaker for utterance in utterances],
    )
    original = sum(result.errors for result in clear) / words.sum()
    return Pair(float(original), float(errors.sum() / words.sum()), interval)
