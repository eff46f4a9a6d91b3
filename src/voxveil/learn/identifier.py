"""The speaker identifier of Nelus et al. 2019, for many groups of speakers at once."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from voxveil.dsp import Floats

_WIDTH, _DROPOUT, _BATCH_SIZE = 64, 0.2, 256
_PATIENCE_SHARE = 0.1  # The share of the epochs for which no group may improve.


def identify(
    draw: Callable[[], Floats], validation: Floats, tests: Floats, *, rate: float, epochs: int
) -> NDArray[np.int64]:
    """Train a network for each group, and name each test's speaker by their place in the group.

    Vectors are (groups, speakers, examples, dimensions), and `draw` gives an epoch's. A group's
    answers come from the epoch with its lowest cross-entropy on `validation`.
    """
    first, generator = draw(), torch.Generator().manual_seed(0)
    groups, speakers, _, size = first.shape
    centre, scale = first.mean((1, 2), keepdims=True), first.std((1, 2), keepdims=True) + 1e-4

    def examples(vectors: Floats) -> tuple[Tensor, Tensor]:
        truth = torch.arange(speakers).repeat_interleave(vectors.shape[2])
        return torch.from_numpy((vectors - centre) / scale).flatten(1, 2), truth

    def layer(inputs: int, outputs: int) -> list[Tensor]:
        weight = torch.rand(groups, inputs, outputs, generator=generator) * 2 - 1
        return [weight / inputs**0.5, torch.zeros(groups, 1, outputs)]

    def forward(x: Tensor, *, dropout: bool = False) -> Tensor:
        hidden = torch.baddbmm(weights[1], x, weights[0]).relu()
        if dropout:
            kept = torch.rand(hidden.shape[1:], generator=generator) > _DROPOUT
            hidden = hidden * kept / (1 - _DROPOUT)
        return torch.baddbmm(weights[3], hidden, weights[2])

    def losses(logits: Tensor, truth: Tensor) -> Tensor:
        return -logits.transpose(1, 2).log_softmax(1)[:, truth, torch.arange(len(truth))].mean(1)

    weights = [w.requires_grad_() for w in layer(size, _WIDTH) + layer(_WIDTH, speakers)]
    optimizer = torch.optim.Adam(weights, rate, fused=True)
    (held, held_truth), (tried, _) = examples(validation), examples(tests)
    answers = torch.zeros(tried.shape[:2], dtype=torch.long)
    lowest, improved = torch.full((groups,), torch.inf), 0
    for epoch in range(epochs):
        x, truth = examples(draw())
        for batch in torch.split(torch.randperm(len(truth), generator=generator), _BATCH_SIZE):
            optimizer.zero_grad()
            torch.autograd.backward(losses(forward(x[:, batch], dropout=True), truth[batch]).sum())
            optimizer.step()
        with torch.no_grad():
            found = losses(forward(held), held_truth)
            if (better := found < lowest).any():
                answers[better] = forward(tried).argmax(2)[better]
                lowest, improved = torch.minimum(found, lowest), epoch
        if epoch - improved > _PATIENCE_SHARE * epochs:
            break
    return answers.numpy().reshape(tests.shape[:3])
