"""Random crops of encoder states, with what one voice should say for them."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage

from recipes.mapper.align import SILENT, Target
from recipes.mapper.features import STEP, Shard
from voxveil.dsp import Floats

_CROPS, _FRAMES = 24, 100
_MARGIN = 8  # 10 ms frames on either side of a word that count as speech too.
_UNKNOWN = -1


@dataclass(frozen=True)
class Source:
    """A shard, the targets of the sentences in it, and how often to draw from it."""

    shard: Shard
    targets: list[Target | None]
    weight: float


class Batches:
    def __init__(self, sources: list[Source], silence: Floats) -> None:
        tables, self._rows, starts, size = [silence[None].astype(np.float16)], [], {}, 1
        for source in sources:
            for target in source.targets:
                if target is not None and id(target) not in starts:
                    starts[id(target)] = size
                    tables.append(target.prior)
                    size += len(target.prior)
            self._rows.append(_rows(source, starts))
        self._table = torch.from_numpy(np.concatenate(tables))
        self._states = [source.shard.states for source in sources]
        weights = np.array([source.weight for source in sources])
        self._shares = weights / weights.sum()
        self.scales = self._table[:, self._table.shape[1] // 2 :].float().mean(0).exp()

    def draw(self, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Return states, their prior, and whether each frame is speech."""
        states, rows = [], []
        while len(states) < _CROPS:
            source = rng.choice(len(self._shares), p=self._shares)
            start = rng.integers(len(self._states[source]) - _FRAMES)
            crop = self._rows[source][2 * start : 2 * (start + _FRAMES)]
            if crop.min() != _UNKNOWN:
                states.append(self._states[source][start : start + _FRAMES])
                rows.append(crop)
        rows = np.stack(rows)
        speech = ndimage.maximum_filter1d(rows > 0, 2 * _MARGIN + 1)[:, ::2]
        return (
            torch.from_numpy(np.stack(states)).to(torch.bfloat16).mul_(STEP),
            self._table[torch.from_numpy(rows)].float(),
            torch.from_numpy(speech).float(),
        )


def _rows(source: Source, starts: dict[int, int]) -> np.ndarray:
    """Give each 10 ms of the shard its row in the table. Row 0 is silence."""
    pieces = []
    for clip, frames in zip(source.shard.clips, 2 * np.diff(source.shard.edges), strict=True):
        if clip.sentence is None:
            pieces.append(np.zeros(frames, int))
        elif (target := source.targets[clip.sentence]) is None:
            pieces.append(np.full(frames, _UNKNOWN))
        else:
            then = np.rint(100 * clip.start + clip.speed * np.arange(frames)).astype(int)
            padded = np.pad(target.path, 1, constant_values=SILENT)
            path = padded[(then + 1).clip(0, len(padded) - 1)]
            pieces.append(np.where(path == SILENT, 0, path + starts[id(target)]))
    return np.concatenate(pieces)
