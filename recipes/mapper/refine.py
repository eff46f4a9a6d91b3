"""Train the mapper on how its codes sound, once a base voice has said them."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from recipes.mapper.align import Target
from recipes.mapper.batches import Source, batch, crops
from recipes.mapper.features import Shard
from recipes.mapper.network import Mapper
from recipes.mapper.perceptual import DIRECTIONS, PerceptualEncoder
from recipes.mapper.surrogate import Surrogate, Voices, pick
from recipes.mapper.train import errors
from recipes.training import train_with_muon
from voxveil.dsp import Floats
from voxveil.dsp.signal import frames

_PERCEPTUAL_CROPS, _PLAIN_CROPS = 8, 6  # Crops in a step with the perceptual loss, and without.
_PERCEPTUAL_WEIGHT, _RATE = 12, 1e-3


class Sounded(Source):
    """A source that also has each frame's target for the perceptual loss."""

    def __init__(
        self, shard: Shard, targets: dict, silence: Floats, weight: float, sounds: dict[int, Floats]
    ) -> None:
        super().__init__(shard, targets, silence, weight)
        self.sounds = np.full((len(shard.states), DIRECTIONS), np.nan, np.float16)
        for clip, start, end in zip(shard.clips, shard.edges, shard.edges[1:], strict=False):
            if clip.sentence in sounds:
                rows = sounds[clip.sentence]
                self.sounds[start:end] = rows.take(clip.frames(end - start, 50), 0, mode="clip")
        self.sounds[~self.speech] = np.nan


def untranscribed(audio: Floats, width: int) -> Target:
    """Know only the pauses."""
    power = np.square(frames(audio, 320, 160)).mean(1)
    quiet = frames(power < power.mean() * 10**-2.8, 9, 1).all(1)
    return Target(np.full((len(quiet), width), np.nan, np.float16), quiet)


def refine(
    model: Mapper,
    voices: Voices,
    surrogate: Surrogate,
    directions: Floats,
    sources: tuple[list[Sounded], list[Source]],
    steps: int,
    checkpoint: Path,
) -> None:
    """The perceptual loss hears the real voices. Only its gradient goes through the surrogate."""
    encoder, matrix = PerceptualEncoder(), torch.from_numpy(directions)

    def losses(rng: np.random.Generator) -> list[Tensor]:
        chosen = crops(sources[0], _PERCEPTUAL_CROPS, rng)
        heard, found = errors(model, *batch(chosen + crops(sources[1], _PLAIN_CROPS, rng)))
        codes, numbers = pick(heard[:_PERCEPTUAL_CROPS], rng)
        mel = voices.mel(codes, numbers, rng).requires_grad_()
        wanted = torch.from_numpy(np.stack([source.sounds[at] for source, at in chosen]))
        distance = _distance(encoder.states(mel) @ matrix, wanted.float())
        free = codes.detach().requires_grad_()
        imitation = surrogate(free, numbers)
        (slope,) = torch.autograd.grad(
            imitation, free, torch.autograd.grad(distance, mel), retain_graph=True
        )
        pull = (codes * slope).sum()
        imitated = (imitation - mel.detach()).abs().mean()
        return [*found, _PERCEPTUAL_WEIGHT * (distance.detach() + pull - pull.detach()), imitated]

    train_with_muon(nn.ModuleList([model, surrogate]), losses, steps, checkpoint, _RATE)


def _distance(heard: Tensor, wanted: Tensor) -> Tensor:
    """What a whole crop has in common is the voice, and does not count."""
    known = ~wanted[..., :1].isnan()
    differences = (heard - wanted.nan_to_num()) * known
    differences = differences - differences.sum(1, True) / known.sum(1, True).clamp(min=1)
    return (differences.square().mean(-1, True).add(0.01).sqrt() * known).sum() / known.sum()
