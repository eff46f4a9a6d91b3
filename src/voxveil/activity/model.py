"""A trained model: the sensor's encoder, the hub's classifier, and the file that holds both."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from voxveil.activity import voice
from voxveil.activity.features import BANDS, FRAME_RATE
from voxveil.activity.layers import Weights, convolve, dense
from voxveil.dsp import Floats
from voxveil.errors import ModelError, UsageError
from voxveil.storage import StrPath, atomic

Codes = NDArray[np.int8]
"""Sampled and quantized vectors: all that may leave a sensor."""

POOL = 5
LOG_VARIANCES = (-12.0, 6.0)
WINDOWS = (5, 10)
"""The seconds that a vector may cover."""

_FORMAT, _VERSION = "voxveil-activity", 1
_LARGEST = 20_000_000  # Bytes.


@dataclass(frozen=True, eq=False)
class Model:
    """`weights` has the layers, and may have a voice detector with a place for each label."""

    labels: tuple[str, ...]
    seconds: int
    weights: Weights

    @classmethod
    def load(cls, path: StrPath | None) -> Self:
        """Read a model file."""
        if path is None or not os.path.exists(path):
            raise UsageError(
                f"{f'{path}: no such model' if path else 'no --model was given'}; make one from "
                "your recordings with: voxveil activity train FOLDER --out MODEL"
            )
        try:
            if not Path(path).is_file() or Path(path).stat().st_size > _LARGEST:
                raise ValueError
            with safe_open(path, "numpy") as file:
                notes = json.loads(file.metadata()[_FORMAT])
                if notes["version"] > _VERSION:
                    raise ModelError(f"{path}: is from a newer voxveil; upgrade to use it")
                weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            model = cls(tuple(notes["labels"]), notes["seconds"], weights)
            if model.identity.hex() != notes["identity"] or model.seconds not in WINDOWS:
                raise ValueError
            silence = np.zeros((1, model.seconds * FRAME_RATE + 1, BANDS), np.float32)
            model.probabilities(model.encode(silence)).reshape(len(model.labels))
        except OSError as error:
            raise ModelError(f"{path}: cannot be read ({error.strerror or error})") from error
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: is damaged, or is not an activity model") from error
        return model

    def save(self, path: Path, *, replace: bool) -> None:
        """Write the model file."""
        notes = {"version": _VERSION, "labels": self.labels, "seconds": self.seconds}
        notes["identity"] = self.identity.hex()
        with atomic(path, replace=replace) as temporary:
            temporary.write_bytes(save(self.weights, {_FORMAT: json.dumps(notes)}))

    @cached_property
    def identity(self) -> bytes:
        """Eight bytes that change with anything in the model."""
        whole = hashlib.sha256(json.dumps([self.labels, self.seconds]).encode())
        for name in sorted(self.weights):
            whole.update(name.encode() + self.weights[name].astype("<f4").tobytes())
        return whole.digest()[:8]

    @property
    def dimensions(self) -> int:
        """The numbers in a vector."""
        return len(self.weights["hidden.weight"])

    def encode(self, logs: Floats) -> Codes:
        """Turn (windows, frames, bands) into vectors, with noise from the operating system."""
        mean, deviation = self.describe(logs)
        return self.quantize(mean + deviation * _secret_noise(mean.shape))

    def describe(self, logs: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the deviation of each window's vector. These must stay private.

        A window with a voice in it gets those of its label's place, and nothing of its own.
        """
        weights = self.weights
        x = convolve((logs - weights["centre"]) / weights["scale"], weights, "first")
        x = x[:, : x.shape[1] // POOL * POOL].reshape(len(x), -1, POOL, x.shape[2]).max(2)
        x = convolve(x, weights, "second")
        # The paper's network takes only the maxima.
        pooled = np.concatenate([x.max(1), x.mean(1)], 1)[:, : len(weights["mu.weight"])]
        mean = dense(pooled, weights, "mu")
        if "sigma.weight" not in weights:
            return mean, np.zeros_like(mean)
        deviation = np.exp(dense(pooled, weights, "sigma").clip(*LOG_VARIANCES) / 2)
        if "places.mean" in weights:
            heard, talk = voice.listen(logs, weights)
            allowed = ~talk[:, None] | (weights["places.voiced"] > 0)
            labels = np.where(allowed, self.logits(mean), -np.inf).argmax(1)[heard]
            mean[heard] = weights["places.mean"][labels]
            deviation[heard] = weights["places.deviation"][labels]
        return mean, deviation

    def quantize(self, vectors: Floats) -> Codes:
        """Round sampled vectors to a byte a number."""
        return np.asarray(np.rint(vectors / self.weights["step"]).clip(-127, 127), np.int8)

    def logits(self, vectors: Floats) -> Floats:
        """Score each label for vectors that are not quantized."""
        return dense(np.maximum(dense(vectors, self.weights, "hidden"), 0), self.weights, "output")

    def probabilities(self, codes: Codes) -> Floats:
        """Return each label's probability, as (vectors, labels)."""
        logits = self.logits(codes * self.weights["step"])
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))


def _secret_noise(shape: tuple[int, ...]) -> Floats:
    """Draw unit Gaussians by Box and Muller's transform, with no generator that can be guessed."""
    words = np.frombuffer(os.urandom(8 * int(np.prod(shape))), np.uint32).reshape(2, *shape)
    radius, angle = (words + 0.5) / 2**32
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle), np.float32)
