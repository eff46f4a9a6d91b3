"""wav2vec 2.0 (Baevski et al. 2020), whole or in parts. It reads English, letter by letter."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.pretrained.hub import Pin, fetch
from voxveil.pretrained.runtime import Flexible, built, open_session

if TYPE_CHECKING:
    from onnx import ModelProto

    from voxveil.pretrained.graph import Graph

WEIGHTS = Pin(
    "facebook/wav2vec2-base-960h",
    "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    "model.safetensors",
    377_607_901,
    "8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a",
)

LETTERS = ["", "", "", "", *" ETAONIHSRDLUMWCFGYPBVK'XJQZ"]
SPACE = LETTERS.index(" ")
RATE, HOP = 16_000, 320
LAYERS, WIDTH, HEADS = 12, 768, 12

_MIN_SAMPLES = 400
_STRIDES = (5, 2, 2, 2, 2, 2, 2)
_LAST_QUANTIZED_CONVOLUTION = 2  # Later ones gain too little from 8 bits.


class Wav2Vec2:
    """The whole model as the evaluation ASR, in floating point. Threads may share it."""

    def __init__(self) -> None:
        self._session = open_session(built("wav2vec2", _build_whole))

    def logits(self, audio: Floats) -> Floats:
        """Return a row of 32 letter scores for each 20 ms of speech at 16 kHz."""
        logits: Floats = self._session.run(None, {"audio": standardize(audio)})[0][0]
        return logits

    def transcribe(self, audio: Floats) -> str:
        """Return the words, in capitals."""
        return spell(self.logits(audio).argmax(1))


@once
def front(layers: int) -> Callable[[Floats], Floats]:
    """Open the model up to a layer, in 8 bits: from speech at 16 kHz to a row for each 20 ms."""
    graph = Flexible(built(f"wav2vec2-to-{layers}", lambda: _build_front(layers)))
    return lambda audio: graph.run(audio=standardize(audio))[0][0]


@once
def back(layers: int) -> Callable[[Floats], Floats]:
    """Open the layers that `front` leaves out, in 8 bits: from its rows to letter scores."""
    session = open_session(built(f"wav2vec2-from-{layers}", lambda: _build_back(layers)))
    return lambda states: session.run(None, {"states": states[None]})[0][0]


def standardize(audio: Floats) -> Floats:
    """Return the model's input, as (1, samples, 1)."""
    audio = fit(audio, max(len(audio), _MIN_SAMPLES))
    return np.asarray((audio - audio.mean()) / np.sqrt(audio.var() + 1e-7))[None, :, None]


def spell(best: Iterable[int]) -> str:
    """Read the best letter of each frame."""
    return " ".join("".join(LETTERS[letter] for letter, _ in groupby(best)).split())


def onsets(best: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark the frames at which a letter or a space begins, along the last axis."""
    return np.asarray((np.diff(best, prepend=0) != 0) & (best >= SPACE))


def weights() -> dict[str, Floats]:
    """Read the weights."""
    return {name.removeprefix("wav2vec2."): w for name, w in load_file(fetch(WEIGHTS)).items()}


def work(layers: int) -> float:
    """Count the multiplications in the model up to a layer, for each of 10 s of speech."""
    frames = RATE / np.cumprod(_STRIDES)
    convolutions = 512 * frames @ [10, *[3 * 512] * 4, *[2 * 512] * 2]
    layer = 12 * WIDTH + 2 * 10 * frames[-1]
    return float(convolutions + frames[-1] * WIDTH * (512 + 128 * WIDTH / 16 + layers * layer))


def _build_whole() -> "ModelProto":
    graph = _graph(quantize=False)
    x = _add_layers(graph, _add_start(graph, "audio"), range(LAYERS))
    return graph.model({"audio": 3}, {"logits": graph.linear(x, "lm_head")})


def _build_front(layers: int) -> "ModelProto":
    graph = _graph(quantize=True)
    x = _add_layers(graph, _add_start(graph, "audio"), range(layers))
    return graph.model({"audio": 3}, {"states": x})


def _build_back(layers: int) -> "ModelProto":
    graph = _graph(quantize=True)
    x = _add_layers(graph, "states", range(layers, LAYERS))
    graph.quantize = False
    return graph.model({"states": 3}, {"logits": graph.linear(x, "lm_head")})


def _graph(*, quantize: bool) -> "Graph":
    from voxveil.pretrained.graph import Graph

    return Graph(weights(), quantize=quantize)


def _add_start(graph: "Graph", audio: str) -> str:
    """Add all that comes before the first transformer layer."""
    from voxveil.pretrained.graph import taps_first

    x, quantize = _add_first(graph, audio), graph.quantize
    for index, stride in enumerate(_STRIDES[1:], start=1):
        weight = graph.weights[f"feature_extractor.conv_layers.{index}.conv.weight"]
        x = graph.windows(x, weight.shape[2], stride)
        graph.quantize = quantize and index <= _LAST_QUANTIZED_CONVOLUTION
        if graph.quantize:
            x = graph.op("Gelu", graph.affine_by_frame(x, taps_first(weight)))
        else:
            x = graph.op("Gelu", graph.affine(x, taps_first(weight), None))
    x = graph.norm(x, "feature_projection.layer_norm")
    x = graph.linear(x, "feature_projection.projection")
    graph.quantize = quantize

    layer = "encoder.pos_conv_embed.conv"
    direction, length, bias = (
        graph.weights[f"{layer}.{p}"] for p in ("weight_v", "weight_g", "bias")
    )
    weight = length * direction / np.sqrt(np.square(direction).sum((0, 1), keepdims=True))
    positions = graph.op("Conv", graph.swap(x), weight, bias, pads=[64, 63], group=16)
    positions = graph.op("Gelu", graph.swap(positions))
    return graph.norm(graph.op("Add", x, positions), "encoder.layer_norm")


def _add_first(graph: "Graph", audio: str) -> str:
    """Add the first convolution. Its normalization over time goes into its weights.

    The variance of its 512 outputs follows from the covariance of its 10 inputs.
    """
    layer = "feature_extractor.conv_layers.0"
    weight = graph.weights[f"{layer}.conv.weight"][:, 0].T
    gain, bias = (graph.weights[f"{layer}.layer_norm.{part}"] for part in ("weight", "bias"))
    x = graph.windows(audio, len(weight), _STRIDES[0])
    x = graph.op("Sub", x, graph.op("ReduceMean", x, axes=[1]))
    count = graph.op("Cast", graph.op("Shape", x, start=1, end=2), to=1)
    covariance = graph.op("Div", graph.op("MatMul", graph.swap(x), x), count)
    products = graph.op("Mul", graph.op("MatMul", covariance, weight), weight)
    variance = graph.op("Add", graph.op("ReduceSum", products, [1]), np.float32(1e-5))
    scaled = graph.op("Div", weight * gain, graph.op("Sqrt", variance))
    return graph.op("Gelu", graph.op("Add", graph.op("MatMul", x, scaled), bias))


def _add_layers(graph: "Graph", x: str, indices: range) -> str:
    for index in indices:
        x = graph.transformer(x, f"encoder.layers.{index}", HEADS)
    return x
