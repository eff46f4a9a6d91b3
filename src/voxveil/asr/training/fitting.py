"""Train the networks on either side of the split."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from voxveil.asr.model import Model
from voxveil.asr.training.dataset import Batch, Dataset
from voxveil.asr.training.network import Frozen, Network, Sent
from voxveil.asr.training.settings import Settings
from voxveil.learn.loop import best_device, cosine_adamw, half_precision, optimize
from voxveil.learn.reversal import Classifier, Panel, Siamese
from voxveil.pretrained import wav2vec2

_WARM_RATE, _RATE = 3e-3, 1e-3
_SHORTCUT_RATE_SCALE = 0.3  # A shortcut is nearly right from the start.
_COMMITMENT_WEIGHT = 0.1
_TEMPERATURE = 2


def fit(
    dataset: Dataset,
    settings: Settings,
    folder: Path,
    progress: Callable[[float], None],
    start: Model | None = None,
) -> Model:
    """Train from scratch or from `start`, going on from any checkpoints in the folder."""
    torch.manual_seed(0)
    trainee = _Trainee(dataset, settings, best_device(), start)
    scale = _SHORTCUT_RATE_SCALE if settings.bottleneck.shortcut else 1

    def loss(warm: bool, step: int) -> Tensor:
        done = step if warm else settings.warm_steps + step
        progress(done / (settings.warm_steps + settings.steps))
        return trainee.loss(warm, step)

    stages = (True, settings.warm_steps, _WARM_RATE), (False, settings.steps, _RATE)
    for warm, steps, rate in stages:
        if steps:
            adamw = cosine_adamw(trainee, scale * rate, steps)
            path = folder / ("warm.pt" if warm else "main.pt")
            optimize(trainee, partial(loss, warm), [adamw], steps, seed=int(warm), checkpoint=path)
    return trainee.network.export()


class _Trainee(nn.Module):
    def __init__(
        self, dataset: Dataset, settings: Settings, device: torch.device, start: Model | None
    ) -> None:
        super().__init__()
        neck = settings.bottleneck
        self._dataset, self._settings, self._device = dataset, settings, device
        sample = dataset.sample()
        standard = np.array([sample.mean(0), sample.std(0) + 1e-3], np.float16)
        self._standard = np.asarray(start.weights["standard"] if start else standard, np.float32)
        self.network, self._frozen = Network(neck, self._standard), Frozen(neck.layer, device)
        if neck.shortcut:
            self.network.lay_shortcut(torch.from_numpy(sample))
        if start:
            self.network.adopt(start)
        branches: list[nn.Module] = [
            Classifier(neck.dimensions, width, dataset.speakers) for width in settings.adversaries
        ]
        if settings.siamese:
            branches.append(Siamese(neck.dimensions, 128))
        self.panel = Panel(branches, alpha=settings.alpha, schedule=settings.schedule)
        self.to(device)

    def loss(self, warm: bool, step: int) -> Tensor:
        settings, neck = self._settings, self._settings.bottleneck
        rng = np.random.default_rng([warm, step])
        batch = self._dataset.draw(rng, self._standard, instance_norm=neck.instance_norm)
        with half_precision(self._device):
            sent = self.network.narrow(self._tensor(batch.inputs))
            total = _COMMITMENT_WEIGHT * sent.commitment
            if neck.untimed:
                total = total + self._distillation_loss(sent.letters, batch)
            if warm:
                return total + self._reconstruction_loss(sent, batch)
            centre, scale = self.network.standard
            lengths = neck.stretch * sent.lengths
            logits = self._frozen(self.network.expand(sent.vectors) * scale + centre, lengths)
            total = total + settings.beta * sent.divergence
            if neck.untimed:
                total = total + _ctc_loss(logits, batch.letters, lengths)
                total = total + _consistency_loss(logits, sent)
            else:
                total = total + self._distillation_loss(logits, batch)
            if settings.alpha:
                # A crop with few letters is repeated: padding would hide its speaker.
                places = torch.arange(sent.vectors.shape[1], device=self._device)
                full = sent.vectors.take_along_dim((places % sent.lengths[:, None])[..., None], 1)
                total = total + self.panel(full, self._tensor(batch.speakers), step, settings.steps)
        return total

    def _reconstruction_loss(self, sent: Sent, batch: Batch) -> Tensor:
        """Return the error in the states. An untimed letter is followed by the usual gap.

        Channels count by their own size: the many small ones would otherwise take all the bits.
        """
        states, scale = self._tensor(batch.states), self.network.standard[1]
        sizes = scale / scale.square().mean().sqrt()
        if not self._settings.bottleneck.untimed:
            return functional.mse_loss(self.network.expand(sent.vectors) * sizes, states * sizes)
        pairs = _pairs(self.network.expand(sent.vectors.detach()), sent)
        gaps = states[self._tensor(batch.letters == 0)]
        gap = gaps.sum(0).expand(len(pairs), -1) / max(len(gaps), 1)
        return functional.mse_loss(pairs * sizes, torch.stack([states[sent.kept], gap], 1) * sizes)

    def _distillation_loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """Return the loss on the letters, and the divergence from wav2vec2's own probabilities."""
        ours, theirs = (
            (side.flatten(0, 1) / _TEMPERATURE).log_softmax(1)
            for side in (logits, self._tensor(batch.logits))
        )
        divergence = functional.kl_div(ours, theirs, reduction="batchmean", log_target=True)
        lengths = torch.full((len(logits),), logits.shape[1])
        return _ctc_loss(logits, batch.letters, lengths) + _TEMPERATURE**2 * divergence

    def _tensor(self, array: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(array).to(self._device)


def _pairs(frames: Tensor, sent: Sent) -> Tensor:
    """Return the two frames of each untimed letter, as (letters, 2, ...)."""
    used = torch.arange(sent.vectors.shape[1], device=frames.device) < sent.lengths[:, None]
    return frames.reshape(*used.shape, 2, -1)[used]


def _consistency_loss(logits: Tensor, sent: Sent) -> Tensor:
    """Return the loss of changing the device's letters, which a small corpus seldom justifies."""
    letters = sent.letters.argmax(2)[sent.kept]
    return functional.cross_entropy(_pairs(logits, sent).mT, torch.stack([letters, 0 * letters], 1))


def _ctc_loss(logits: Tensor, letters: NDArray[np.int64], lengths: Tensor) -> Tensor:
    """Return the CTC loss of a letter."""
    kept = wav2vec2.onsets(letters)
    total = functional.ctc_loss(
        logits.log_softmax(2).transpose(0, 1).cpu(),  # Not every GPU has this loss.
        torch.from_numpy(letters[kept]),
        lengths.cpu(),
        torch.from_numpy(kept.sum(1)),
        reduction="sum",
        zero_infinity=True,
    )
    return total.to(logits.device) / max(int(kept.sum()), 1)
