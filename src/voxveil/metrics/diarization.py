"""The diarization error rate, without a collar and with overlap scored."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from operator import add
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

Turn = tuple[float, float, str]
"""A start, an end and a speaker."""


@dataclass(frozen=True)
class DiarizationErrors:
    """Seconds of each error, and of the reference's speech. These can be added."""

    missed: float = 0
    false: float = 0
    confused: float = 0
    speech: float = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, astuple(self), astuple(other)))

    @property
    def rate(self) -> float:
        """The diarization error rate."""
        return (self.missed + self.false + self.confused) / self.speech


def diarization_errors(reference: Sequence[Turn], found: Sequence[Turn]) -> DiarizationErrors:
    """Compare turns, under the best pairing of their speakers.

    Args:
        reference: The true turns, each a start and an end in seconds, and a speaker.
        found: The turns to score. Their speakers may have other names.

    Returns:
        Seconds of each error. Their `rate` needs a reference with some speech.

    Example:
        >>> diarization_errors([(0, 6, "Ann"), (6, 10, "Bo")], [(0, 8, "1"), (8, 9, "2")])
        DiarizationErrors(missed=1.0, false=0.0, confused=2.0, speech=10.0)
    """
    edges = np.unique([time for turn in (*reference, *found) for time in turn[:2]])
    lengths, said, heard = np.diff(edges), _active(reference, edges), _active(found, edges)
    shared = (said * lengths) @ heard.T
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    speech, claimed = said.sum(0) @ lengths, heard.sum(0) @ lengths
    both = np.minimum(said.sum(0), heard.sum(0)) @ lengths
    return DiarizationErrors(*map(float, (speech - both, claimed - both, both - right, speech)))


def _active(turns: Sequence[Turn], edges: NDArray[np.float64]) -> NDArray[np.bool_]:
    names = sorted({turn[2] for turn in turns})
    active = np.zeros((len(names), max(len(edges) - 1, 0)), bool)
    for start, end, name in turns:
        active[names.index(name), edges.searchsorted(start) : edges.searchsorted(end)] = True
    return active
