"""The voice detector, which every model carries. recipes/voice trains it.

It is never trained on a user's recordings: the people in them are the ones whom it must hear.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.activity.layers import Weights, convolve, dense
from voxveil.dsp import Floats

WEIGHTS = Path(__file__).with_name("voice.safetensors")
LAYERS = ((5, 2), (3, 2), (5, 1), (5, 1), (5, 1))
"""Each convolution's size and stride."""
MARGIN = 28
"""Frames that the convolutions need on either side."""

_VOICE_THRESHOLD = 0.0  # The logit that one frame must pass.
_MIN_TALK_SHARE = 0.25  # The share of a window that talk fills, at least.


def prepare(logs: Floats) -> Floats:
    """Take the level and the microphone's colour out of (windows, frames, bands), and pad."""
    floored = np.maximum(logs, logs.max((1, 2), keepdims=True) - 18)
    centred = (floored - floored.mean(1, keepdims=True)) / np.float32(2)
    return np.concatenate([centred[:, -MARGIN:], centred, centred[:, :MARGIN]], 1)


def logits(logs: Floats, weights: Weights) -> Floats:
    """Return the logit that someone speaks, for each window and each 80 ms of it."""
    x = prepare(logs)
    for index, (_, stride) in enumerate(LAYERS):
        x = convolve(x, weights, f"voice.{index}", stride=stride)
    return dense(x, weights, "voice.odds")[..., 0]


def listen(logs: Floats, weights: Weights) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Say in which windows a voice is heard at all, and which of those are taken up by talk."""
    found = logits(logs, weights)
    heard = ~(found.max(1) <= _VOICE_THRESHOLD)  # True for NaN too.
    return np.asarray(heard), (found > _VOICE_THRESHOLD).mean(1) >= _MIN_TALK_SHARE
