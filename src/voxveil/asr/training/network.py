"""The split recogniser in PyTorch. `asr.model` runs the same in use."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from voxveil.asr.model import BLOCKS, LOG_VARIANCES, Bottleneck, Model
from voxveil.dsp import Floats
from voxveil.learn import bottleneck
from voxveil.learn.quantizer import Quantizer
from voxveil.learn.stack import WIDTH, Stack
from voxveil.pretrained import wav2vec2


@dataclass(frozen=True)
class Sent:
    """Vectors as (crops, frames, dimensions), padded after `lengths`, and their costs."""

    vectors: Tensor
    lengths: Tensor
    kept: Tensor
    letters: Tensor
    divergence: Tensor
    commitment: Tensor


class Network(nn.Module):
    """The trainable parts."""

    standard: Tensor

    def __init__(self, neck: Bottleneck, standard: Floats) -> None:
        super().__init__()
        self.settings = neck
        self.register_buffer("standard", torch.from_numpy(standard))
        self.narrower = Stack(wav2vec2.WIDTH, BLOCKS, WIDTH, 0)
        self.neck = bottleneck.Bottleneck(WIDTH, neck.dimensions, LOG_VARIANCES)
        self.letters = nn.Linear(WIDTH, len(wav2vec2.LETTERS))
        # Starting from a place for each letter, the rare ones get a code too.
        self.places = nn.Embedding(len(wav2vec2.LETTERS), neck.dimensions) if neck.untimed else None
        self.quantizer = Quantizer(neck.dimensions, neck.codes, neck.groups) if neck.codes else None
        if self.places:
            nn.init.zeros_(self.neck.mu.weight)
            nn.init.zeros_(self.neck.mu.bias)
            if self.quantizer:
                self.quantizer.fix(_unit(self.places.weight.detach()[wav2vec2.SPACE :]))
        self.expander = Stack(neck.dimensions, BLOCKS, neck.stretch * wav2vec2.WIDTH, 0)
        if neck.shortcut:
            self.inward = nn.Linear(wav2vec2.WIDTH, neck.dimensions, False).requires_grad_(False)
            self.outward = nn.Linear(neck.dimensions, wav2vec2.WIDTH, False).requires_grad_(False)

    @torch.no_grad()
    def lay_shortcut(self, states: Tensor) -> None:
        """Start as the principal components of some states, dealt evenly to the groups."""
        (centre, scale), neck = self.standard, self.settings
        variances, directions = torch.linalg.eigh((states - centre).T.cov())
        order = torch.arange(neck.dimensions).reshape(-1, neck.groups)
        order[1::2] = order[1::2].flip(1)
        chosen = -1 - order.T.flatten()
        size = variances[chosen].mean().sqrt()
        self.inward.weight.copy_(directions[:, chosen].T * scale / size)
        self.outward.weight.copy_(directions[:, chosen] / scale[:, None] * size)
        for weight in (*self.neck.mu.parameters(), *self.expander.leave.parameters()):
            weight.zero_()

    def narrow(self, inputs: Tensor) -> Sent:
        """Do the device's part on standardized states."""
        neck, hidden = self.settings, self.narrower(inputs)
        with torch.autocast(inputs.device.type, enabled=False):
            letters = self.letters(hidden.float())
            kept = torch.ones_like(letters[..., 0], dtype=torch.bool)
            if neck.untimed:
                kept = torch.from_numpy(wav2vec2.onsets(letters.argmax(2).cpu().numpy())).to(kept)
                kept[:, -1] |= ~kept.any(1)
            x, mean, log_variance = self.neck(hidden.float()[kept])
            divergence, commitment = bottleneck.divergence(mean, log_variance), x.new_zeros(())
            x = x if neck.variational else mean
            if neck.shortcut:
                x = x + self.inward(inputs[kept])
            if self.places:
                x = x + self.places(letters.argmax(2)[kept]).detach()
            x = x if neck.epsilon is None else bottleneck.laplace(x, neck.epsilon)
            x = _unit(x)
            if self.quantizer:
                x, commitment = self.quantizer(x)
            lengths = kept.sum(1)
            vectors = nn.utils.rnn.pad_sequence(list(x.split(lengths.tolist())), batch_first=True)
        return Sent(vectors, lengths, kept, letters, divergence, commitment)

    def expand(self, vectors: Tensor) -> Tensor:
        """Return standardized states."""
        states: Tensor = self.expander(vectors).reshape(len(vectors), -1, wav2vec2.WIDTH)
        return states + self.outward(vectors) if self.settings.shortcut else states

    def adopt(self, model: Model) -> None:
        """Take over the weights of a model with layers of the same sizes."""
        self.load_state_dict(
            {name: torch.tensor(w) for name, w in model.weights.items()}, strict=False
        )
        if self.quantizer and model.bottleneck.codes:
            self.quantizer.use += 1

    def export(self) -> Model:
        """Return the model, in half precision."""
        weights = {
            name: w.cpu().numpy().astype(np.float16) for name, w in self.state_dict().items()
        }
        weights.pop("quantizer.use", None)
        return Model(self.settings, weights)


class Frozen:
    """wav2vec2 after a layer. Gradients pass through it, and leave it as it is."""

    def __init__(self, layer: int, device: torch.device) -> None:
        self._layers = [f"encoder.layers.{index}." for index in range(layer, wav2vec2.LAYERS)]
        self._weights = {
            name: torch.from_numpy(weight).to(device)
            for name, weight in wav2vec2.weights().items()
            if name.startswith(("lm_head", *self._layers))
        }

    def __call__(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Return the letters' logits for padded states."""
        padding = torch.arange(x.shape[1], device=x.device) >= lengths[:, None, None, None]
        for layer in self._layers:
            queries, keys, values = (
                self._linear(x, f"{layer}attention.{part}_proj")
                .reshape(*x.shape[:2], wav2vec2.HEADS, -1)
                .transpose(1, 2)
                for part in "qkv"
            )
            scores = (queries @ keys.mT / keys.shape[3] ** 0.5).masked_fill(padding, -1e4)
            mixed = (scores.softmax(3) @ values).transpose(1, 2).flatten(2)
            x = self._norm(x + self._linear(mixed, f"{layer}attention.out_proj"), layer)
            y = functional.gelu(self._linear(x, f"{layer}feed_forward.intermediate_dense"))
            x = self._norm(
                x + self._linear(y, f"{layer}feed_forward.output_dense"), f"{layer}final_"
            )
        return self._linear(x, "lm_head").float()

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._parameters(name))

    def _norm(self, x: Tensor, prefix: str) -> Tensor:
        return functional.layer_norm(x, x.shape[2:], *self._parameters(f"{prefix}layer_norm"))

    def _parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _unit(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], eps=1e-12)
