"""Usage: python -m recipes.mapper DATA WORK OUT.safetensors

Each stage is kept under WORK, so that a stopped run goes on where it was.
"""

import sys
from copy import deepcopy
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file

from recipes.mapper import sounding
from recipes.mapper.align import Aligner, Target
from recipes.mapper.batches import Source
from recipes.mapper.confidence import train_quality_estimator
from recipes.mapper.dataset import Dataset
from recipes.mapper.features import STEP, cached
from recipes.mapper.network import Mapper
from recipes.mapper.refine import Sounded, refine, untranscribed
from recipes.mapper.surrogate import Voices, imitate
from recipes.mapper.train import train
from voxveil.dsp import Floats
from voxveil.methods.neural.mapper import CODE
from voxveil.pretrained.piper import VOICES

FIRST_STEPS = 600
# For each round: training steps, and passes over the real speech with new degradations.
ROUNDS = [(1600, 1), (7200, 3)]
# The perceptual loss wins words, and lets more of the speaker through the longer it is used. So it
# gets few steps, and only a share of what they change in the weights is kept.
REFINING_STEPS, KEPT_SHARE = 600, 0.6
_EXAMPLE_FRAMES = 400  # Frames.


def main(data: Path, work: Path, out: Path) -> None:
    torch.manual_seed(0)
    dataset, model = Dataset(data, work), Mapper()
    aligners = [Aligner(voice, dataset.renditions(voice)) for voice in VOICES]
    silence = np.stack([aligner.silence for aligner in aligners])
    synthetic = [
        Source(dataset.spoken(voice), {index: aligners[index].known}, silence, 0.03)
        for index, voice in enumerate(VOICES)
    ]
    synthetic.append(Source(dataset.wordless(), {}, silence, 0.06))
    # The voices' own renditions, whose alignment is known, teach enough to align real speech.
    train(model, synthetic, FIRST_STEPS, work / "first.pt")
    for number, (steps, passes) in enumerate(ROUNDS):
        targets = cached(work / f"targets-{number}", partial(_align, model, dataset, aligners))
        real = [Source(dataset.clean(), targets, silence, 0.2)]
        for shard in (dataset.degraded(f"degraded-{index}") for index in range(passes)):
            real.append(Source(shard, targets, silence, 0.62 / passes))
        train(model, synthetic + real, steps, work / f"round-{number}.pt")
    spaces = np.stack([np.vstack([a.space.scale, a.space.centre, a.space.basis]) for a in aligners])
    _refine(model, dataset, targets, spaces, silence)
    estimator = train_quality_estimator(model, dataset)
    weights = model.state_dict() | estimator.state_dict(prefix="doubt.")
    arrays = {name: tensor.half().numpy() for name, tensor in weights.items()}
    example = _heard(model, dataset.clean().states[:_EXAMPLE_FRAMES]).swapaxes(0, 1)
    for name, rows in (("space", spaces), ("silence", silence), ("example", example)):
        arrays |= {f"{name}.{voice}": own.copy() for voice, own in zip(VOICES, rows, strict=True)}
    save_file(arrays | {"standard": dataset.standard}, out, {"format": "2"})


def _heard(model: Mapper, states: np.ndarray) -> Floats:
    with torch.inference_mode():
        return model(torch.from_numpy(states[None] * np.float32(STEP)))[0][0].numpy()


def _refine(
    model: Mapper, dataset: Dataset, targets: dict, spaces: Floats, silence: Floats
) -> None:
    work, clean = dataset.work, dataset.clean()
    voices = Voices(spaces, silence, _heard(model, clean.states[:_EXAMPLE_FRAMES]))
    directions, english, foreign = cached(
        work / "sounding", partial(sounding.perceptual_targets, dataset, targets)
    )
    silences = [untranscribed(audio, CODE) for _, audio in dataset.foreign]
    pauses = dict.fromkeys(targets, silences)
    degraded = [dataset.degraded(f"degraded-{index}") for index in range(ROUNDS[-1][1])]
    abroad, wordless = (
        [dataset.abroad(f"abroad-{index}") for index in range(2)],
        dataset.wordless(),
    )
    home = [Sounded(clean, targets, silence, 0.17, english)]
    home += [Sounded(shard, targets, silence, 0.13, english) for shard in degraded]
    heard = home + [Sounded(shard, pauses, silence, 0.22, foreign) for shard in abroad]
    surrogate, before = imitate(voices, model, heard, work), deepcopy(model.state_dict())
    sources = heard, [*home, Source(wordless, {}, silence, 0.12)]
    refine(model, voices, surrogate, directions, sources, REFINING_STEPS, work / "refined.pt")
    model.load_state_dict({n: before[n].lerp(w, KEPT_SHARE) for n, w in model.state_dict().items()})


def _align(
    model: Mapper, dataset: Dataset, aligners: list[Aligner]
) -> dict[int, list[Target | None]]:
    """Find the pauses, write them as commas, and align the result to each voice."""
    shard = dataset.clean()
    heard = [_heard(model, shard.states[start:end]) for start, end in pairwise(shard.edges)]

    def align(voice: int, spelled: list[str]) -> list:
        return aligners[voice].align([codes[:, voice] for codes in heard], spelled)

    spelled = [sentence for _, sentence in align(0, dataset.spelled)]
    aligned = [align(voice, spelled) for voice in range(len(VOICES))]
    return {voice: [target for target, _ in found] for voice, found in enumerate(aligned)}


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
