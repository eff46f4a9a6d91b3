"""Piper voices (VITS, Kim et al. 2021): the flow and decoder, which turn a prior into speech."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from voxveil.dsp import Floats
from voxveil.pretrained.hub import Pin, fetch
from voxveil.pretrained.runtime import open_session

if TYPE_CHECKING:
    from onnx import ModelProto

    from voxveil.pretrained.graph import Graph

RATE = 22_050
HOP = 256
CHANNELS = 192

_SHA256 = {
    "ljspeech": "6f52a751e2349abe7a76735eb09dc1875298c77ea2342ffd2fef79ff81b87f22",
    "john": "789c6c875726e627ddee93d51d8727859abe9c091c3d141591f4b83c2072e988",
    "kristin": "5849957f929cbf720c258f8458692d6103fff2f0e3d3b19c8259474bb06a18d4",
    "norman": "b9739443232a80a59c7d18810dd856899bf16a7964725f5ab81ea49b1351cb71",
}
VOICES = {
    name: Pin(
        "rhasspy/piper-voices",
        "787e2bde51f316fdd6727dbe37b765f37c766413",
        f"en/en_US/{name}/medium/en_US-{name}-medium.onnx",
        63_531_379,
        sha256,
    )
    for name, sha256 in _SHA256.items()
}

_RANGE_SHARE = 0.65  # Rare peaks are cut off, which leaves finer steps for the rest.
_TILE, _MARGIN = 256, 7  # In frames of the first stage, of which the later ones reach 7.
_STRIDES = (8, 8, 4)
_DILATIONS = ((1, 2), (2, 6), (3, 12))


def say(phonemes: Sequence[int], *, slowness: float = 1) -> Floats:
    """Speak numbered phonemes with the whole of the first voice."""
    tokens = np.zeros((1, 2 * len(phonemes) - 1), np.int64)
    tokens[0, ::2] = list(phonemes)
    scales = np.array([0.5, slowness, 0], np.float32)
    feed = {"input": tokens, "input_lengths": np.array([tokens.size]), "scales": scales}
    speech: Floats = open_session(fetch(VOICES["ljspeech"])).run(None, feed)[0].ravel()
    return speech


def _decoder_weights(voice: str) -> dict[str, Floats]:
    """Read the flow's and the decoder's convolutions, named after their place in the model."""
    import onnx

    graph = onnx.load(fetch(VOICES[voice])).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    return {
        f"{node.name.rpartition('/')[0]}.{part}": onnx.numpy_helper.to_array(stored[name])
        for node in graph.node
        if node.op_type.startswith("Conv") and node.name.startswith(("/flow/", "/dec/"))
        for part, name in zip(("weight", "bias"), node.input[1:], strict=False)
    }


def build(voice: str, example: Floats) -> "ModelProto":
    """Return the graph from a sampled `prior`, (1, frames, 192), to `HOP` samples a frame.

    It works in 8 bits, on the range of values that the `example` of a prior brings about.
    """
    from voxveil.pretrained.graph import Graph

    weights = _decoder_weights(voice)
    _even_out(weights, _ranges(weights, example))
    graph, ranges = Graph(weights, quantize=True), _ranges(weights, example)

    def bounded(x: str, layer: str, weight: Floats, bias: Floats, **shape: list[int]) -> str:
        bounds = [
            (_RANGE_SHARE * low.min(), _RANGE_SHARE * high.max()) for low, high in ranges[layer]
        ]
        return graph.bounded_conv(x, weight, bias, bounds, **shape)

    def tile(flat: str) -> str:
        x = graph.op("Reshape", flat, [1, _TILE + 2 * _MARGIN, -1])
        rim = _MARGIN * HOP // _STRIDES[0]
        return graph.part(_add_end(graph, x, bounded), rim, -rim, axis=0)

    audio = graph.in_tiles(_add_start(graph, bounded), _TILE, _MARGIN, tile)
    length = graph.op("Mul", graph.op("Shape", "prior", start=1, end=2), HOP)
    return graph.model({"prior": 3}, {"audio": graph.op("Slice", audio, [0], length)})


def _ranges(weights: dict[str, Floats], example: Floats) -> dict[str, list[list[Floats]]]:
    """For what enters and what leaves each convolution, return each channel's least and most."""
    from voxveil.pretrained.graph import Graph

    graph, probes, layers = Graph(weights, quantize=False), dict[str, str](), []

    def probed(x: str, layer: str, weight: Floats, bias: Floats, **shape: list[int]) -> str:
        y = graph.swap(graph.op("Conv", graph.swap(x), weight, bias, **shape))
        for tensor, end in product((x, y), ("ReduceMin", "ReduceMax")):
            probes[f"probe_{len(probes)}"] = graph.op(end, tensor, axes=[0, 1], keepdims=0)
        layers.append(layer)
        return y

    _add_end(graph, _add_start(graph, probed), probed)
    session = open_session(graph.model({"prior": 3}, probes).SerializeToString())
    found = iter(session.run(None, {"prior": example[None]}))
    return {layer: [[next(found), next(found)] for _ in range(2)] for layer in layers}


