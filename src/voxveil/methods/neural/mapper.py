"""The mapper from Whisper's states to a Piper voice's prior. recipes/mapper trains it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from voxveil.dsp import Floats
from voxveil.pretrained import piper, whisper

if TYPE_CHECKING:
    from onnx import ModelProto

    from voxveil.pretrained.graph import Graph

WEIGHTS = Path(__file__).with_name("mapper.safetensors")
TAPS = (6, 8, 10)
"""The encoder layers whose states the mapper reads."""
STATE_LIMIT = 5.0
"""Standardized states are clipped to this."""

CODE = 20
"""The numbers that describe one voice's sound in 10 ms."""
BLOCKS = {"trunk": 6, "head": 2, "doubt": 2}
"""By their names in the weight file, where the quality estimator is `doubt`."""
POOLED = 5
"""Frames for each row of quality estimates."""
CAUSES = ("noise", "echo", "overlap")


def add_states(graph: "Graph", mel: str) -> str:
    """Add the encoder, and return its tapped states side by side."""
    states = whisper.add_encoder(graph, mel, max(TAPS))
    return graph.op("Concat", *(states[tap] for tap in TAPS), axis=2)


def build() -> "ModelProto":
    """Return the graph from `mel` to the outputs of `add_mapper`."""
    from voxveil.pretrained.graph import Graph

    graph = Graph(whisper.encoder_weights(max(TAPS)) | load_file(WEIGHTS), quantize=True)
    states = add_states(graph, "mel")
    return graph.model({"mel": 3}, add_mapper(graph, states))


def add_mapper(graph: "Graph", states: str) -> dict[str, str]:
    """Return three tensors by name.

    `codes` are (10 ms frames, voices, CODE), and `logits` the logits that each 20 ms is speech.
    A row of `quality` has how far the recording's faults move the codes, the logit that the speech
    is not English, and a score for each of `CAUSES`.
    """
    mean, deviation = graph.weights["standard"]
    x = graph.op("Div", graph.op("Sub", states, mean), deviation)
    x = graph.op("Clip", x, np.float32(-STATE_LIMIT), np.float32(STATE_LIMIT))
    pooled = graph.op(
        "ReduceMean", graph.op("Reshape", x, [1, -1, POOLED, len(mean)]), axes=[2], keepdims=0
    )
    quality = graph.op("Squeeze", graph.stack(pooled, "doubt", BLOCKS["doubt"]), [0])
    x = graph.stack(x, "trunk", BLOCKS["trunk"])
    graph.quantize = False
    content = graph.op("Tanh", graph.part(x, 1, None, axis=2))
    shape = np.array([-1, len(piper.VOICES), CODE])
    codes = graph.op("Reshape", graph.stack(content, "head", BLOCKS["head"]), shape)
    logits = graph.op("Reshape", graph.part(x, 0, 1, axis=2), np.array([-1]))
    return {"codes": codes, "logits": logits, "quality": quality}


def of_voice(voice: str, name: str) -> Floats:
    """Return the `space` of a voice's prior, its code for `silence`, or an `example` of codes."""
    with safe_open(WEIGHTS, "numpy") as file:
        return np.asarray(file.get_tensor(f"{name}.{voice}"), np.float32)
