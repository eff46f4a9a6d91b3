"""The two small networks on either side of the split, the bottleneck between, and their file."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from voxveil.asr.encoding import Codes
from voxveil.asr.laplace import privatize
from voxveil.dsp import Floats
from voxveil.errors import UsageError
from voxveil.keys import secret_gaussians
from voxveil.pretrained import wav2vec2
from voxveil.pretrained.runtime import Session, built, open_session
from voxveil.storage import StrPath
from voxveil.tensors import Format

if TYPE_CHECKING:
    from onnx import ModelProto

SHIPPED = {name: Path(__file__).with_name(f"{name}.safetensors") for name in ("default", "light")}
BLOCKS = 2
LOG_VARIANCES = (-8.0, 4.0)
STEP = 1 / 32
"""Without a codebook, each number is rounded to a byte in these steps."""

_FORMAT = Format("voxveil-asr", 1, "a model from voxveil asr train")


@dataclass(frozen=True)
class Bottleneck:
    """Where wav2vec2 is split, and what happens there, in this order.

    `instance_norm` standardizes each channel over time. `untimed` keeps one frame of each letter
    that the device expects. A frame becomes `dimensions` numbers, which get Gaussian noise if
    `variational` and Laplace noise if there is an `epsilon`. With `codes`, each of `groups` parts
    of a frame is replaced by the nearest of that many vectors. With `shortcut`, the networks only
    correct the states' principal components, which an early split needs to keep the words.
    """

    layer: int
    dimensions: int
    instance_norm: bool = False
    untimed: bool = False
    variational: bool = False
    epsilon: float | None = None
    codes: int = 0
    groups: int = 1
    shortcut: bool = False

    def __post_init__(self) -> None:
        for name, low, high in (
            ("layer", 0, wav2vec2.LAYERS),
            ("dimensions", 2, 255),
            ("codes", 0, 256),
            ("groups", 1, self.dimensions),
        ):
            if type(value := getattr(self, name)) is not int or not low <= value <= high:
                raise UsageError(f"{name} must be a whole number from {low} to {high}, not {value}")
        if self.dimensions % self.groups:
            raise UsageError(f"{self.dimensions} dimensions cannot make {self.groups} equal groups")
        if self.shortcut and self.untimed:
            raise UsageError("a model with a shortcut, such as light, cannot be untimed")
        if self.epsilon is not None and not 1e-6 <= self.epsilon <= 1e6:
            raise UsageError(f"epsilon must be from 1e-6 to 1e6, not {self.epsilon}")

    @property
    def width(self) -> int:
        """The bytes in a frame."""
        return self.groups if self.codes else self.dimensions

    @property
    def stretch(self) -> int:
        """The server's frames for each that is sent. A letter needs a gap after it."""
        return 2 if self.untimed else 1


