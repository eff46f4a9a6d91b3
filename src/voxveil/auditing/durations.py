"""The attacker on how long sounds, words, phrases and pauses last, as a recogniser times them.

Tomashenko et al., "Analysis of speech temporal dynamics in the context of speaker verification and
voice anonymization", 2025, show that such durations tell speakers apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from voxveil.auditing.recognition import Recognition
from voxveil.dsp import Floats
from voxveil.metrics.detection import Doubles
from voxveil.metrics.similarity import Rows
from voxveil.pretrained.wav2vec2 import LETTERS, SPACE, onsets

DURATIONS = "durations"

Integers = NDArray[np.int64]

_PAUSE_FRAMES = 12  # Of 20 ms, from the start of a word's last letter to the next word.
_GAP_FRAMES = (8, 12, 20, 32, 48)
_PAIRS = 2 * len(LETTERS) ** 2
_PRIOR_STEPS = 2
_SHRINKAGE = 0.5
_LEAST_BETWEEN = 0.1  # Of the variance that chance gives a speaker's mean.
_SESSION_SHARE = 0.2  # Of the variance between speakers, what another day adds.


@dataclass(frozen=True)
class _Steps:
    """From each letter to the next: the letter, the frames, and whether a word ends there."""

    letters: Integers
    frames: Integers
    ends_word: NDArray[np.bool_]
    pairs: Integers

    @classmethod
    def of(cls, best: Integers) -> Self:
        times = np.flatnonzero(onsets(best))
        spoken = best[times] != SPACE
        letters, ends_word = best[times[spoken]], np.diff(np.cumsum(~spoken)[spoken]) > 0
        pairs = 2 * (len(LETTERS) * letters[:-1] + letters[1:]) + ends_word
        return cls(letters[:-1], np.diff(times[spoken]), ends_word, pairs)

    @property
    def pauses(self) -> NDArray[np.bool_]:
        return self.ends_word & (self.frames >= _PAUSE_FRAMES)


class DurationAttacker:
    """A two-covariance model of durations that learns from the enrolments alone.

    `rows` numbers the speaker of each of `enrolments`.
    """

    def __init__(self, enrolments: Sequence[Recognition], rows: Rows) -> None:
        steps = [_Steps.of(one.letters) for one in enrolments]
        pairs = np.concatenate([one.pairs[~one.pauses] for one in steps])
        logs = np.log(np.concatenate([one.frames[~one.pauses] for one in steps]))
        prior = _PRIOR_STEPS * logs.sum() / max(len(logs), 1)
        counts = np.bincount(pairs, minlength=_PAIRS) + _PRIOR_STEPS
        self._usual = (np.bincount(pairs, logs, _PAIRS) + prior) / counts

        vectors, sizes = self._vectors(enrolments)
        speakers = [np.flatnonzero(rows == row).tolist() for row in range(rows.max() + 1)]
        centres, self._sizes = _pool(vectors, sizes, speakers)
        # The covariance of an utterance's mean is `within`, divided by its size.
        residuals = (vectors - centres[rows]) * np.sqrt(sizes)[:, None]
        if len(rows) < 2 * len(centres):  # Too few to tell a speaker's own variation from the rest.
            residuals = vectors * np.sqrt(sizes)[:, None]
        within = residuals.T @ residuals / max(len(rows) - len(centres), len(centres))
        self._whiten = _whitening(within)
        self._centres, noise = centres @ self._whiten, np.mean(1 / self._sizes)
        # There are too few speakers to learn how the measures go together between them.
        self._between = (self._centres.var(0, ddof=1) - noise).clip(min=_LEAST_BETWEEN * noise)

    def score(self, tests: Sequence[Recognition], groups: Sequence[Sequence[int]]) -> Floats:
        """Return log likelihood ratios, with a row a speaker and a column a group of tests."""
        vectors, sizes = _pool(*self._vectors(tests), groups)
        vectors, between = vectors @ self._whiten, self._between
        noise = _SESSION_SHARE * between + 1 / sizes[:, None]
        anyone = (np.log(between + noise) + vectors**2 / (between + noise)).sum(1)
        scores = []
        for centre, size in zip(self._centres, self._sizes, strict=True):
            trust = between / ((1 + _SESSION_SHARE) * between + 1 / size)
            variance = (1 - trust) * between + noise
            own = (np.log(variance) + (vectors - trust * centre) ** 2 / variance).sum(1)
            scores.append((anyone - own) / 2)
        return np.array(scores, np.float32)

    def _vectors(self, utterances: Sequence[Recognition]) -> tuple[Doubles, Doubles]:
        """Return how each utterance differs from the mean of all, and its size in letters.

        A measure counts by how often it was taken, so that means of these vectors are exact.
        """
        steps = [_Steps.of(one.letters) for one in utterances]
        measures = [self._measure(one) for one in steps]
        sums = np.array([[values.sum() for values in own] for own in measures], float)
        counts = np.array([[len(values) for values in own] for own in measures])
        sizes = np.array([len(one.frames) + 1.0 for one in steps])
        means = sums.sum(0) / counts.sum(0).clip(min=1)
        return (sums - means * counts) / sizes[:, None], sizes

    def _measure(self, steps: _Steps) -> list[NDArray[Any]]:
        """Return the values that each measure takes in one utterance."""
        pauses, spoken = steps.pauses, ~steps.pauses
        phrases = np.cumsum(pauses, dtype=np.int64)[spoken]
        words = (np.cumsum(steps.ends_word, dtype=np.int64) - steps.ends_word)[spoken]
        slowness = (np.log(steps.frames) - self._usual[steps.pairs])[spoken]
        phrase_slowness, phrase_sizes, of_phrase = _means(slowness, phrases)
        # The pace would otherwise count again in every measure.
        excess = slowness - phrase_slowness[of_phrase]
        word_excess = _means(excess, words)[0]
        word_phrases = _means(phrases, words)[0]
        letters, gaps = steps.letters[spoken], steps.frames[steps.ends_word]
        return [
            slowness,
            excess[steps.ends_word[spoken]],
            *(excess[letters == letter] for letter in range(SPACE + 1, len(LETTERS))),
            np.abs(word_excess),
            word_excess[np.diff(word_phrases, prepend=-1) > 0],
            word_excess[np.diff(word_phrases, append=np.inf) > 0],
            np.abs(np.diff(phrase_slowness)),
            np.log(phrase_sizes),
            np.log(steps.frames[pauses]),
            *(gaps >= least for least in _GAP_FRAMES),
        ]


def _means(values: Doubles | Integers, labels: Integers) -> tuple[Doubles, Integers, Integers]:
    """Return the mean and the count for each label, and each value's place among the labels."""
    _, places, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return np.bincount(places, values) / counts, counts, places


def _pool(
    vectors: Doubles, sizes: Doubles, groups: Sequence[Sequence[int]]
) -> tuple[Doubles, Doubles]:
    means = [np.average(vectors[group], 0, sizes[group]) for group in map(list, groups)]
    return np.array(means), np.array([sizes[group].sum() for group in map(list, groups)])


def _whitening(covariance: Doubles) -> Doubles:
    """Return the matrix that leaves each measure closest to what it was."""
    spreads = np.sqrt(covariance.diagonal() + 1e-6)
    correlations = (1 - _SHRINKAGE) * covariance / np.outer(spreads, spreads)
    values, axes = np.linalg.eigh(correlations + _SHRINKAGE * np.eye(len(spreads)))
    return np.asarray((axes / np.sqrt(values)) @ axes.T / spreads[:, None])
