"""The mapper's loss."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from recipes.mapper.batches import Source, batch, crops
from recipes.mapper.network import Mapper
from recipes.training import train_with_muon

_CROPS = 32


def train(model: Mapper, sources: list[Source], steps: int, checkpoint: Path) -> None:
    """Train, going on from the checkpoint if there is one."""

    def losses(rng: np.random.Generator) -> list[torch.Tensor]:
        return errors(model, *batch(crops(sources, _CROPS, rng)))[1]

    train_with_muon(model, losses, steps, checkpoint)


def errors(
    model: Mapper, states: torch.Tensor, codes: torch.Tensor, speech: torch.Tensor
) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """Return the codes that the model hears, their error, and that of its gate."""
    with torch.autocast("cpu"):
        heard, logits = model(states)
    known = ~codes[..., 0].isnan()
    # Distances, not their squares: when unsure, the nearest sound is clearer than a blend.
    squares = (heard.float() - codes.nan_to_num()).square().sum(-1)
    error = ((squares + 0.25).sqrt() * known).sum() / known.sum()
    gate = functional.binary_cross_entropy_with_logits(logits.float(), speech)
    return heard.float(), [error, 0.5 * gate]
