"""Usage: python -m recipes.mapper DATA WORK OUT.safetensors

Each stage is kept under WORK, so that a stopped run goes on where it was.
"""

import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from recipes.mapper.align import Aligner, Target
from recipes.mapper.batches import Source
from recipes.mapper.features import STEP, cached
from recipes.mapper.material import Material
from recipes.mapper.network import Mapper
from recipes.mapper.train import train
from voxveil.pretrained.piper import VOICES

FIRST_STEPS = 600
# For each round: training steps, and passes over the real speech with new degradations.
ROUNDS = [(1600, 1), (7200, 3)]


def main(data: Path, work: Path, out: Path) -> None:
    torch.manual_seed(0)
    material, model = Material(data, work), Mapper()
    aligners = [Aligner(voice, material.readings(voice)) for voice in VOICES]
    silence = np.stack([aligner.silence for aligner in aligners])
    synthetic = [
        Source(material.spoken(voice), {index: aligners[index].known}, silence, 0.03)
        for index, voice in enumerate(VOICES)
    ]
    synthetic.append(Source(material.wordless(), {}, silence, 0.06))
    # The voices' own readings, whose alignment is known, teach enough to align real speech.
    train(model, synthetic, FIRST_STEPS, work / "first.pt")
    for number, (steps, passes) in enumerate(ROUNDS):
        targets = cached(work / f"targets-{number}", partial(_align, model, material, aligners))
        real = [Source(material.clean(), targets, silence, 0.2)]
        for shard in (material.degraded(f"degraded-{index}") for index in range(passes)):
            real.append(Source(shard, targets, silence, 0.62 / passes))
        train(model, synthetic + real, steps, work / f"round-{number}.pt")
    weights = {name: tensor.half().numpy() for name, tensor in model.state_dict().items()}
    for voice, aligner in zip(VOICES, aligners, strict=True):
        space = aligner.space
        weights[f"spaces.{voice}"] = np.vstack([space.scale, space.centre, space.basis])
    save_file(weights | {"standard": material.standard}, out, {"format": "1"})


def _align(
    model: Mapper, material: Material, aligners: list[Aligner]
) -> dict[int, list[Target | None]]:
    """Find the pauses, write them as commas, and align the result to each voice."""
    shard, heard = material.clean(), []
    with torch.inference_mode():
        for start, end in pairwise(shard.edges):
            states = torch.from_numpy(shard.states[None, start:end] * np.float32(STEP))
            heard.append(model(states)[0][0].numpy())

    def align(voice: int, spelled: list[str]) -> list:
        return aligners[voice].align([codes[:, voice] for codes in heard], spelled)

    spelled = [sentence for _, sentence in align(0, material.spelled)]
    aligned = [align(voice, spelled) for voice in range(len(VOICES))]
    return {voice: [target for target, _ in found] for voice, found in enumerate(aligned)}


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
