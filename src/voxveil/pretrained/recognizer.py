"""The whole of Whisper small as a judge of words, run by CTranslate2."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.errors import UsageError
from voxveil.pretrained import whisper
from voxveil.pretrained.hub import fetch, models_folder

TOKENS = replace(
    whisper.WEIGHTS,
    name="tokenizer.json",
    size=2_480_466,
    sha256="27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566",
)
LONGEST = 30 * whisper.RATE

_LAYERS = 12


class Whisper:
    """Reads speech at 16 kHz, greedily and in 8 bits, for up to `threads` threads at once."""

    def __init__(self, threads: int = 1) -> None:
        self._tokenizer = Tokenizer.from_file(str(fetch(TOKENS)))
        folder = models_folder() / "graphs" / "whisper-recognizer-1"
        if not folder.exists():
            _convert(folder, self._tokenizer)
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
        )

    def transcribe(self, audio: Floats, language: str = "en") -> str:
        """Return the words of one utterance of at most 30 s."""
        if len(audio) > LONGEST:
            raise UsageError("Whisper reads at most 30 s at a time")
        mel = np.ascontiguousarray(whisper.log_mel(fit(audio, LONGEST)).transpose(0, 2, 1))
        prompt = ["<|startoftranscript|>", f"<|{language}|>", "<|transcribe|>", "<|notimestamps|>"]
        (result,) = self._model.generate(
            ctranslate2.StorageView.from_array(mel), [prompt], beam_size=1
        )
        return str(self._tokenizer.decode(result.sequences_ids[0])).strip()


def check_language(language: str) -> None:
    """Refuse a language that Whisper does not know."""
    known = Tokenizer.from_file(str(fetch(TOKENS))).token_to_id(f"<|{language}|>")
    if known is None or len(language) > 3:
        raise UsageError(f"Whisper has no language {language!r}; give a code such as de or fr")


def _convert(folder: Path, tokenizer: Tokenizer) -> None:
    """Write CTranslate2's format. Its own converter would need PyTorch."""
    weights = {
        name.removeprefix("model."): w for name, w in load_file(fetch(whisper.WEIGHTS)).items()
    }

    def linear(spec: Any, *layers: str) -> None:
        matrices = [weights[f"{layer}.weight"] for layer in layers]
        zeros = np.zeros(len(matrices[0]), np.float32)
        spec.weight = np.concatenate(matrices)
        spec.bias = np.concatenate([weights.get(f"{layer}.bias", zeros) for layer in layers])

    def norm(spec: Any, layer: str) -> None:
        spec.gamma, spec.beta = weights[f"{layer}.weight"], weights[f"{layer}.bias"]

    def attention(spec: Any, layer: str, *groups: list[str]) -> None:
        norm(spec.layer_norm, f"{layer}_layer_norm")
        for projection, parts in zip(spec.linear, [*groups, ["out"]], strict=True):
            linear(projection, *(f"{layer}.{part}_proj" for part in parts))

    model = ctranslate2.specs.WhisperSpec(_LAYERS, whisper.HEADS, _LAYERS, whisper.HEADS)
    for side, stack in (("encoder", model.encoder), ("decoder", model.decoder)):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for index, block in enumerate(stack.layer):
            layer = f"{side}.layers.{index}"
            attention(block.self_attention, f"{layer}.self_attn", ["q", "k", "v"])
            if side == "decoder":
                attention(block.attention, f"{layer}.encoder_attn", ["q"], ["k", "v"])
            norm(block.ffn.layer_norm, f"{layer}.final_layer_norm")
            linear(block.ffn.linear_0, f"{layer}.fc1")
            linear(block.ffn.linear_1, f"{layer}.fc2")
    linear(model.encoder.conv1, "encoder.conv1")
    linear(model.encoder.conv2, "encoder.conv2")
    embeddings = weights["decoder.embed_tokens.weight"]
    model.decoder.embeddings.weight = model.decoder.projection.weight = embeddings

    model.register_vocabulary([tokenizer.id_to_token(token) for token in range(len(embeddings))])
    end, task = (tokenizer.get_vocab()[name] for name in ("<|endoftext|>", "<|translate|>"))
    model.config.suppress_ids = list(range(end + 1, len(embeddings)))
    model.config.suppress_ids_begin = [tokenizer.encode(" ", add_special_tokens=False).ids[0], end]
    model.config.lang_ids = list(range(end + 2, task))
    model.validate()
    model.optimize(quantization="int8")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        staging = Path(temporary, "model")
        staging.mkdir()
        model.save(str(staging))
        with suppress(OSError):  # Another process was quicker.
            staging.rename(folder)
