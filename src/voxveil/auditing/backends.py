"""The back end that is fitted on other speakers' vectors."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from voxveil.dsp import Floats
from voxveil.metrics.similarity import Rows, cosine, means, plda_scores, unit

_DIRECTIONS = 100
_SHRINKAGE = 0.3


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
            "lda": cosine(unit(left), rows, right),
            "plda": plda_scores(means(left, rows), np.bincount(rows), right, self._between),
            "wccn": cosine(unit(white[0]), rows, white[1]),
        }

    def _whiten(self, *sides: Floats) -> list[Floats]:
        centred = ((side - side.mean(0)) / self._scale for side in sides)
        return [linalg.solve_triangular(self._factor, side.T, lower=True).T for side in centred]
