"""An x-vector network (Snyder et al. 2018) that learns speakers from any sequence of features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from voxveil.dsp import Floats
from voxveil.learn.loop import optimize

Features = NDArray[Any]
"""(frames, dimensions), or a single vector."""

_WIDTH, _POOLED, _EMBEDDING = 128, 256, 96
_BATCH_SIZE, _CROP_FRAMES = 48, 150
_COSINE_SCALE, _MARGIN = 20, 0.15


class XVector(nn.Module):
    """Dilated convolutions, their means and spreads over time, and a linear layer."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs, size, stride, dilation in (
            (dimensions, _WIDTH, 5, 2, 1),
            (_WIDTH, _WIDTH, 3, 1, 2),
            (_WIDTH, _WIDTH, 3, 1, 3),
            (_WIDTH, _POOLED, 1, 1, 1),
        ):
            conv = nn.Conv1d(inputs, outputs, size, stride, size // 2 * dilation, dilation)
            layers += [conv, nn.ReLU(), nn.BatchNorm1d(outputs)]
        self.frames = nn.Sequential(*layers)
        self.embed = nn.Sequential(nn.Linear(2 * _POOLED, _EMBEDDING), nn.BatchNorm1d(_EMBEDDING))

    def forward(self, features: Tensor) -> Tensor:
        """Turn (batch, frames, dimensions) into (batch, embedding)."""
        x = self.frames(features.transpose(1, 2))
        mean = x.mean(2)
        spread = (x.square().mean(2) - mean.square()).clamp(min=1e-4).sqrt()
        embedding: Tensor = self.embed(torch.cat([mean, spread], 1))
        return embedding


def train_xvector(
    examples: Sequence[Features], speakers: Sequence[str], *, steps: int
) -> Callable[[Features], Floats]:
    """Learn to tell the speakers apart, with a cosine margin. Return the embedding function."""
    sequences = [np.atleast_2d(example) for example in examples]
    sample = np.concatenate([s[:: len(s) // 20 + 1] for s in sequences], dtype=np.float32)
    mean, deviation = sample.mean(0), sample.std(0) + 1e-6
    names, labels = np.unique(speakers, return_inverse=True)
    crop = min(_CROP_FRAMES, int(np.median([len(sequence) for sequence in sequences])))
    chances = np.bincount(labels)[labels] ** -0.5
    rng = np.random.default_rng(0)

    def standard(batch: list[Features]) -> Tensor:
        return torch.from_numpy((np.stack(batch, dtype=np.float32) - mean) / deviation)

    def piece(sequence: Features) -> Features:
        start = rng.integers(max(len(sequence) - crop, 0) + 1)
        return sequence.take(range(start, start + crop), axis=0, mode="wrap")

    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = XVector(len(mean))
        centres = nn.Parameter(torch.randn(len(names), _EMBEDDING) / 10)

    def loss(step: int) -> Tensor:
        chosen = rng.choice(len(sequences), _BATCH_SIZE, p=chances / chances.sum())
        truth = torch.from_numpy(labels[chosen])
        embeddings = network(standard([piece(sequences[index]) for index in chosen]))
        cosines = functional.normalize(embeddings) @ functional.normalize(centres).T
        margins = _MARGIN * functional.one_hot(truth, len(names))
        return functional.cross_entropy(_COSINE_SCALE * (cosines - margins), truth)

    trained = nn.ModuleList([network, nn.ParameterList([centres])])
    optimizer = torch.optim.AdamW(trained.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, steps, pct_start=0.1)
    optimize(trained, loss, [schedule], steps)

    @torch.inference_mode()
    def embed(features: Features) -> Floats:
        return np.asarray(network(standard([np.atleast_2d(features)]))[0])

    return embed
