"""How alike two sets of vectors are, with a row of scores for each enrolled speaker."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats

Rows = NDArray[np.int64]
"""For each vector, its speaker's number, from 0."""


def means(vectors: Floats, rows: Rows) -> Floats:
    """Return each speaker's mean vector.

    Args:
        vectors: (vectors, dimensions).
        rows: Each vector's speaker, numbered from 0 without gaps.

    Example:
        >>> means(np.array([[1.0], [3.0], [7.0]]), np.array([0, 0, 1])).tolist()
        [[2.0], [7.0]]
    """
    members = (np.arange(rows.max() + 1)[:, None] == rows).astype(np.float32)
    return np.asarray(members @ vectors / members.sum(1, keepdims=True))


def cosine(enrolled: Floats, rows: Rows, tests: Floats, *, centre: bool = False) -> Floats:
    """Score against the plain mean of a speaker's vectors, as the challenge does.

    Args:
        enrolled: (vectors, dimensions).
        rows: Each enrolled vector's speaker, numbered from 0 without gaps.
        tests: (tests, dimensions).
        centre: First take from each side the mean of its own set, which needs no labels.

    Returns:
        Cosines, as (speakers, tests).

    Example:
        >>> cosine(np.eye(2), np.array([0, 1]), np.array([[3.0, 4.0]])).round(2).tolist()
        [[0.6], [0.8]]
    """
    if centre:
        enrolled, tests = enrolled - enrolled.mean(0), tests - tests.mean(0)
    return unit(means(enrolled, rows)) @ unit(tests).T


def plda_scores(centres: Floats, counts: Rows, tests: Floats, between: Floats) -> Floats:
    """Compare tests with means of `counts` vectors, whose variance is 1 within a speaker.

    Args:
        centres: Each speaker's mean vector, as (speakers, dimensions).
        counts: How many vectors each mean was taken over.
        tests: (tests, dimensions).
        between: The variance between speakers in each dimension.

    Returns:
        Natural log likelihood ratios, as (speakers, tests).

    Example:
        >>> centres, tests = np.array([[-2.0], [2.0]]), np.array([[1.5]])
        >>> (plda_scores(centres, np.array([5, 5]), tests, np.array([4.0])) > 0).tolist()
        [[False], [True]]
    """
    shrink = counts[:, None] * between / (counts[:, None] * between + 1)
    mean, precision = shrink * centres, 1 / (1 + shrink / counts[:, None])
    own = (np.log(precision) - precision * mean**2).sum(1, keepdims=True)
    own = own + 2 * (precision * mean) @ tests.T - precision @ np.square(tests).T
    anyone = -(np.log1p(between) + np.square(tests) / (1 + between)).sum(1)
    return np.asarray((own - anyone) / 2, np.float32)


def unit(vectors: Floats) -> Floats:
    """Give each row a length of 1.

    Args:
        vectors: (vectors, dimensions). A row of zeros stays so.

    Example:
        >>> unit(np.array([[3.0, 4.0]]))
        array([[0.6, 0.8]])
    """
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
