"""The base voices as Whisper's input, and a small imitation to carry gradients back."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from recipes.mapper.batches import Source, batch, crops
from recipes.mapper.features import cached
from recipes.mapper.network import Mapper
from recipes.training import train_with_muon
from voxveil.dsp import Floats
from voxveil.dsp.mel import mel_power
from voxveil.dsp.signal import fit, resample, rms
from voxveil.learn.stack import Stack
from voxveil.methods.neural import speaker
from voxveil.methods.neural.mapper import CODE
from voxveil.pretrained import piper
from voxveil.pretrained.runtime import Flexible

_BANDS = 80
_EXAMPLES, _CROPS, _STEPS = 1280, 16, 1400


class Voices:
    def __init__(self, spaces: Floats, silence: Floats, example: Floats) -> None:
        self._speakers, self._pool = [], ThreadPoolExecutor(2)
        for index, (base, space) in enumerate(zip(piper.VOICES, spaces, strict=True)):
            graph = speaker.build(base, space, example[:, index]).SerializeToString()
            self._speakers.append(
                speaker.Speaker(Flexible(graph), space, silence[index], example[:, index])
            )
        self._gains = [
            0.05 / rms(voice.say(example[:, index], np.random.default_rng(0)))
            for index, voice in enumerate(self._speakers)
        ]

    def mel(self, codes: Tensor, voices: Tensor, rng: Generator) -> Tensor:
        """Turn (crops, 10 ms frames, CODE) into Whisper's input, at a fixed level."""
        work = codes.detach().numpy(), voices.tolist(), rng.spawn(len(codes))
        return torch.from_numpy(np.stack(list(self._pool.map(self._mel, *work))))

    def _mel(self, codes: Floats, voice: int, rng: Generator) -> Floats:
        slowed = speaker.pace(speaker.sharpen(codes))
        audio = self._speakers[voice].say(slowed, rng, self._gains[voice])
        audio = fit(resample(audio, piper.RATE, 16_000), 160 * len(codes))
        power = mel_power(audio, rate=16_000, size=400, hop=160, bands=_BANDS)[:-1]
        return (np.log10(power + 1e-7) + 4) / 4


class Surrogate(Stack):
    def __init__(self) -> None:
        super().__init__(len(piper.VOICES) * (2 * CODE + 1), 4, 2 * _BANDS, 0)

    def forward(self, codes: Tensor, voices: Tensor) -> Tensor:
        pairs = functional.pad(codes.reshape(len(codes), -1, 1, 2 * CODE), (0, 1), value=3.0)
        placed = pairs * functional.one_hot(voices, len(piper.VOICES))[:, None, :, None]
        with torch.autocast("cpu"):
            return 0.4 * super().forward(placed.flatten(2)).float().reshape(len(codes), -1, _BANDS)


def pick(heard: Tensor, rng: Generator) -> tuple[Tensor, Tensor]:
    """Return one voice's codes for each crop, and its number."""
    voices = torch.from_numpy(rng.permutation(len(heard)) % heard.shape[2])
    return heard[torch.arange(len(heard)), :, voices], voices


def imitate(voices: Voices, model: Mapper, sources: list[Source], work: Path) -> Surrogate:
    """Learn the voices on the mapper's codes, shaken so that all directions are tried."""

    def examples(rng: Generator) -> tuple[Tensor, ...]:
        with torch.no_grad(), torch.autocast("cpu"):
            codes, chosen = pick(model(batch(crops(sources, _CROPS, rng))[0])[0].float(), rng)
        shake = torch.randn(len(codes), CODE, codes.shape[1] // 5) * torch.rand(len(codes), 1, 1)
        shake = functional.interpolate(shake, codes.shape[1], mode="linear").transpose(1, 2)
        codes = codes + 0.6 * codes.std() * shake
        return codes, chosen, voices.mel(codes, chosen, rng)

    def make() -> list[Tensor]:
        rngs = np.random.default_rng(0).spawn(_EXAMPLES // _CROPS)
        return [torch.cat(part) for part in zip(*map(examples, rngs), strict=True)]

    def losses(rng: Generator) -> list[Tensor]:
        rows = rng.integers(_EXAMPLES, size=_CROPS)
        return [(surrogate(codes[rows], chosen[rows]) - mel[rows]).abs().mean()]

    (codes, chosen, mel), surrogate = cached(work / "imitated", make), Surrogate()
    train_with_muon(surrogate, losses, _STEPS, work / "surrogate.pt", 3e-3)
    return surrogate
