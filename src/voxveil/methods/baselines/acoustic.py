"""The networks that dsr and xvector share. recipes/acoustic trains them together.

Each method has a content encoder of its own. The speaker encoder and the decoder are common.
"""

import zlib
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.bands import BANDS, to_bands, to_envelope
from voxveil.dsp.vocoder import Parameters
from voxveil.pretrained import whisper
from voxveil.pretrained.runtime import Session, built, open_session

if TYPE_CHECKING:
    from onnx import ModelProto

    from voxveil.pretrained.graph import Graph

WEIGHTS = Path(__file__).with_name("acoustic.safetensors")
TAP = 8
"""The layer of Whisper's encoder from which xvector takes the content."""
BLOCKS = {"dsr": 3, "xvector": 2, "speaker": 2, "decoder": 4}
WIDTH, CONTENT, EMBEDDING = 256, 48, 64
SCALE = 3
"""Shapes are divided by this."""

_CONTRAST = 1.1


def pairs(rows: Floats) -> Floats:
    """Join each two frames of 10 ms, as (frames of 20 ms, twice the columns)."""
    even = np.pad(rows, ((0, len(rows) % 2), (0, 0)), "edge")
    return even.reshape(len(even) // 2, -1)


def loudness(level: Floats) -> Floats:
    """Return the level relative to the loud frames, from -3 to about 0."""
    return np.asarray(((level - np.quantile(level, 0.95)) / 4).clip(min=-3), np.float32)


def spectral(parameters: Parameters) -> Floats:
    """Return what the speaker encoder and dsr's content encoder read."""
    shapes, level = to_bands(parameters.envelope)
    return pairs(np.column_stack([shapes / SCALE, loudness(level)]))


def prosody(hertz: Floats, level: Floats) -> Floats:
    """Return what the decoder is told besides content and speaker."""
    voiced = hertz > 0
    return pairs(
        np.column_stack([loudness(level), voiced, 2 * np.log(np.where(voiced, hertz, 160) / 160)])
    )


def embed(parameters: Parameters) -> Floats:
    """Return the speaker's embedding, of length 1."""
    return run("speaker", features=spectral(parameters)[None]).ravel()


def speak(parameters: Parameters, content: Floats, embedding: Floats) -> Parameters:
    """Replace the envelope's shape with the decoder's, for the pitch in `parameters`."""
    level = to_bands(parameters.envelope)[1]
    told = prosody(parameters.pitch, level)
    content = content[0].take(np.arange(len(told)), 0, mode="clip")
    inputs = np.column_stack([content, told])[None]
    shapes = SCALE * run("decoder", features=inputs, speaker=embedding[None, None])
    shapes = shapes.reshape(-1, BANDS)[: len(level)]
    # Where it is unsure, the decoder blurs the formants.
    blurred = np.pad(shapes, ((0, 0), (6, 6)), "edge")
    blurred = np.mean([blurred[:, start : start + BANDS] for start in range(0, 13, 2)], 0)
    return replace(
        parameters, envelope=to_envelope(blurred + _CONTRAST * (shapes - blurred), level)
    )


def run(network: str, **inputs: Floats) -> Floats:
    """Run one of the four networks on sequences of (1, frames, channels)."""
    return np.asarray(session(network).run(None, inputs)[0])


@once
def session(network: str) -> Session:
    """Build the network's graph unless that has been done, and open it."""
    name = f"{network}-{checksum(network)}"
    return open_session(built(name, partial(_build, network), whisper))


@cache
def checksum(network: str) -> str:
    """Name a network's weights."""
    with safe_open(WEIGHTS, "numpy") as file:
        names = sorted(name for name in file.keys() if name.startswith(f"{network}."))  # noqa: SIM118
        return f"{zlib.crc32(b''.join(file.get_tensor(name).tobytes() for name in names)):08x}"


def _build(network: str) -> "ModelProto":
    from voxveil.pretrained.graph import Graph

    graph, x, inputs = Graph(load_file(WEIGHTS), quantize=False), "features", {"features": 3}
    if network == "xvector":
        graph = Graph({**graph.weights, **whisper.encoder_weights(TAP)}, quantize=True)
        x = graph.instance_norm(whisper.add_encoder(graph, x, TAP)[TAP], 768)
        graph.quantize = False
    x = graph.linear(x, f"{network}.enter")
    for index in range(BLOCKS[network]):
        if network == "dsr":
            x = graph.instance_norm(x, WIDTH)
        elif network == "decoder":
            x, inputs["speaker"] = _adapt(graph, x, f"decoder.styles.{index}"), 3
        x = graph.block(x, f"{network}.blocks.{index}")
    x = graph.norm(x, f"{network}.norm")
    if network == "speaker":
        x = graph.linear(graph.op("ReduceMean", x, axes=[1]), "speaker.leave")
        return graph.model(inputs, {"embedding": graph.op("LpNormalization", x)})
    if network == "decoder":
        return graph.model(inputs, {"shapes": graph.linear(x, "decoder.leave")})
    x = graph.linear(graph.instance_norm(x, WIDTH), f"{network}.leave.mu")
    return graph.model(inputs, {"content": x})


def _adapt(graph: "Graph", x: str, layer: str) -> str:
    scale, shift = graph.halves(graph.linear("speaker", layer), 2 * WIDTH)
    return graph.op("Add", graph.op("Mul", x, graph.op("Add", scale, np.float32(1))), shift)
