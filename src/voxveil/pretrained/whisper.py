"""Whisper small (Radford et al. 2022): its input features, and its encoder as an ONNX graph."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from safetensors import safe_open

from voxveil.dsp import Floats
from voxveil.dsp.mel import mel_power
from voxveil.dsp.signal import rms
from voxveil.pretrained.hub import Pin, fetch

if TYPE_CHECKING:
    from voxveil.pretrained.graph import Graph

WEIGHTS = Pin(
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    "model.safetensors",
    966_995_080,
    "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
)
TOKENS = replace(
    WEIGHTS,
    name="tokenizer.json",
    size=2_480_466,
    sha256="27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566",
)
RATE = 16_000
FRAME = 320
"""Samples for each of the encoder's states."""
HEADS = 12

_INPUT_RMS = 0.05


def log_mel(audio: Floats) -> Floats:
    """Return Whisper's input for at most 30 s at 16 kHz, as (1, frames, 80)."""
    power = mel_power(audio, rate=RATE, size=400, hop=160, bands=80)[:-1]
    logs = np.log10(power.clip(min=1e-10))
    scaled: Floats = (logs.clip(min=logs.max() - 8) + 4) / 4
    return scaled[None]


def leveled_log_mel(audio: Floats) -> Floats:
    """Return `log_mel` of the audio at a fixed level, which is how our networks learnt it."""
    return log_mel(audio * np.float32(_INPUT_RMS / max(rms(audio), 1e-12)))


def encoder_weights(layers: int) -> dict[str, Floats]:
    """Read the weights of the encoder's first layers."""
    prefix = "model.encoder."
    unused = tuple(f"{prefix}layers.{layer}." for layer in range(layers, 12))
    with safe_open(fetch(WEIGHTS), "numpy") as file:
        names = [n for n in file.keys() if n.startswith(prefix) and not n.startswith(unused)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def add_encoder(graph: "Graph", mel: str, layers: int, *, fine: bool = False) -> list[str]:
    """Add the encoder, without the padding to 30 s. Item `i` is the state after `i` layers.

    `fine` halves the error of 8 bits. Our own networks have learnt to read the states without it.
    """
    x = graph.op("Gelu", graph.conv(mel, "conv1"))
    x = graph.op("Gelu", graph.conv(x, "conv2", stride=2))
    length = graph.op("Shape", x, start=1, end=2)
    positions = graph.op("Slice", graph.weights["embed_positions.weight"], np.array([0]), length)
    states = [graph.op("Add", x, positions)]
    for layer in (f"layers.{index}" for index in range(layers)):
        x = states[-1]
        y = graph.norm(x, f"{layer}.self_attn_layer_norm")
        x = graph.op("Add", x, graph.attention(y, f"{layer}.self_attn", HEADS))
        y = graph.op(
            "Gelu", graph.linear(graph.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        )
        weight, bias = (graph.weights[f"{layer}.fc2.{part}"] for part in ("weight", "bias"))
        if fine:
            y = graph.op("Add", graph.affine_by_frame(y, weight), bias)
        else:
            y = graph.affine(y, weight, bias)
        states.append(graph.op("Add", x, y))
    return states
