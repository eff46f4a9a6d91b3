"""Usage: python -m recipes.acoustic DATA WORK OUT.safetensors

WORK may be that of recipes.mapper, whose encoder states are then used again.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor
from torch.nn import functional

from recipes.acoustic.dataset import Dataset
from recipes.acoustic.network import Acoustic
from recipes.training import train_with_muon
from voxveil.dsp.bands import BANDS
from voxveil.learn.bottleneck import divergence
from voxveil.methods.baselines.acoustic import CONTENT

# Steps, and the weight of the KL term. Under the first, that of Chou et al., the networks learn
# quickly but the content keeps the speaker.
STAGES = {"acoustic": (4000, 0.01), "acoustic-narrow": (1000, 0.8)}
IMITATION_STEPS = 1000


def losses(
    model: Acoustic, dataset: Dataset, beta: float, rng: np.random.Generator
) -> list[Tensor]:
    """Return 10 x L1 for the two methods, the KL term, and the speaker loss."""
    batch = dataset.draw(rng, halves=True)
    with torch.autocast("cpu"):
        both = zip(model.dsr(batch["warped"]), model.xvector(batch["states"]), strict=True)
        content, mean, log_variance = (torch.cat(parts).float() for parts in both)
        speaker = model.speaker(batch["other"])
        shapes = model.decoder(torch.cat([content, batch["prosody"]], 2), speaker).float()
    truth = batch["spectral"].reshape(-1, BANDS + 1)
    weights = (1.5 + truth[:, BANDS:] / 2).clamp(0.2, 1)  # Pauses count less.
    errors = ((shapes.reshape(-1, BANDS) - truth[:, :BANDS]).abs() * weights).chunk(2)
    cosines = speaker @ functional.normalize(model.centres).T
    return [
        *(5 * half.mean() for half in errors),
        beta * divergence(mean, log_variance) / CONTENT,
        0.05 * functional.cross_entropy(16 * cosines, batch["speakers"]),
    ]


def imitation(model: Acoustic, dataset: Dataset, rng: np.random.Generator) -> list[Tensor]:
    """Teach dsr the content that xvector finds. Normalization alone leaves most of the speaker."""
    batch = dataset.draw(rng, halves=False)
    with torch.autocast("cpu"):
        with torch.no_grad():
            wanted = model.xvector(batch["states"])[1]
        found = model.dsr(batch["warped"])[1]
    return [functional.mse_loss(found.float(), wanted.float())]


def main(data: Path, work: Path, out: Path) -> None:
    torch.manual_seed(0)
    dataset = Dataset(data, work)
    model = Acoustic(len(dataset.own))
    for name, (steps, beta) in STAGES.items():
        train_with_muon(model, partial(losses, model, dataset, beta), steps, work / f"{name}.pt")
    train_with_muon(
        model.dsr, partial(imitation, model, dataset), IMITATION_STEPS, work / "acoustic-dsr.pt"
    )
    kept = {k: v for k, v in model.state_dict().items() if k != "centres" and ".sigma." not in k}
    save_file({name: tensor.half().numpy() for name, tensor in kept.items()}, out, {"format": "1"})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
