"""The attacker on how sounds are said, which a recogniser's middle layer keeps in any voice."""

from collections.abc import Sequence

import numpy as np

from voxveil.auditing.backends import Backend
from voxveil.auditing.recognition import Recognition
from voxveil.dsp import Floats
from voxveil.metrics.similarity import Rows

PRONUNCIATION = "pronunciation"


class PronunciationAttacker:
    """Learns from the enrolments alone what changes with the words and the voice, and mutes that.

    `rows` numbers the speaker of each of `enrolments`.
    """

    def __init__(self, enrolments: Sequence[Recognition], rows: Rows) -> None:
        self._pieces = np.concatenate([one.states for one in enrolments], dtype=np.float32)
        self._rows = rows.repeat([len(one.states) for one in enrolments])
        self._backend = Backend(self._pieces, self._rows)

    def score(self, tests: Sequence[Recognition], groups: Sequence[Sequence[int]]) -> Floats:
        """Return cosines, with a row for each speaker and a column for each group of tests."""
        pooled = []
        for group in groups:
            states = np.concatenate([tests[index].states for index in group], dtype=np.float32)
            pooled.append(np.average(states, 0, np.concatenate([tests[i].sizes for i in group])))
        return self._backend.score(self._pieces, self._rows, np.array(pooled, np.float32))["wccn"]
