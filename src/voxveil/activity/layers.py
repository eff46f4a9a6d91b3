"""Network layers in NumPy, so that neither a sensor nor a hub needs PyTorch."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats

Weights = dict[str, Floats]
"""Each layer has a `weight`, as (inputs, outputs), and a `bias`."""


def dense(x: Floats, weights: Weights, layer: str) -> Floats:
    """Apply a fully connected layer."""
    return np.asarray(x @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"])


def convolve(x: Floats, weights: Weights, layer: str, *, stride: int = 1) -> Floats:
    """Apply a convolution without padding, and a ReLU, to (windows, frames, channels)."""
    channels, inputs = x.shape[2], len(weights[f"{layer}.weight"])
    patches = sliding_window_view(x.reshape(len(x), -1), inputs, axis=1)[:, :: channels * stride]
    flat = dense(np.ascontiguousarray(patches).reshape(-1, inputs), weights, layer)
    return np.maximum(flat, 0).reshape(len(x), patches.shape[1], -1)
