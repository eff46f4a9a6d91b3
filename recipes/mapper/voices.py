"""The text side of a Piper voice: from words to tokens, their priors, and speech."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from piper.phonemize_espeak import EspeakPhonemizer

from voxveil.dsp import Floats
from voxveil.pretrained import piper
from voxveil.pretrained.hub import fetch
from voxveil.pretrained.runtime import built, open_session

# All four voices number their tokens alike.
_CONFIG = replace(
    piper.VOICES["ljspeech"],
    name=piper.VOICES["ljspeech"].name + ".json",
    size=4972,
    sha256="141d612cc0a95ed7efc1ca936b845c2364967f2e9217c5dbfcf69fc4d6c65860",
)
_PRIOR = ["/enc_p/Split_output_0", "/enc_p/Split_output_1"]
_DURATIONS = "/Ceil_output_0"


@cache
def _numbers() -> dict[str, int]:
    table = json.loads(fetch(_CONFIG).read_text())["phoneme_id_map"]
    return {symbol: number for symbol, (number,) in table.items()}


@cache
def _phonemizer() -> EspeakPhonemizer:
    return EspeakPhonemizer()


def phonemes(text: str) -> str:
    """Spell a sentence as the voices expect it, between the marks for start and end."""
    sentences = _phonemizer().phonemize("en", text.lower().rstrip(".") + ".")
    spelled = " ".join("".join(sentence) for sentence in sentences)
    return "^" + "".join(symbol for symbol in spelled if symbol in _numbers()) + "$"


def tokens(spelled: str) -> str:
    """Put a blank between any two symbols."""
    return "_".join(spelled)


class Voice:
    def __init__(self, name: str) -> None:
        self._encoder = open_session(_cut(name, "prior", ["input"], _PRIOR))
        self._whole = open_session(
            _cut(name, "speech", ["input", "scales"], ["output", _DURATIONS])
        )

    def prior(self, spelled: str) -> Floats:
        """Return a row for each token: 192 means, then 192 log scales."""
        return np.concatenate(self._encoder.run(None, _feed(spelled)), axis=1)[0].T

    def speak(self, spelled: str, slowness: float) -> tuple[Floats, np.ndarray]:
        """Return speech at 22,050 Hz, and the token that each of its frames belongs to."""
        scales = np.float32([0.667, slowness, 0.6])
        audio, durations = self._whole.run(None, _feed(spelled) | {"scales": scales})
        return audio.ravel(), np.repeat(np.arange(durations.size), durations.ravel().astype(int))


def _feed(spelled: str) -> dict[str, np.ndarray]:
    numbers = [_numbers()[token] for token in tokens(spelled)]
    return {"input": np.int64([numbers]), "input_lengths": np.int64([len(numbers)])}


def _cut(voice: str, part: str, inputs: list[str], outputs: list[str]) -> Path:
    def build() -> onnx.ModelProto:
        model = onnx.load(fetch(piper.VOICES[voice]))
        for name in [*_PRIOR, _DURATIONS]:
            declared = onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            model.graph.value_info.append(declared)
        return onnx.utils.Extractor(model).extract_model([*inputs, "input_lengths"], outputs)

    return built(f"recipe-{voice}-{part}", build, piper)
