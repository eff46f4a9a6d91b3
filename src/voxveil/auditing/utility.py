"""What is still useful in the anonymized speech: words, pitch and quality."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from voxveil.auditing.dataset import Speech
from voxveil.auditing.results import TRANSCRIPTS, Pair
from voxveil.auditing.runner import Model, Runner
from voxveil.auditing.trials import in_turn
from voxveil.cache import once
from voxveil.dsp.pitch import pitch
from voxveil.engine.clips import RATE
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import pitch_correlation
from voxveil.metrics.words import word_errors
from voxveil.pretrained import wav2vec2, whisper
from voxveil.pretrained.dnsmos import Dnsmos
from voxveil.pretrained.hub import fetch


class UtilityMeter:
    """Measures a sample of the tests. A model is opened only if the cache lacks a result."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._original, language = runner, runner.dataset.tests, runner.language
        places = {utterance: index for index, utterance in enumerate(self._original.utterances)}
        order = [places[utterance] for utterance in in_turn(places)]
        # Whisper is the default method's own encoder, so it is used only where it must be.
        self.recognizer = "wav2vec2" if language == "en" else "Whisper small"
        own = "Whisper is also the encoder of the neural method, and may flatter its words."
        self.notes = [] if language == "en" else [own]
        weights = wav2vec2.WEIGHTS if language == "en" else whisper.WEIGHTS
        if not weights.path.exists():  # Fail before the slow work.
            fetch(weights)
        most = 200 if language == "en" else 60
        with_text = [index for index in order if self._original.only([index]).transcribed]
        readable = with_text if 2 * len(with_text) > len(order) else order
        self._read = readable[: most // 8 if runner.quick else most]
        self._rated = order[: 8 if runner.quick else 40]
        transcribed = self._original.only(self._read).transcribed
        self.reference = TRANSCRIPTS if transcribed else "its reading of the original"
        self._rater = once(lambda: Dnsmos().quality)

    def wer(self, anonymized: Speech) -> Pair | None:
        """Return the word error rates, or None if there are no words to compare with."""
        sides = self._original.only(self._read), anonymized.only(self._read)
        before, after = map(self._runner.hypotheses, sides)
        return compare_words(sides[0], before, after, self._runner.language)

    def quality(self, anonymized: Speech) -> Pair:
        """Return the mean DNSMOS."""
        before, after = self._apply("Rating the quality", self._rater, anonymized, self._rated)
        return Pair(float(np.mean(before)), float(np.mean(after)))

    def pitch(self, anonymized: Speech) -> float | None:
        """Return the mean correlation of the pitch tracks."""
        track = partial(pitch, rate=RATE)
        tracks = self._apply("Tracking the pitch", lambda: track, anonymized, self._read)
        values = [value for value in map(pitch_correlation, *tracks) if value is not None]
        return float(np.mean(values)) if values else None

    def _apply(self, step: str, opened: Model, anonymized: Speech, chosen: list[int]) -> list[Any]:
        """Apply a model to the chosen utterances, original and anonymized."""
        sides = (side.only(chosen).clips for side in (self._original, anonymized))
        return [self._runner.apply(step, opened, clips) for clips in sides]


def compare_words(
    speech: Speech, before: Sequence[str], after: Sequence[str], language: str
) -> Pair | None:
    """Score hypotheses against the transcripts, or else against `before`. None without words."""
    said = [u.text for u in speech.utterances] if speech.transcribed else before
    count = partial(word_errors, language=language)
    clear, hidden = (list(map(count, map(str, said), map(str, heard))) for heard in (before, after))
    words, errors = np.array([(result.words, result.errors) for result in hidden]).T
    if not words.any():
        return None
    interval = bootstrap(
        lambda weights: float(weights @ errors / max(weights @ words, 1)),
        [utterance.speaker for utterance in speech.utterances],
    )
    original = sum(result.errors for result in clear) / words.sum()
    return Pair(float(original), float(errors.sum() / words.sum()), interval)
