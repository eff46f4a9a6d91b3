"""The features of the perceptual loss, from Whisper base, which evaluates none of our results."""

import numpy as np
import torch
from safetensors.torch import load_file
from sklearn.cluster import MiniBatchKMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from torch import Tensor
from torch.nn import functional

from voxveil.dsp import Floats
from voxveil.pretrained.hub import Pin, fetch

_WEIGHTS = Pin(
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "model.safetensors",
    290_403_936,
    "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
)
_TAPS, _HEADS = (3, 5), 8
_CLASSES, DIRECTIONS = 400, 128
SAMPLE = 8  # One sentence in so many serves to find the directions.


class PerceptualEncoder:
    def __init__(self) -> None:
        self._weights = {
            name.removeprefix("model.encoder."): weight.bfloat16()
            for name, weight in load_file(fetch(_WEIGHTS)).items()
            if name.startswith("model.encoder.")
        }

    def states(self, mel: Tensor) -> Tensor:
        """Turn (crops, 10 ms frames, 80) into the tapped layers' states, side by side."""
        x = mel.bfloat16().transpose(1, 2)
        for layer, stride in (("conv1", 1), ("conv2", 2)):
            x = functional.gelu(functional.conv1d(x, *self._of(layer), stride, 1))
        x = x.transpose(1, 2) + self._weights["embed_positions.weight"][: x.shape[2]]
        taps = []
        for index in range(max(_TAPS)):
            x = self._layer(x, f"layers.{index}")
            if index + 1 in _TAPS:
                taps.append(functional.layer_norm(x, x.shape[-1:]))
        return torch.cat(taps, -1).float()

    def extract(self, mel: Floats) -> Floats:
        with torch.inference_mode():
            return self.states(torch.from_numpy(mel))[0].numpy()

    def _layer(self, x: Tensor, layer: str) -> Tensor:
        def linear(y: Tensor, name: str) -> Tensor:
            return functional.linear(y, *self._of(f"{layer}.{name}"))

        def norm(y: Tensor, name: str) -> Tensor:
            return functional.layer_norm(y, y.shape[-1:], *self._of(f"{layer}.{name}_layer_norm"))

        y = norm(x, "self_attn")
        parts = (linear(y, f"self_attn.{part}_proj").unflatten(-1, (_HEADS, -1)) for part in "qkv")
        y = functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in parts))
        x = x + linear(y.transpose(1, 2).flatten(2), "self_attn.out_proj")
        return x + linear(functional.gelu(linear(norm(x, "final"), "fc1")), "fc2")

    def _of(self, layer: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{layer}.weight"], self._weights.get(f"{layer}.bias")


def sound_classes(codes: list[Floats]) -> list[np.ndarray]:
    """Number each frame of aligned transcripts by its speech sound, whoever speaks."""
    means = MiniBatchKMeans(_CLASSES, batch_size=4096, random_state=0)
    means.fit(np.concatenate(codes[::SAMPLE], dtype=np.float32))
    return [means.predict(own.astype(np.float32)) for own in codes]


def directions(states: list[Floats], classes: list[np.ndarray]) -> Floats:
    """Return the matrix that keeps what tells speech sounds apart, and little of the voice."""
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.02)
    analysis.fit(np.concatenate(states), np.concatenate(classes))
    return analysis.scalings_[:, :DIRECTIONS].astype(np.float32)


def without_habits(
    heard: list[Floats], classes: list[np.ndarray], speakers: list[str]
) -> list[Floats]:
    """Take out how each speaker's sounds differ, on average, from everybody's."""
    labels, rows = np.concatenate(classes), np.concatenate(heard, dtype=np.float32)
    usual = np.zeros((_CLASSES, DIRECTIONS), np.float32)
    np.add.at(usual, labels, rows)
    usual /= np.bincount(labels, minlength=_CLASSES).clip(min=1)[:, None]
    centred = usual - rows.mean(0)
    inputs = np.column_stack([centred / centred.std(), np.full(_CLASSES, 10, np.float32)])
    lengths = [len(own) for own in heard]
    row_speakers = np.repeat(speakers, lengths)
    for speaker in set(speakers):
        own = row_speakers == speaker
        x = inputs[labels[own]]
        ridge = x.T @ x + 1000 * np.eye(x.shape[1], dtype=np.float32)
        rows[own] -= x @ np.linalg.solve(ridge, x.T @ (rows[own] - usual[labels[own]]))
    return np.split(rows.astype(np.float16), np.cumsum(lengths)[:-1])
