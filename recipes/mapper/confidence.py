"""Train the network that tells when the mapper's codes cannot be trusted."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipes.mapper.dataset import Dataset
from recipes.mapper.features import STEP, Shard, cached
from recipes.mapper.network import Mapper, quality_estimator
from recipes.training import train_with_muon
from voxveil.learn.stack import Stack, drop
from voxveil.methods.neural.mapper import CAUSES, POOLED

_CROPS, _ROWS, _STEPS = 48, 30, 600
_STRIDE = 3  # Of the degraded clips, one in so many is used.
_UNKNOWN = float("nan")


def train_quality_estimator(model: Mapper, dataset: Dataset) -> Stack:
    """A row's damage is how far its codes are from those of the same speech, recorded well."""
    network = quality_estimator()
    made = cached(dataset.work / "confidence-examples", lambda: list(_examples(model, dataset)))
    states, labels = (torch.cat(part) for part in zip(*made, strict=True))

    def losses(rng: np.random.Generator) -> list[Tensor]:
        rows = rng.integers(len(states) - _ROWS, size=(_CROPS, 1)) + np.arange(_ROWS)
        with torch.autocast("cpu"):
            quality = network(drop(states[rows], 0.2)).float()
        damage, foreign, cause = labels[rows].unbind(-1)
        known, blamed = ~damage.isnan(), ~cause.isnan()
        return [
            functional.smooth_l1_loss(quality[known][:, 0], damage[known], beta=0.5),
            0.3 * functional.binary_cross_entropy_with_logits(quality[..., 1], foreign),
            0.3 * functional.cross_entropy(quality[blamed][:, 2:], cause[blamed].long()),
        ]

    train_with_muon(network, losses, _STEPS, dataset.work / "quality_estimator.pt")
    return network


def _examples(model: Mapper, dataset: Dataset) -> Iterator[tuple[Tensor, Tensor]]:
    clean = dataset.clean()

    def codes(states: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast("cpu"):
            return model(states[None])[0][0, ::2].float()

    shards = [(dataset.degraded("degraded-0"), _STRIDE, _UNKNOWN), (clean, 2 * _STRIDE, _UNKNOWN)]
    shards += [(dataset.ruined(cause), 1, number) for number, cause in enumerate(CAUSES)]
    for shard, every, cause in shards:
        for index in range(0, len(shard.clips), every):
            clip, states = shard.clips[index], _states(shard, index)
            right = codes(_states(clean, clip.sentence))
            right = right[clip.frames(len(states), 50).clip(0, len(right) - 1)]
            yield _pooled(states, (codes(states) - right).square().mean((1, 2)).sqrt(), 0, cause)
    abroad = dataset.abroad("abroad-0")
    for index, (start, end) in enumerate(pairwise(abroad.edges)):
        foreign = dataset.foreign[index][0] != "en"
        if index % 2 or not foreign:
            damage = torch.full([end - start], _UNKNOWN)
            yield _pooled(_states(abroad, index), damage, foreign, _UNKNOWN)


def _states(shard: Shard, index: int) -> Tensor:
    rows = np.array(shard.states[shard.edges[index] : shard.edges[index + 1]])
    return torch.from_numpy(rows).bfloat16() * STEP


def _pooled(states: Tensor, damage: Tensor, *others: float) -> tuple[Tensor, Tensor]:
    labels = torch.column_stack([damage, torch.tensor(others).expand(len(damage), -1)])
    whole = len(states) // POOLED * POOLED
    states, labels = (rows[:whole].unflatten(0, (-1, POOLED)).mean(1) for rows in (states, labels))
    return states, labels
