"""Piper voices (VITS, Kim et al. 2021): the flow and decoder, which turn a prior into speech."""

from collections.abc import Sequence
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


def build(voice: str) -> "ModelProto":
    """Return the graph from a sampled `prior`, (1, frames, 192), to `HOP` samples a frame."""
    from voxveil.pretrained.graph import Graph

    graph, x = Graph(_decoder_weights(voice), quantize=False), "prior"
    for index in (6, 4, 2, 0):
        x = _add_coupling(graph, x, f"/flow/flows.{index}")
    return graph.model({"prior": 3}, {"audio": _add_decoder(graph, x)})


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


def _add_decoder(graph: "Graph", latent: str) -> str:
    """HiFi-GAN on an image one pixel high, for which the runtime has much faster kernels."""

    def parameters(layer: str) -> list[Floats]:
        weight, bias = (graph.weights.get(f"/dec/{layer}.{part}") for part in ("weight", "bias"))
        return [np.expand_dims(np.asarray(weight), 2), *([] if bias is None else [bias])]

    def conv(x: str, layer: str, dilation: int = 1) -> str:
        weight, *bias = parameters(layer)
        pads = [0, dilation * (weight.shape[3] // 2)] * 2
        return graph.op("Conv", x, weight, *bias, pads=pads, dilations=[1, dilation])

    def rectify(x: str, channels: int, scale: float = 1, slope: float = 0.1) -> str:
        # Only behind a convolution does the runtime apply this without changing the layout.
        x = graph.op("Conv", x, np.full((channels, 1, 1, 1), scale, np.float32), group=channels)
        return graph.op("LeakyRelu", x, alpha=slope)

    x = conv(graph.op("Unsqueeze", graph.swap(latent), np.array([2])), "conv_pre")
    channels, mean = 256, 1.0
    for stage, stride in enumerate(_STRIDES):
        shape = {"strides": [1, stride], "pads": [0, stride // 2] * 2}
        x = graph.op(
            "ConvTranspose", rectify(x, channels, mean), *parameters(f"ups.{stage}"), **shape
        )
        channels, mean = channels // 2, 1 / len(_DILATIONS)
        rectified, branches = rectify(x, channels), []
        for branch, (first, second) in enumerate(_DILATIONS):
            block = f"resblocks.{3 * stage + branch}/convs"
            y = graph.op("Add", conv(rectified, f"{block}.0", first), x)
            branches.append(graph.op("Add", conv(rectify(y, channels), f"{block}.1", second), y))
        x = graph.op("Sum", *branches)
    audio = graph.op("Tanh", conv(rectify(x, channels, mean, 0.01), "conv_post"))
    return graph.op("Reshape", audio, np.array([-1]))
