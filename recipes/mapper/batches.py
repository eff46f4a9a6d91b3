"""Random crops of encoder states, with what each voice should say for them."""

import numpy as np
import torch
from scipy import ndimage

from recipes.mapper.align import Target
from recipes.mapper.features import STEP, Shard
from voxveil.dsp import Floats

FRAMES = 100
_MARGIN = 8  # 10 ms frames on either side of a word that count as speech too.


class Source:
    """A shard, and how often to draw from it. Codes are NaN where a voice has no target."""

    def __init__(
        self, shard: Shard, targets: dict[int, list[Target | None]], silence: Floats, weight: float
    ) -> None:
        self.states, self.weight, self.shard = shard.states, weight, shard
        self.codes = np.full((2 * len(shard.states), *silence.shape), np.nan, np.float16)
        speech = np.zeros(len(self.codes), bool)
        for clip, start, end in zip(
            shard.clips, 2 * shard.edges, 2 * shard.edges[1:], strict=False
        ):
            if clip.sentence is None:
                self.codes[start:end] = silence
                continue
            then = clip.frames(end - start, 100)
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


def crops(
    sources: list[Source], count: int, rng: np.random.Generator
) -> list[tuple[Source, slice]]:
    weights = np.array([source.weight for source in sources])
    chosen = rng.choice(sources, count, p=weights / weights.sum())
    starts = [rng.integers(len(source.states) - FRAMES) for source in chosen]
    return [(s, slice(start, start + FRAMES)) for s, start in zip(chosen, starts, strict=True)]


def batch(chosen: list[tuple[Source, slice]]) -> tuple[torch.Tensor, ...]:
    """Return states, their codes, and whether each frame is speech."""
    rows = [(s.states[at], s.codes[2 * at.start : 2 * at.stop], s.speech[at]) for s, at in chosen]
    states, codes, speech = (torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True))
    return states.to(torch.bfloat16).mul_(STEP), codes.float(), speech.float()
