"""Random crops of encoder states, with what each voice should say for them."""

import numpy as np
import torch
from scipy import ndimage

from recipes.mapper.align import Target
from recipes.mapper.features import STEP, Shard
from voxveil.dsp import Floats

_CROPS, _FRAMES = 32, 100
_MARGIN = 8  # 10 ms frames on either side of a word that count as speech too.


class Source:
    """A shard, and how often to draw from it. Codes are NaN where a voice has no target."""

    def __init__(
        self, shard: Shard, targets: dict[int, list[Target | None]], silence: Floats, weight: float
    ) -> None:
        self.states, self.weight = shard.states, weight
        self.codes = np.full((2 * len(shard.states), *silence.shape), np.nan, np.float16)
        speech = np.zeros(len(self.codes), bool)
        for clip, start, end in zip(
            shard.clips, 2 * shard.edges, 2 * shard.edges[1:], strict=False
        ):
            if clip.sentence is None:
                self.codes[start:end] = silence
                continue
            then = np.rint(100 * clip.start + clip.speed * np.arange(end - start)).astype(int)
            for voice, sentences in targets.items():
                if (target := sentences[clip.sentence]) is None:
                    speech[start:end] = True
                    continue
                inside = then.clip(0, len(target.codes) - 1)
                silent = target.silent[inside] | (inside != then)
                codes = np.where(silent[:, None], silence[voice], target.codes[inside])
                self.codes[start:end, voice] = codes
                speech[start:end] |= ~silent
        self.speech = ndimage.maximum_filter1d(speech, 2 * _MARGIN + 1)[::2]


def draw(sources: list[Source], rng: np.random.Generator) -> tuple[torch.Tensor, ...]:
    """Return states, their codes, and whether each frame is speech."""
    weights, crops = np.array([source.weight for source in sources]), []
    for source in rng.choice(sources, _CROPS, p=weights / weights.sum()):
        start = rng.integers(len(source.states) - _FRAMES)
        end = start + _FRAMES
        crops.append(
            (source.states[start:end], source.codes[2 * start : 2 * end], source.speech[start:end])
        )
    states, codes, speech = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
    return states.to(torch.bfloat16).mul_(STEP), codes.float(), speech.float()
