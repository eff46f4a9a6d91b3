"""The mapper from Whisper's states to a Piper voice's prior. recipes/mapper trains it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from voxveil.dsp import Floats
from voxveil.dsp.signal import rms
from voxveil.pretrained import piper, whisper

if TYPE_CHECKING:
    from onnx import ModelProto

    from voxveil.pretrained.graph import Graph

WEIGHTS = Path(__file__).with_name("mapper.safetensors")
TAPS = (6, 8, 10)
"""The encoder layers whose states the mapper reads."""
FRAME = 320
"""Samples at 16 kHz in a frame of content. The prior has two frames for each."""
LIMIT = 5.0
"""Standardized states are clipped to this."""

TRUNK_BLOCKS, HEAD_BLOCKS = 5, 2

_LEVEL = 0.05


def spectrum(audio: Floats) -> Floats:
    """Return the encoder's input for audio at 16 kHz, whatever its level."""
    return whisper.log_mel(audio * np.float32(_LEVEL / max(rms(audio), 1e-12)))


def add_states(graph: "Graph", mel: str) -> str:
    """Add the encoder, and return its tapped states side by side."""
    states = whisper.add_encoder(graph, mel, max(TAPS))
    return graph.op("Concat", *(states[tap] for tap in TAPS), axis=2)


def content_graph() -> "ModelProto":
    """From `mel` to each frame's `content` and the log odds that it is `speech`."""
    from voxveil.pretrained.graph import Graph

    graph = Graph(whisper.encoder_weights(max(TAPS)) | load_file(WEIGHTS), quantize=True)
    states = add_states(graph, "mel")
    graph.quantize = False
    content, speech = add_trunk(graph, states)
    return graph.model({"mel": 3}, {"content": content, "speech": speech})


def voice_graph(voice: str) -> "ModelProto":
    """From `content` to `audio`, a decoder frame for each of the `times`, counted in 10 ms."""
    from voxveil.pretrained.graph import Graph

    graph = Graph(piper.decoder_weights(voice) | load_file(WEIGHTS), quantize=False)
    prior = _add_interpolation(graph, add_head(graph, "content", voice), "times")
    mean, log_scale = graph.halves(prior, 2 * piper.CHANNELS)
    sample = graph.op("Add", mean, graph.op("Mul", "noise", graph.op("Exp", log_scale)))
    audio = piper.add_speech(graph, sample)
    return graph.model({"content": 3, "times": 1, "noise": 3}, {"audio": audio})


def add_trunk(graph: "Graph", states: str) -> tuple[str, str]:
    """Add the part that all voices share. Return content and the log odds of speech."""
    mean, deviation = graph.weights["standard"]
    x = graph.op("Div", graph.op("Sub", states, mean), deviation)
    x = graph.op("Clip", x, np.float32(-LIMIT), np.float32(LIMIT))
    x = _add_blocks(graph, x, "", TRUNK_BLOCKS)
    return graph.op("Tanh", graph.linear(x, "content")), graph.linear(x, "speech")


def add_head(graph: "Graph", content: str, voice: str) -> str:
    """Add one voice's part. Return its prior's means and log scales, a row each 10 ms."""
    x = _add_blocks(graph, content, f"heads.{voice}.", HEAD_BLOCKS)
    rows = np.array([1, -1, 2 * piper.CHANNELS])
    return graph.op("Reshape", graph.linear(x, f"heads.{voice}.leave"), rows)


def _add_blocks(graph: "Graph", x: str, prefix: str, count: int) -> str:
    x = graph.linear(x, f"{prefix}enter")
    for block in (f"{prefix}blocks.{index}" for index in range(count)):
        y = graph.conv(x, f"{block}.mix", groups=len(graph.weights[f"{block}.mix.bias"]))
        y = graph.op("Relu", graph.linear(graph.norm(y, f"{block}.norm"), f"{block}.up"))
        x = graph.op("Add", x, graph.linear(y, f"{block}.down"))
    return graph.norm(x, f"{prefix}norm")


def _add_interpolation(graph: "Graph", rows: str, times: str) -> str:
    from onnx import TensorProto

    floor = graph.op("Floor", times)
    before, after = (
        graph.op("Gather", rows, graph.op("Cast", index, to=TensorProto.INT64), axis=1)
        for index in (floor, graph.op("Ceil", times))
    )
    share = graph.op("Unsqueeze", graph.op("Sub", times, floor), np.array([1]))
    return graph.op("Add", before, graph.op("Mul", graph.op("Sub", after, before), share))
