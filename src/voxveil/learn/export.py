"""Trained layers as plain matrices."""

import numpy as np
import torch
from torch import nn

from voxveil.dsp import Floats


@torch.no_grad()
def matrices(
    name: str,
    layer: nn.Linear | nn.Conv1d | nn.Conv2d,
    norm: nn.BatchNorm1d | nn.BatchNorm2d | None = None,
) -> dict[str, Floats]:
    """Return a weight, as (taps x inputs, outputs), and a bias, with the normalization in them."""
    weight = layer.weight.movedim(1, -1).flatten(1).T
    bias = weight.new_zeros(weight.shape[1]) if layer.bias is None else layer.bias
    if norm is not None:
        assert norm.running_mean is not None and norm.running_var is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight, bias = weight * gain, (bias - norm.running_mean) * gain + norm.bias
    parts = {"weight": weight, "bias": bias}
    return {f"{name}.{k}": np.array(v.detach().cpu().numpy(), order="C") for k, v in parts.items()}
