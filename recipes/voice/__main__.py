"""Usage: python -m recipes.voice DATA WORK OUT.safetensors"""

import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn

from recipes.mapper.features import cached
from recipes.voice import dataset
from voxveil.activity import voice
from voxveil.activity.features import BANDS
from voxveil.learn.export import matrices
from voxveil.learn.loop import optimize

STEPS, BATCH, WIDTH = 7000, 32, 64


def main(data: Path, work: Path, out: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    speech = cached(work / "speech", lambda: dataset.speech(data, False, rng))
    scenes = dataset.Scenes(speech, cached(work / "sounds", lambda: dataset.sounds(6000, rng)), rng)
    blocks = [
        nn.Sequential(
            nn.Conv1d(WIDTH if index else BANDS, WIDTH, *shape), nn.BatchNorm1d(WIDTH), nn.ReLU()
        )
        for index, shape in enumerate(voice.LAYERS)
    ]
    network = nn.Sequential(*blocks, nn.Conv1d(WIDTH, 1, 1))

    def loss(step: int) -> torch.Tensor:
        drawn = [scenes.draw(index % 2 == 0, rng.uniform(-8, 30)) for index in range(BATCH)]
        logs, truth = map(np.stack, zip(*drawn, strict=True))
        logits = network(torch.from_numpy(voice.prepare(logs)).transpose(1, 2))[:, 0]
        error = nn.functional.binary_cross_entropy_with_logits(logits, torch.tensor(truth[:, ::4]))
        if step % 500 == 0:
            print(f"step {step}: {error.item():.3f}", flush=True)
        return error

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, STEPS, pct_start=0.05)
    optimize(network, loss, [schedule], STEPS)
    weights = matrices("voice.odds", network[-1])
    for index, (conv, norm, _) in enumerate(blocks):
        weights |= matrices(f"voice.{index}", conv, norm)
    save_file(weights, out, {"format": "1"})
    _report(dataset.Scenes(dataset.speech(data, True, rng), dataset.sounds(600, rng), rng), weights)


def _report(scenes: dataset.Scenes, weights: dict) -> None:
    """Print how often each threshold is passed, for speakers and sounds that were held out."""
    for decibels in (None, 20, 10, 0, -5):
        logs = np.stack([scenes.draw(decibels is not None, decibels)[0] for _ in range(500)])
        highest = voice.logits(logs, weights).max(1)
        print(decibels, {bar: float(np.mean(highest > bar)) for bar in (-2, -1, 0, 1, 2, 3)})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
