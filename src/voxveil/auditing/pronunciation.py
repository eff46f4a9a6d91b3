"""The attacker on how sounds are said, which a recogniser's middle layer keeps in any voice."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from voxveil.auditing.backends import Backend
from voxveil.auditing.recognition import Recognition
from voxveil.dsp import Floats
from voxveil.metrics.similarity import Rows

PRONUNCIATION = "pronunciation"

_LEAST_SHARE_OF_SPEAKERS = 1 / 3  # Who say a word, for it to count as common.
_FEWEST_SPEAKERS = 3


class PronunciationAttacker:
    """Compares how common words differ from the way that they are usually said.

    The layer also tells which words were said, and that is for the attacker on words. So rare words
    are left out, and what a word and its place in the utterance explain is taken away. `rows`
    numbers the speaker of each of `enrolments`, which are all that it learns from.
    """

    def __init__(self, enrolments: Sequence[Recognition], rows: Rows) -> None:
        said: dict[str, dict[int, list[Floats]]] = defaultdict(lambda: defaultdict(list))
        for one, row in zip(enrolments, rows.tolist(), strict=True):
            for word, state in zip(one.text.split(), one.states.astype(np.float32), strict=True):
                said[word][row].append(state)
        self._speakers = rows.max() + 1
        fewest = max(_LEAST_SHARE_OF_SPEAKERS * self._speakers, _FEWEST_SPEAKERS)
        self._usual = {
            word: np.mean([np.mean(states, 0) for states in speakers.values()], 0)
            for word, speakers in said.items()
            if len(speakers) >= fewest
        }
        places, differences = zip(*map(self._common_words, enrolments), strict=True)
        self._by_place = np.linalg.lstsq(np.concatenate(places), np.concatenate(differences))[0]
        deviations = list(map(self._deviations, enrolments))
        self._words = np.concatenate(deviations)
        counts = list(map(len, deviations))
        self._heard, self._rows = np.unique(rows.repeat(counts), return_inverse=True)
        self._backend = Backend(self._words, self._rows) if self._usual else None

    def score(self, tests: Sequence[Recognition], groups: Sequence[Sequence[int]]) -> Floats:
        """Return cosines, with a row a speaker and a column a group; 0 without a common word."""
        deviations = list(map(self._deviations, tests))
        joined = [np.concatenate([deviations[index] for index in group]) for group in groups]
        columns = np.flatnonzero(list(map(len, joined)))
        scores = np.zeros((self._speakers, len(groups)), np.float32)
        if self._backend and len(columns):
            means = np.array([joined[column].mean(0) for column in columns])
            found = self._backend.score(self._words, self._rows, means)
            scores[np.ix_(self._heard, columns)] = found["wccn"]
        return scores

    def _deviations(self, heard: Recognition) -> Floats:
        places, differences = self._common_words(heard)
        return np.asarray(differences - places @ self._by_place, np.float32)

    def _common_words(self, heard: Recognition) -> tuple[Floats, Floats]:
        """Describe each one's place in the utterance, and return its difference from the usual."""
        words = heard.text.split()
        count, common = len(words), [i for i, word in enumerate(words) if word in self._usual]
        places = [(1, i / count, *np.log([count, i + 1, count - i])) for i in common]
        differences = [heard.states[i] - self._usual[words[i]] for i in common]
        return np.reshape(places, (-1, 5)), np.reshape(differences, (-1, heard.states.shape[1]))
