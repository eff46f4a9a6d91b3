"""How alike two sets of vectors are, with a row of scores for each enrolled speaker."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats

Rows = NDArray[np.int64]
"""For each vector, its speaker's number, from 0."""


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
    return unit(means(enrolled, rows)) @ unit(tests).T


def plda_scores(centres: Floats, counts: Rows, tests: Floats, between: Floats) -> Floats:
    """Compare tests with means of `counts` vectors, whose variance is 1 within a speaker."""
    shrink = counts[:, None] * between / (counts[:, None] * between + 1)
    mean, precision = shrink * centres, 1 / (1 + shrink / counts[:, None])
    own = (np.log(precision) - precision * mean**2).sum(1, keepdims=True)
    own = own + 2 * (precision * mean) @ tests.T - precision @ np.square(tests).T
    anyone = -(np.log1p(between) + np.square(tests) / (1 + between)).sum(1)
    return np.asarray((own - anyone) / 2, np.float32)


def unit(vectors: Floats) -> Floats:
    """Give each row a length of 1."""
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
