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

from voxveil.activity import voice
from voxveil.activity.features import BANDS, FRAME_RATE
from voxveil.activity.layers import Weights, convolve, dense
from voxveil.dsp import Floats
from voxveil.errors import UsageError
from voxveil.keys import secret_gaussians
from voxveil.storage import StrPath
from voxveil.tensors import Format

Codes = NDArray[np.int8]
"""Sampled and quantized vectors: all that may leave a sensor."""

POOL = 5
LOG_VARIANCES = (-12.0, 6.0)
WINDOWS = (5, 10)
"""The seconds that a vector may cover."""

_FORMAT = Format("voxveil-activity", 1, "an activity model")


@dataclass(frozen=True, eq=False)
class Model:
    """`weights` has the layers, and may have a voice detector with a place for each label."""

    labels: tuple[str, ...]
    seconds: int
    weights: Weights

    @classmethod
    def load(cls, path: StrPath | None) -> Self:
        """Read a model file.

        Args:
            path: A file from `train`.

        Raises:
            UsageError: There is no such file.
            ModelError: It cannot be read, is damaged, or is from a newer voxveil.

        Example:
            >>> voxveil.activity.Model.load("home.model").labels
        """
        if path is None or not os.path.exists(path):
            raise UsageError(
                f"{f'{path}: no such model' if path else 'no --model was given'}; make one from "
                "your recordings with: voxveil activity train FOLDER --out MODEL"
            )
        with _FORMAT.read(Path(path)) as (metadata, weights):
            model = cls(tuple(metadata["labels"]), metadata["seconds"], weights)
            if model.identity.hex() != metadata["identity"] or model.seconds not in WINDOWS:
                raise ValueError
            silence = np.zeros((1, model.seconds * FRAME_RATE + 1, BANDS), np.float32)
            model.probabilities(model.encode(silence)).reshape(len(model.labels))
        return model

    def save(self, path: Path, *, replace: bool) -> None:
        """Write the model file."""
        metadata = {"labels": self.labels, "seconds": self.seconds, "identity": self.identity.hex()}
        _FORMAT.write(path, metadata, self.weights, replace=replace)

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
        return self.quantize(mean + deviation * secret_gaussians(mean.shape))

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
        powers = np.exp(logits - logits.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True))
