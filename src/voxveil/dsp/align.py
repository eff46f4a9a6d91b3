"""Forced alignment for a recogniser trained by CTC (Graves et al. 2006). Token 0 is the blank."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats


def align(scores: Floats, tokens: Sequence[int]) -> NDArray[np.int64] | None:
    """Return each frame's place in `tokens` on the best path, or -1 for a blank.

    `scores` are logits as (frames, tokens). There is no path if the frames are too few.
    """
    states = np.zeros(2 * len(tokens) + 1, int)
    states[1::2] = tokens
    skips = np.where((states != 0) & (states != np.roll(states, 2)), 0, -np.inf)
    skips[1:2] = 0
    best = np.full(len(states) + 2, -np.inf)
    best[2] = 0
    steps = np.zeros((len(scores), len(states)), np.int8)
    for frame, row in enumerate(scores):
        choices = np.stack([best[2:], best[1:-1], best[:-2] + skips])
        steps[frame], best[2:] = choices.argmax(0), choices.max(0) + row[states]
    state = len(states) - 1 - int(best[-2] > best[-1])
    if best[state + 2] == -np.inf:
        return None
    path = np.zeros(len(scores), np.int64)
    for frame in reversed(range(len(scores))):
        path[frame] = state
        state -= int(steps[frame, state])
    return np.where(path % 2, path // 2, -1)