def _even_out(weights: dict[str, Floats], ranges: dict[str, list[list[Floats]]]) -> None:
    """Give all channels of a stage a like range. The sound stays, and 8 bits then go further."""

    def rescale(layer: str, into: int, out: int, before: Floats, after: Floats) -> None:
        factors = np.expand_dims(before, (out, 2)) / np.expand_dims(after, (into, 2))
        weights[f"/dec/{layer}.weight"] = np.asarray(weights[f"/dec/{layer}.weight"] * factors)
        if f"/dec/{layer}.bias" in weights:
            weights[f"/dec/{layer}.bias"] = np.asarray(weights[f"/dec/{layer}.bias"] / after)

    sizes = ranges["ups.0"][0][1].clip(min=-ranges["ups.0"][0][0])
    rescale("conv_pre", 1, 0, np.ones(CHANNELS, np.float32), sizes)
    for stage in range(len(_STRIDES)):
        layers = [f"resblocks.{3 * stage + b}/convs.{i}" for b in range(3) for i in range(2)]
        peaks = np.abs([ranges[layer] for layer in layers]).max(2)
        before, sizes = sizes, np.sqrt(np.square(peaks).mean((0, 1)))
        rescale(f"ups.{stage}", 0, 1, before, sizes)
        for layer in layers:
            rescale(layer, 1, 0, sizes, sizes)
    rescale("conv_post", 1, 0, sizes, np.ones(1, np.float32))


def _add_coupling(graph: "Graph", x: str, layer: str) -> str:
    kept, shifted = graph.halves(graph.op("Gather", x, np.arange(CHANNELS)[::-1], axis=2), CHANNELS)
    hidden, skips = graph.dense_conv(kept, f"{layer}/pre"), []
    for index in range(4):
        gated = graph.dense_conv(hidden, f"{layer}/enc/in_layers.{index}")
        value, gate = graph.halves(gated, 2 * CHANNELS)
        gated = graph.op("Mul", graph.op("Tanh", value), graph.op("Sigmoid", gate))
        skip = graph.dense_conv(gated, f"{layer}/enc/res_skip_layers.{index}")
        if index < 3:
            residual, skip = graph.halves(skip, 2 * CHANNELS)
            hidden = graph.op("Add", hidden, residual)
        skips.append(skip)
    shift = graph.dense_conv(graph.op("Sum", *skips), f"{layer}/post")
    return graph.op("Concat", kept, graph.op("Sub", shifted, shift), axis=2)


def _add_start(graph: "Graph", conv: Callable[..., str]) -> str:
    """Add the flow, and the first stage of HiFi-GAN."""
    x = "prior"
    for index in (6, 4, 2, 0):
        x = _add_coupling(graph, x, f"/flow/flows.{index}")
    return _add_stage(graph, graph.dense_conv(x, "/dec/conv_pre"), 0, conv)


def _add_end(graph: "Graph", x: str, conv: Callable[..., str]) -> str:
    for stage in range(1, len(_STRIDES)):
        x = _add_stage(graph, x, stage, conv)
    # The last convolution has one output: apply each tap to all frames, then add them up shifted.
    (last,) = graph.weights["/dec/conv_post.weight"] / len(_DILATIONS)
    parts, size = graph.op("MatMul", graph.op("LeakyRelu", x, alpha=0.01), last), last.shape[1]
    shifts = np.eye(size, dtype=np.float32)[None]
    audio = graph.op("Conv", graph.swap(parts), shifts, pads=[size // 2] * 2)
    return graph.op("Reshape", graph.op("Tanh", audio), [-1])


def _add_stage(graph: "Graph", x: str, stage: int, conv: Callable[..., str]) -> str:
    """Return the sum of the stage's branches. The next weights make it their mean."""

    def parameters(layer: str) -> list[Floats]:
        return [graph.weights[f"/dec/{layer}.{part}"] for part in ("weight", "bias")]

    def change(x: str, layer: str, dilation: int) -> str:
        weight, bias = parameters(layer)
        pads = [dilation * (weight.shape[2] // 2)] * 2
        return conv(x, layer, weight, bias, pads=pads, dilations=[dilation])

    rectify, stride = partial(graph.op, "LeakyRelu", alpha=0.1), _STRIDES[stage]
    # A transposed convolution, as a plain one that gives `stride` frames side by side.
    weight, bias = parameters(f"ups.{stage}")
    taps = weight.reshape(len(weight), len(bias), 2, stride)[:, :, ::-1].transpose(3, 1, 0, 2)
    taps = taps.reshape(-1, len(weight), 2) / np.float32(len(_DILATIONS) if stage else 1)
    x = conv(rectify(x), f"ups.{stage}", taps, np.tile(bias, stride), pads=[1, 1])
    x = graph.part(graph.op("Reshape", x, [1, -1, len(bias)]), stride // 2, -stride // 2, axis=1)
    rectified, branches = rectify(x), []
    for branch, (first, second) in enumerate(_DILATIONS):
        block = f"resblocks.{3 * stage + branch}/convs"
        y = graph.op("Add", change(rectified, f"{block}.0", first), x)
        branches.append(graph.op("Add", change(rectify(y), f"{block}.1", second), y))
    return reduce(partial(graph.op, "Add"), branches)
