"""From vectors to a table of scores, with a row for each enrolled speaker."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg

from voxveil.dsp import Floats

Rows = NDArray[np.int64]
"""For each vector, its speaker's number, from 0."""

_DIRECTIONS = 100
_SHRINKAGE = 0.3


def means(vectors: Floats, rows: Rows) -> Floats:
    """Return each speaker's mean vector."""
    members = (np.arange(rows.max() + 1)[:, None] == rows).astype(np.float32)
    return np.asarray(members @ vectors / members.sum(1, keepdims=True))


def cosine(enrolled: Floats, rows: Rows, tests: Floats, *, centre: bool = False) -> Floats:
    """Score against the plain mean of a speaker's vectors, as the challenge does.

    `centre` first takes from each side the mean of its own set, which needs no labels.
    """
    if centre:
        enrolled, tests = enrolled - enrolled.mean(0), tests - tests.mean(0)
    return _unit(means(enrolled, rows)) @ _unit(tests).T


class Backend:
    """Learns from other speakers which directions tell people apart, and which are noise."""

    def __init__(self, vectors: Floats, speakers: ArrayLike) -> None:
        rows = np.unique(np.asarray(speakers), return_inverse=True)[1]
        deviations = vectors.std(0)
        self._scale = deviations + (1e-3 * deviations.mean() or 1)
        standard = (vectors - vectors.mean(0)) / self._scale
        centres = means(standard, rows)
        residuals = standard - centres[rows]
        within = residuals.T @ residuals / np.float32(max(len(rows) - len(centres), 1))
        # The more dimensions for each example, the less the estimate is trusted.
        ridge = _SHRINKAGE * np.sqrt(len(within) / len(rows)) * within.diagonal().mean() + 1e-4
        within[np.diag_indices_from(within)] += ridge
        self._factor = linalg.cholesky(within, lower=True)
        white = linalg.solve_triangular(self._factor, (centres - centres.mean(0)).T, lower=True)
        directions, sizes, _ = linalg.svd(white, full_matrices=False)
        count = min(_DIRECTIONS, len(centres) - 1)
        self._directions, self._between = directions[:, :count], sizes[:count] ** 2 / len(centres)

    def score(self, enrolled: Floats, rows: Rows, tests: Floats) -> dict[str, Floats]:
        """Whiten the differences within a speaker, and score in three ways.

        `wccn` is the cosine. `lda` is the cosine, and `plda` the two-covariance model's log
        likelihood ratio (Ioffe 2006), in the directions in which the training speakers differ most.
        """
        white = self._whiten(enrolled, tests)
        left, right = (side @ self._directions for side in white)
        return {
            "lda": cosine(_unit(left), rows, right),
            "plda": plda_scores(means(left, rows), np.bincount(rows), right, self._between),
            "wccn": cosine(_unit(white[0]), rows, white[1]),
        }

    def _whiten(self, *sides: Floats) -> list[Floats]:
        centred = ((side - side.mean(0)) / self._scale for side in sides)
        return [linalg.solve_triangular(self._factor, side.T, lower=True).T for side in centred]


def plda_scores(centres: Floats, counts: Rows, tests: Floats, between: Floats) -> Floats:
    """Compare tests with means of `counts` vectors, whose variance is 1 within a speaker."""
    shrink = counts[:, None] * between / (counts[:, None] * between + 1)
    mean, precision = shrink * centres, 1 / (1 + shrink / counts[:, None])
    own = (np.log(precision) - precision * mean**2).sum(1, keepdims=True)
    own = own + 2 * (precision * mean) @ tests.T - precision @ np.square(tests).T
    anyone = -(np.log1p(between) + np.square(tests) / (1 + between)).sum(1)
    return np.asarray((own - anyone) / 2, np.float32)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
