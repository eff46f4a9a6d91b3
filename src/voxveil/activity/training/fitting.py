"""Train one model."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR, LRScheduler

from voxveil.activity.features import BANDS
from voxveil.activity.model import Model
from voxveil.activity.training.network import Network
from voxveil.activity.training.places import with_gate
from voxveil.activity.training.presets import Preset
from voxveil.activity.training.speech import Speech
from voxveil.activity.training.splits import Split
from voxveil.activity.training.store import Indices, Store
from voxveil.cache import digest
from voxveil.learn.adversary import Adversary
from voxveil.learn.bottleneck import divergence, scatter
from voxveil.learn.loop import best_device, cosine_adamw, optimize
from voxveil.metrics.utility import f1, tallies
from voxveil.parallel import Progress

_VALIDATIONS = 40  # The paper validates after every tenth of 400 epochs.
_SAMPLE_ROWS = 128  # Rows of each activity for statistics, and for validation.
_SPEECH_BATCH = 24


def fit(
    store: Store,
    split: Split,
    preset: Preset,
    *,
    seed: int,
    speech: Speech | None = None,
    spoken: Collection[str] | None = None,
    progress: Progress = lambda *_: None,
) -> tuple[Model, float]:
    """Return the model, and its validation F1 before the gate. No test row is read."""
    most = min(_SAMPLE_ROWS, 2048 // len(store.names))
    sample, held = (store.balanced(rows, most) for rows in (split.training, split.validation))
    logs = store.read(sample)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        network = Network(preset, len(store.names), logs)
        objective = _Objective(network, store, split.training, preset, speech, seed)
        steps = objective.steps

        def loss(step: int) -> Tensor:
            progress("training", step / steps)
            return objective.loss(step)

        @torch.no_grad()
        def validate(done: int) -> float | None:
            too_early = preset.modern and done <= 0.75 * steps  # The rate has yet to fall.
            if done < steps and (too_early or done % max(steps // _VALIDATIONS, 1)):
                return None
            network.eval()
            guess = network.logits(network(objective.tensor(store.read(held)))[0]).argmax(1)
            counts = tallies(store.labels[held], guess.cpu().numpy(), len(store.names))
            return float(np.nanmean(f1(counts)))

        name = digest(preset, seed, split.training.tobytes(), speech and speech.digest)
        path, schedulers = store.folder / f"{name}.checkpoint", [objective.scheduler()]
        found = optimize(
            objective, loss, schedulers, steps, validate=validate, seed=seed, checkpoint=path
        )
    model = Model(store.names, store.seconds, network.export())
    mean, deviation = model.describe(logs)
    step = (np.abs(mean) + 3 * deviation).max(0).clip(min=1e-3) / 100
    model = replace(model, weights=model.weights | {"step": step})
    return with_gate(model, logs, store.labels[sample], spoken) if preset.gate else model, found


class _Objective(nn.Module):
    """The batches and the loss. Each step's randomness depends on its number alone."""

    def __init__(
        self,
        network: Network,
        store: Store,
        rows: Indices,
        preset: Preset,
        speech: Speech | None,
        seed: int,
    ) -> None:
        super().__init__()
        self.network, self.store, self.preset, self.seed = network, store, preset, seed
        self.speech = speech if preset.gather or preset.adversary else None
        if self.speech:
            count = len(self.speech.sexes)
            self.adversary = Adversary(preset.dimensions, count, alpha=preset.adversary)
        self.by_label = [rows[store.labels[rows] == k] for k in np.unique(store.labels[rows])]
        self.rarest = min(map(len, self.by_label))
        # Augmentation keeps repeats useful, so one rare activity need not starve the others.
        self.rarest = max(self.rarest, 32) if preset.modern else self.rarest
        self.batches = math.ceil(self.rarest * len(self.by_label) / preset.batch)
        self.steps = int(min(preset.epochs * self.batches, preset.most_steps or math.inf))
        self.epoch = lru_cache(1)(self._epoch)
        self.to(best_device())

    def scheduler(self) -> LRScheduler:
        if self.preset.modern:
            return cosine_adamw(self, self.preset.rate, self.steps)
        adam = torch.optim.AdamW(self.parameters(), self.preset.rate, weight_decay=0, fused=True)
        return LambdaLR(adam, lambda step: 1)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.network.centre.device)

    def loss(self, step: int) -> Tensor:
        preset, rng = self.preset, np.random.default_rng([self.seed, 1, step])
        rows = self.epoch(step // self.batches)[step % self.batches]
        logs = self.store.read(rows)
        if self.speech:
            spoken = rng.integers(len(self.speech.logs), size=_SPEECH_BATCH)
            logs = np.concatenate([logs, self.speech.logs[spoken]])
        inputs = self.tensor(_augment(logs, rng) if preset.modern else logs)
        (z, voices), mean, log_variance = (
            part.tensor_split([len(rows)]) for part in self.network(inputs)
        )
        truth = self.tensor(self.store.labels[rows])
        loss = nn.functional.cross_entropy(self.network.logits(z), truth)
        if preset.beta:
            loss = loss + preset.beta * divergence(mean[0], log_variance[0])
        if self.speech and preset.gather:
            loss = loss + preset.gather * scatter(mean[1], log_variance[1])
        if self.speech and preset.adversary:
            speakers = self.tensor(self.speech.speakers[spoken])
            loss = loss + self.adversary(voices, speakers, step / self.steps)
        return loss

    def _epoch(self, number: int) -> list[Indices]:
        rng = np.random.default_rng([self.seed, 0, number])
        chosen = [np.resize(rng.permutation(own), self.rarest) for own in self.by_label]
        return np.array_split(rng.permutation(np.concatenate(chosen)), self.batches)


def _augment(logs: np.ndarray, rng: Generator) -> np.ndarray:
    """Cut a part out of each window, and give it another level and microphone."""
    count, frames, _ = logs.shape
    length = frames * 3 // 4
    starts = rng.integers(frames - length + 1, size=count)
    parts = np.stack([row[start : start + length] for row, start in zip(logs, starts, strict=True)])
    curves = np.cos(np.pi * np.arange(5)[:, None] * np.linspace(0, 1, BANDS))
    gains = rng.normal(0, [1.2, 0.6, 0.5, 0.4, 0.3], (count, 5)) @ curves
    return np.asarray(parts + gains[:, None].astype(np.float32))
