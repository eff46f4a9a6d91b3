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

from recipes.acoustic.material import Material
from recipes.acoustic.network import Acoustic
from recipes.optimize import optimize
from voxveil.dsp.bands import BANDS
from voxveil.learn.bottleneck import divergence
from voxveil.methods.acoustic import CONTENT

STEPS = 4000


def losses(model: Acoustic, material: Material, rng: np.random.Generator) -> list[Tensor]:
    """Return 10 x L1 and 0.01 x KL as in Chou et al. 2019, and the speaker loss."""
    batch = material.draw(rng)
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
        0.01 * divergence(mean, log_variance) / CONTENT,
        0.05 * functional.cross_entropy(16 * cosines, batch["speakers"]),
    ]


def main(data: Path, work: Path, out: Path) -> None:
    torch.manual_seed(0)
    material = Material(data, work)
    model = Acoustic(len(material.own))
    optimize(model, partial(losses, model, material), STEPS, work / "acoustic.pt")
    kept = {k: v for k, v in model.state_dict().items() if k != "centres" and ".sigma." not in k}
    save_file({name: tensor.half().numpy() for name, tensor in kept.items()}, out, {"format": "1"})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
