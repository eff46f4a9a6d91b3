"""The DCASE 2018 Task 5 baseline with the variational layers, for training."""

import numpy as np
import torch
from torch import Tensor, nn

from voxveil.activity.features import BANDS
from voxveil.activity.layers import Weights
from voxveil.activity.model import LOG_VARIANCES, POOL
from voxveil.activity.training.presets import Preset
from voxveil.dsp import Floats
from voxveil.learn.bottleneck import Bottleneck
from voxveil.learn.export import matrices

_HIDDEN_UNITS, _DROPOUT = 64, 0.2


class Network(nn.Module):
    """`Model.describe` and `Model.logits` compute the same from the exported weights."""

    def __init__(self, preset: Preset, classes: int, sample: Floats) -> None:
        super().__init__()
        self.pool_means = preset.pool_means
        self.centre = nn.Buffer(torch.from_numpy(sample.mean((0, 1), np.float64)).float())
        self.scale = nn.Buffer(torch.from_numpy(sample.std((0, 1), np.float64) + 1e-2).float())
        narrow, wide = preset.filters
        # Images of height 1: with their channels last they train twice as fast as sequences.
        self.first, self.first_norm = nn.Conv2d(BANDS, narrow, (1, 5)), nn.BatchNorm2d(narrow)
        self.second, self.second_norm = nn.Conv2d(narrow, wide, (1, 3)), nn.BatchNorm2d(wide)
        self.pooled = size = 2 * wide if preset.pool_means else wide
        self.bottleneck = None
        if preset.beta is not None:
            size = preset.dimensions
            self.bottleneck = Bottleneck(self.pooled, size, LOG_VARIANCES)
        self.hidden, self.output = nn.Linear(size, _HIDDEN_UNITS), nn.Linear(_HIDDEN_UNITS, classes)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, logs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Turn (batch, frames, bands) into vectors, their means and their log variances."""
        x = torch.addcmul(-self.centre / self.scale, logs, 1 / self.scale)
        x = self.first_norm(self.first(x[:, None].permute(0, 3, 1, 2)))
        x = nn.functional.max_pool2d(x, (1, POOL)).relu()
        # Back to (batch, frames, channels): gradients in another layout take a slow path.
        x = self.second_norm(self.second(self.dropout(x))).permute(0, 2, 3, 1).flatten(1, 2).relu()
        peaks = x.max(1).values
        x = self.dropout(torch.cat([peaks, x.mean(1)], 1) if self.pool_means else peaks)
        return self.bottleneck(x) if self.bottleneck else (x, x, torch.zeros_like(x))

    def logits(self, vectors: Tensor) -> Tensor:
        """Score each activity."""
        scores: Tensor = self.output(self.dropout(self.hidden(vectors).relu()))
        return scores

    def export(self) -> Weights:
        """Return the weights for a `Model`."""
        weights = {"centre": self.centre.cpu().numpy(), "scale": self.scale.cpu().numpy()}
        weights |= matrices("first", self.first, self.first_norm)
        weights |= matrices("second", self.second, self.second_norm)
        weights |= matrices("hidden", self.hidden) | matrices("output", self.output)
        if self.bottleneck:
            mu, sigma = self.bottleneck.mu, self.bottleneck.sigma
            return weights | matrices("mu", mu) | matrices("sigma", sigma)
        same = np.eye(self.pooled, dtype=np.float32)
        return weights | {"mu.weight": same, "mu.bias": 0 * same[0]}
