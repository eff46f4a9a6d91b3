"""The whole of Whisper small, run by CTranslate2: words, their times and their language."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ctranslate2
import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.errors import UsageError
from voxveil.parallel import cores
from voxveil.pretrained import whisper
from voxveil.pretrained.hub import fetch
from voxveil.pretrained.runtime import Flexible, built, graph_path
from voxveil.storage import temporary_folder
from voxveil.timeline import Segment

if TYPE_CHECKING:
    from onnx import ModelProto

LONGEST = 30 * whisper.RATE

_LAYERS = 12
_ALIGNMENT_HEADS = [(5, 3), (5, 9), (8, 0), (8, 4), (8, 7), (8, 8), (9, 0), (9, 7), (9, 9), (10, 5)]
# After this, Whisper goes on with capitals and punctuation, by which names are found.
_INITIAL_PROMPT = " Well, yes. What happened then? I was there, and so was he."
_MAX_TOKENS = 200
_RETRY_LOGPROB_THRESHOLD, _RETRY_REPETITION_PENALTY = -0.7, 1.15
_NO_SPEECH_THRESHOLD, _LOGPROB_THRESHOLD = 0.6, -1
_FRAME_SECONDS = 0.02
_MAX_THREADS = 16  # Each keeps working memory of its own.


@dataclass(frozen=True)
class Hypothesis:
    """Words, and each language's probability. `whole` is false if Whisper got stuck.

    A word has its punctuation, and its time takes in any pause before it.
    """

    words: list[Segment]
    languages: dict[str, float]
    whole: bool = True


class Whisper:
    """Reads speech at 16 kHz, greedily and in 8 bits, for up to `threads` threads at once."""

    def __init__(self, threads: int = 1) -> None:
        self._tokenizer = Tokenizer.from_file(str(fetch(whisper.TOKENS)))
        folder = graph_path(f"whisper-ctranslate2-{ctranslate2.__version__}", _convert, whisper)
        if not folder.exists():
            _convert(folder, self._tokenizer)
        self._model = ctranslate2.models.Whisper(
            str(folder), compute_type="int8", inter_threads=threads, intra_threads=1
        )

    def transcribe(self, audio: Floats, language: str = "en") -> str:
        """Return the words of one utterance of at most 30 s."""
        (result,) = self._model.generate(_view(_mel(audio)), [self._prompt(language)], beam_size=1)
        return str(self._tokenizer.decode(result.sequences_ids[0])).strip()

    def listen(self, audio: Floats, guess_language: bool) -> Hypothesis:
        """Read at most 30 s as English, word by word. Sound without speech gives no words."""
        (states,) = _encoder().run(mel=_mel(audio))
        encoded, prompt = ctranslate2.StorageView.from_array(states), self._prompt("en")
        style = self._tokenizer.encode(
            f"<|startofprev|>{_INITIAL_PROMPT}", add_special_tokens=False
        ).ids
        result = self._generate(encoded, style + prompt, 1)
        if _merit(result) < (True, _RETRY_LOGPROB_THRESHOLD):
            result = max(
                result, self._generate(encoded, prompt, _RETRY_REPETITION_PENALTY), key=_merit
            )
        tokens, whole = result.sequences_ids[0], _merit(result)[0]
        poor = result.scores[0] < _LOGPROB_THRESHOLD or not whole
        if not tokens or (poor and result.no_speech_prob > _NO_SPEECH_THRESHOLD):
            return Hypothesis([], {})
        languages = self._languages(encoded) if guess_language else {}
        frames = max(len(audio) // 160, 16)
        (aligned,) = self._model.align(encoded, prompt[:-1], [tokens], frames)
        places, steps = np.array(aligned.alignments).T
        times = (
            _FRAME_SECONDS
            * steps[places.searchsorted(np.arange(len(tokens) + 1)).clip(max=len(steps) - 1)]
        )
        pieces = map(self._tokenizer.id_to_token, tokens)
        firsts = [i for i, piece in enumerate(pieces) if not i or str(piece).startswith("\u0120")]
        words = [
            Segment(
                float(times[a]), float(times[b]), text=self._tokenizer.decode(tokens[a:b]).strip()
            )
            for a, b in pairwise([*firsts, len(tokens)])
        ]
        return Hypothesis([word for word in words if word.text], languages, whole)

    def languages(self, mel: Floats) -> dict[str, float]:
        """Return each language's probability, from `whisper.log_mel` of speech without padding."""
        return self._languages(_view(mel))

    def _languages(self, features: Any) -> dict[str, float]:
        return {name[2:-2]: p for name, p in self._model.detect_language(features)[0]}

    def _generate(self, encoded: Any, prompt: list[int], penalty: float) -> Any:
        return self._model.generate(
            encoded,
            [prompt],
            beam_size=1,
            max_length=2 * _MAX_TOKENS,
            repetition_penalty=penalty,
            return_scores=True,
            return_no_speech_prob=True,
        )[0]

    def _prompt(self, language: str) -> list[int]:
        text = f"<|startoftranscript|><|{language}|><|transcribe|><|notimestamps|>"
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)


@once
def shared() -> Whisper:
    """Return the one copy that all jobs of a process use."""
    return Whisper(min(cores(), _MAX_THREADS))


@once
def _encoder() -> Flexible:
    """Our graph of the encoder is twice as fast as CTranslate2's."""

    def build() -> "ModelProto":
        from voxveil.pretrained.graph import Graph

        graph = Graph(whisper.encoder_weights(_LAYERS), quantize=True)
        *_, last = whisper.add_encoder(graph, "mel", _LAYERS, fine=True)
        return graph.model({"mel": 3}, {"states": graph.norm(last, "layer_norm")})

    return Flexible(built("whisper-encoder", build, whisper))


def _merit(result: Any) -> tuple[bool, float]:
    """Return whether a hypothesis came to an end, and its mean log probability."""
    return len(result.sequences_ids[0]) < _MAX_TOKENS - 1, result.scores[0]


def _mel(audio: Floats) -> Floats:
    if len(audio) > LONGEST:
        raise UsageError("Whisper reads at most 30 s at a time")
    return whisper.log_mel(fit(audio, LONGEST))


def _view(mel: Floats) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(mel.transpose(0, 2, 1)))


def check_language(language: str) -> None:
    """Refuse a language that Whisper does not know."""
    known = Tokenizer.from_file(str(fetch(whisper.TOKENS))).token_to_id(f"<|{language}|>")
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
    model.config.alignment_heads = _ALIGNMENT_HEADS
    model.validate()
    model.optimize(quantization="int8")
    with temporary_folder(folder.parent) as temporary:
        staging = temporary / "model"  # Unlike the folder around it, other users can read this.
        staging.mkdir()
        model.save(str(staging))
        with suppress(OSError):  # Another process was quicker.
            staging.rename(folder)
