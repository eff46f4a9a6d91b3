"""Speaker branches behind a gradient reversal layer (Ganin and Lempitsky 2015)."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

_WARMUP_SHARE, _RAMP_SHARE = 0.15, 0.35  # The branches learn alone, then alpha grows.
_REFERENCE_NATS = 0.5  # Nats from the best branch to the hypervolume's reference point.
_EMBEDDING, _COSINE_SCALE = 64, 8


def reverse(x: Tensor, alpha: Callable[[], Tensor]) -> Tensor:
    """Pass `x` on, and pass its gradient back times minus whatever `alpha` is by then."""
    passed = x.clone()
    if passed.requires_grad:
        passed.register_hook(lambda gradient: -alpha() * gradient)  # type: ignore[no-untyped-call]
    return passed


def ramp(done: float) -> float:
    """Return the share of alpha that applies when a share `done` of the training is over."""
    return min(max(done - _WARMUP_SHARE, 0) / _RAMP_SHARE, 1)


class Classifier(nn.Module):
    """Names the speaker at each frame, from its neighbours and the mean of the crop."""

    def __init__(self, inputs: int, width: int, speakers: int) -> None:
        super().__init__()
        self.frames, self.pooled = _frames(inputs, width), nn.Linear(width, width)
        self.name = nn.Linear(width, speakers)

    def forward(self, x: Tensor, speakers: Tensor) -> Tensor:
        """Return the cross-entropy for (crops, frames, dimensions), less that of guessing."""
        hidden = self.frames(x.transpose(1, 2)).transpose(1, 2)
        logits = self.name(hidden + self.pooled(hidden.mean(1, keepdim=True)))
        truth = speakers.repeat_interleave(logits.shape[1])
        return functional.cross_entropy(logits.flatten(0, 1), truth) - math.log(logits.shape[2])


class Siamese(nn.Module):
    """Tells whether two crops are of one speaker, which needs no closed set of speakers."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.frames = _frames(inputs, width)
        self.embed = nn.Sequential(nn.Linear(width, _EMBEDDING), nn.BatchNorm1d(_EMBEDDING))

    def forward(self, x: Tensor, speakers: Tensor) -> Tensor:
        """Return the cross-entropy of pairing each speaker's crops, less that of guessing."""
        embeddings = functional.normalize(self.embed(self.frames(x.transpose(1, 2)).mean(2)))
        itself = torch.eye(len(x), dtype=torch.bool, device=x.device)
        logits = (_COSINE_SCALE * embeddings @ embeddings.T).float().masked_fill(itself, -1e4)
        same = (speakers[:, None] == speakers) & ~itself
        return -logits.log_softmax(1)[same].mean() - math.log(len(x) - 1)


class Panel(nn.Module):
    """Branches that all learn at each step. `schedule` decides whose gradient is reversed.

    `mean` weighs them alike, `per-batch` takes one at a time in turn, and `hypervolume` favours
    those that find the speaker best (Albuquerque et al. 2019).
    """

    def __init__(self, branches: Sequence[nn.Module], *, alpha: float, schedule: str) -> None:
        super().__init__()
        self.branches, self.alpha, self.schedule = nn.ModuleList(branches), alpha, schedule

    def forward(self, x: Tensor, speakers: Tensor, step: int, steps: int) -> Tensor:
        """Return the loss to add."""

        def alpha(index: int) -> Tensor:
            return self.alpha * ramp(step / steps) * weights[index]

        inputs = (reverse(x, partial(alpha, index)) for index in range(len(self.branches)))
        losses = torch.stack(
            [b(own, speakers) for b, own in zip(self.branches, inputs, strict=True)]
        )
        weights = self._weights(losses.detach(), step)
        return losses.sum()

    def _weights(self, losses: Tensor, step: int) -> Tensor:
        weights = torch.ones_like(losses)
        if self.schedule == "per-batch":
            weights *= torch.arange(len(losses), device=losses.device) == step % len(losses)
        elif self.schedule == "hypervolume":
            weights /= losses - losses.min() + _REFERENCE_NATS
        return weights / weights.sum()


def _frames(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(inputs, width, 5, stride=2, padding=2),
        nn.ReLU(),
        nn.BatchNorm1d(width),
        nn.Conv1d(width, width, 3, padding=2, dilation=2),
        nn.ReLU(),
        nn.BatchNorm1d(width),
    )
