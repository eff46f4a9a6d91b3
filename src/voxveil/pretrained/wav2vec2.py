"""wav2vec 2.0 (Baevski et al. 2020) as a judge of English words. It knows no language model."""

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.pretrained.hub import Pin, fetch
from voxveil.pretrained.runtime import built, open_session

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

_LETTERS = ["", "", "", "", *" ETAONIHSRDLUMWCFGYPBVK'XJQZ"]
_SHORTEST = 400


class Wav2Vec2:
    """Reads speech at 16 kHz. Several threads may use one instance."""

    def __init__(self) -> None:
        self._session = open_session(built("wav2vec2-1", _build))

    def logits(self, audio: Floats) -> Floats:
        """Return a row of 32 letter scores for each 20 ms."""
        audio = fit(audio, max(len(audio), _SHORTEST))
        standard = (audio - audio.mean()) / np.sqrt(audio.var() + 1e-7)
        logits: Floats = self._session.run(None, {"audio": standard[None, None]})[0][0]
        return logits

    def transcribe(self, audio: Floats) -> str:
        """Return the words, in capitals."""
        letters = (_LETTERS[letter] for letter, _ in groupby(self.logits(audio).argmax(1)))
        return " ".join("".join(letters).split())


def _build() -> "ModelProto":
    from voxveil.pretrained.graph import Graph

    weights = {name.removeprefix("wav2vec2."): w for name, w in load_file(fetch(WEIGHTS)).items()}
    graph = Graph(weights, quantize=False)
    x = graph.norm(_add_front(graph, "audio"), "feature_projection.layer_norm")
    x = graph.linear(x, "feature_projection.projection")

    layer = "encoder.pos_conv_embed.conv"
    direction = weights[f"{layer}.weight_v"]
    length = np.sqrt(np.square(direction).sum((0, 1), keepdims=True))
    weights[f"{layer}.weight"] = weights[f"{layer}.weight_g"] * direction / length
    positions = graph.op("Gelu", graph.part(graph.conv(x, layer, groups=16), 0, -1, axis=1))
    x = graph.norm(graph.op("Add", x, positions), "encoder.layer_norm")

    for layer in (f"encoder.layers.{index}" for index in range(12)):
        x = graph.op("Add", x, graph.attention(x, f"{layer}.attention", 12))
        x = graph.norm(x, f"{layer}.layer_norm")
        y = graph.op("Gelu", graph.linear(x, f"{layer}.feed_forward.intermediate_dense"))
        x = graph.op("Add", x, graph.linear(y, f"{layer}.feed_forward.output_dense"))
        x = graph.norm(x, f"{layer}.final_layer_norm")
    return graph.model({"audio": 3}, {"logits": graph.linear(x, "lm_head")})


def _add_front(graph: "Graph", x: str) -> str:
    for index, stride in enumerate((5, 2, 2, 2, 2, 2, 2)):
        layer = f"feature_extractor.conv_layers.{index}"
        x = graph.op("Conv", x, graph.weights[f"{layer}.conv.weight"], strides=[stride])
        if index == 0:
            scale, shift = (graph.weights[f"{layer}.layer_norm.{p}"] for p in ("weight", "bias"))
            x = graph.op("InstanceNormalization", x, scale, shift)
        x = graph.op("Gelu", x)
    return graph.swap(x)
