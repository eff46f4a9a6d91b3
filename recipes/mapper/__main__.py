"""Usage: python -m recipes.mapper DATA WORK OUT.safetensors

Each stage is kept under WORK, so that a stopped run goes on where it was.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file

from recipes.mapper import align
from recipes.mapper.batches import Batches, Source
from recipes.mapper.features import cached
from recipes.mapper.material import Material
from recipes.mapper.network import Mapper
from recipes.mapper.train import train
from voxveil.pretrained.piper import VOICES

# For each round: training steps, and passes over the real speech with new degradations.
ROUNDS = [(2000, 1), (16000, 5)]
FIRST_STEPS = 800


def main(data: Path, work: Path, out: Path) -> None:
    torch.manual_seed(0)
    material = Material(data, work)
    model = Mapper(VOICES)
    silence, own = {}, {}
    for voice in VOICES:
        readings = material.readings(voice)
        silence[voice] = align.silence(readings)
        own[voice] = Source(material.spoken(voice), [align.known(r) for r in readings], 0.07)
    wordless, clean = Source(material.wordless(), [], 0.07), material.clean()

    def aligned(voice: str, spelled: list[str]) -> tuple:
        return tuple(zip(*align.found(model, voice, clean, spelled, silence[voice]), strict=True))

    def batches(real: dict[str, list[Source]]) -> dict[str, Batches]:
        return {v: Batches([own[v], *real.get(v, [])], silence[v]) for v in VOICES}

    # The voices' own readings, whose alignment is known, teach enough to align real speech.
    train(model, batches({}), FIRST_STEPS, work / "first.pt")
    for number, (steps, passes) in enumerate(ROUNDS):
        spelled = cached(work / f"pauses-{number}", lambda: aligned("ljspeech", material.spelled)[1])
        degraded = [material.degraded(f"degraded-{index}") for index in range(passes)]

        def sources(voice: str, number=number, spelled=spelled, degraded=degraded) -> list[Source]:
            targets = cached(work / f"targets-{number}-{voice}", partial(aligned, voice, spelled))[0]
            shares = [(clean, 0.2)] + [(shard, 0.66 / len(degraded)) for shard in degraded]
            return [wordless] + [Source(shard, targets, share) for shard, share in shares]

        with ThreadPoolExecutor(2) as pool:
            real = dict(zip(VOICES, pool.map(sources, VOICES), strict=True))
        train(model, batches(real), steps, work / f"round-{number}.pt")
        weights = {name: tensor.half() for name, tensor in model.state_dict().items()}
        save_file(weights | {"standard": torch.from_numpy(material.standard)}, out, {"format": "1"})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
