"""A vocoder's envelope as a level and a shape on 64 mel bands, and the classes of such shapes."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats, vocoder
from voxveil.dsp.warp import warp

BANDS = 64
CENTRES = np.pi * np.expm1(np.linspace(0, np.log(9), BANDS)) / 8
"""The bands' frequencies, from 0 to pi."""

_K_MEANS_ROUNDS = 8


def to_bands(envelope: Floats) -> tuple[Floats, Floats]:
    """Return each frame's shape, whose mean power is 1, and its level, both as logs of power."""
    # Not `@`, here and below: BLAS would start threads that compete with the workers.
    logs = np.einsum("tf,bf->tb", envelope, _triangles())
    level = np.log(np.exp(logs).mean(1))
    return logs - level[:, None], level


def to_envelope(shapes: Floats, level: Floats) -> Floats:
    """Give shapes that level, on the vocoder's frequencies."""
    shift = level - np.log(np.exp(shapes).mean(1))
    return warp(shapes + shift[:, None], CENTRES, vocoder.ANGLES)


def nearest(rows: Floats, centres: Floats) -> NDArray[np.int64]:
    """Return the number of each row's nearest centre."""
    distances = np.square(centres).sum(1) - 2 * np.einsum("tb,kb->tk", rows, centres)
    return np.asarray(distances.argmin(1))


def k_means(rows: Floats, count: int) -> Floats:
    """Return up to `count` centres. They start spread along the rows' main direction."""
    centred = rows - rows.mean(0)
    direction = centred[np.square(centred).sum(1).argmax()]
    order = np.einsum("tb,b->t", centred, direction).argsort()
    classes = np.empty(len(rows), np.int64)
    classes[order] = np.arange(len(rows)) * count // len(rows)
    for _ in range(_K_MEANS_ROUNDS):
        centres = np.stack([rows[classes == k].mean(0) for k in np.unique(classes)])
        classes = nearest(rows, centres)
    return centres


@cache
def _triangles() -> Floats:
    weights = np.stack([np.interp(vocoder.ANGLES, CENTRES, peak) for peak in np.eye(BANDS)])
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
