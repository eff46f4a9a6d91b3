"""Network layers in NumPy, so that neither a sensor nor a hub needs PyTorch."""

import numpy as np

from voxveil.dsp import Floats

Weights = dict[str, Floats]
"""Each layer has a `weight`, as (inputs, outputs), and a `bias`."""


def dense(x: Floats, weights: Weights, layer: str) -> Floats:
    """Apply a fully connected layer."""
    product: Floats = x @ weights[f"{layer}.weight"]
    product += weights[f"{layer}.bias"]
    return product


def convolve(x: Floats, weights: Weights, layer: str, *, stride: int = 1) -> Floats:
    """Apply a convolution without padding, and a ReLU, to (windows, frames, channels)."""
    count, length, channels = x.shape
    inputs, x = len(weights[f"{layer}.weight"]), np.ascontiguousarray(x)
    shape = count, (length - inputs // channels) // stride + 1, inputs
    # As `sliding_window_view`, whose checks would take longer than the layer.
    patches = np.ndarray(shape, x.dtype, x, 0, (x.strides[0], stride * x.strides[1], x.itemsize))
    flat = dense(patches.copy().reshape(-1, inputs), weights, layer)
    return np.maximum(flat, 0, out=flat).reshape(*shape[:2], -1)