@dataclass(frozen=True, eq=False)
class Model:
    """All that was trained. Several threads may use one instance."""

    bottleneck: Bottleneck
    weights: dict[str, NDArray[Any]]

    @classmethod
    def open(cls, model: "StrPath | Model") -> "Model":
        """Return `default`, `light`, or the model in a file."""
        if isinstance(model, Model):
            return model
        if isinstance(model, str) and model in SHIPPED:
            return _shipped(model)
        if not Path(model).exists():
            raise UsageError(f"{model}: no such model; give default, light or a file")
        return cls.load(Path(model))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a model file."""
        with _FORMAT.read(path) as (metadata, weights):
            model = cls(Bottleneck(**metadata["bottleneck"]), weights)
            if model.identity != metadata["identity"]:
                raise ValueError
        return model

    def save(self, path: Path, *, replace: bool) -> None:
        """Write the model file."""
        metadata = {"bottleneck": asdict(self.bottleneck), "identity": self.identity}
        _FORMAT.write(path, metadata, self.weights, replace=replace)

    @cached_property
    def identity(self) -> str:
        """Sixteen digits that change with anything in the model."""
        used = {name: value for name, value in asdict(self.bottleneck).items() if value}
        whole = hashlib.sha256(json.dumps(used, sort_keys=True).encode())
        for name, weight in sorted(self.weights.items()):
            whole.update(f"{name} {weight.shape}".encode() + weight.tobytes())
        return whole.hexdigest()[:16]

    @property
    def device_share(self) -> float:
        """The device's share of all multiplications."""
        sizes = {name: weight.size for name, weight in self.weights.items()}
        remote = sum(n for name, n in sizes.items() if name.startswith(("expander", "outward")))
        frame_rate = wav2vec2.RATE / wav2vec2.HOP
        device, server = frame_rate * (sum(sizes.values()) - remote), frame_rate * remote
        before, whole = wav2vec2.work(self.bottleneck.layer), wav2vec2.work(wav2vec2.LAYERS)
        return float((before + device) / (whole + device + server))

    def narrow(self, states: Floats) -> Codes:
        """Turn wav2vec2's states into what may be sent. Noise comes from the operating system."""
        neck, outputs = self.bottleneck, self._narrowing.run(None, {"states": states[None]})
        vectors, log_variance, logits = (output[0] for output in outputs)
        if neck.variational:
            deviation = np.exp(log_variance.clip(*LOG_VARIANCES) / 2)
            vectors = vectors + deviation * secret_gaussians(vectors.shape)
        if neck.untimed:
            best = logits.argmax(1)
            vectors = (vectors + self.weights["places.weight"][best])[wav2vec2.onsets(best)]
        if neck.epsilon is not None:
            vectors = privatize(vectors, neck.epsilon)
        vectors = vectors / np.sqrt(np.square(vectors).mean(1, keepdims=True) + 1e-12)
        if not neck.codes:
            return np.asarray(np.rint(vectors / STEP).clip(-128, 127) + 128, np.uint8)
        book = self._codebook
        parts = vectors.reshape(len(vectors), neck.groups, book.shape[2])
        nearness = 2 * np.einsum("tgd,gkd->tgk", parts, book) - np.square(book).sum(2)
        return np.asarray(nearness.argmax(2), np.uint8)

    def reads(self, codes: Codes) -> bool:
        """Tell whether `narrow` could have made these codes."""
        neck = self.bottleneck
        return codes.shape[1] == neck.width and int(codes.max(initial=0)) < (neck.codes or 256)

    def vectors(self, codes: Codes) -> Floats:
        """Return what the codes stand for, as (frames, dimensions)."""
        neck = self.bottleneck
        if not neck.codes:
            return np.asarray((codes - np.float32(128)) * STEP)
        return self._codebook[np.arange(neck.groups), codes].reshape(len(codes), neck.dimensions)

    def expand(self, codes: Codes) -> Floats:
        """Return states from which the rest of wav2vec2 reads the words."""
        states: Floats = self._expanding.run(None, {"vectors": self.vectors(codes)[None]})[0][0]
        return states

    @cached_property
    def _codebook(self) -> Floats:
        return self.weights["quantizer.book"].astype(np.float32)

    @cached_property
    def _narrowing(self) -> Session:
        return self._open("narrower", self._build_narrower)

    @cached_property
    def _expanding(self) -> Session:
        return self._open("expander", self._build_expander)

    def _open(self, name: str, build: Callable[[], "ModelProto"]) -> Session:
        """Keep the graphs of our models, which saves loading ONNX. A user's leave no copy."""
        if any(self is _shipped(own) for own in SHIPPED):
            return open_session(built(f"{name}-{self.identity}", build, wav2vec2))
        return open_session(build().SerializeToString())

    def _build_narrower(self) -> "ModelProto":
        from voxveil.pretrained.graph import Graph

        graph = Graph(self.weights, quantize=False)
        centre, scale = self.weights["standard"].astype(np.float32)
        x = graph.op("Div", graph.op("Sub", "states", centre), scale)
        if self.bottleneck.instance_norm:
            x = graph.instance_norm(x, wav2vec2.WIDTH)
        hidden = graph.stack(x, "narrower", BLOCKS)
        outputs = {n: graph.linear(hidden, n) for n in ("neck.mu", "neck.sigma", "letters")}
        if self.bottleneck.shortcut:
            outputs["neck.mu"] = graph.op("Add", outputs["neck.mu"], graph.linear(x, "inward"))
        return graph.model({"states": 3}, outputs)

    def _build_expander(self) -> "ModelProto":
        from voxveil.pretrained.graph import Graph

        graph = Graph(self.weights, quantize=False)
        centre, scale = self.weights["standard"].astype(np.float32)
        x = graph.op("Reshape", graph.stack("vectors", "expander", BLOCKS), [1, -1, wav2vec2.WIDTH])
        if self.bottleneck.shortcut:
            x = graph.op("Add", x, graph.linear("vectors", "outward"))
        states = graph.op("Add", graph.op("Mul", x, scale), centre)
        return graph.model({"vectors": 3}, {"states": states})


@cache
def _shipped(name: str) -> Model:
    return Model.load(SHIPPED[name])
