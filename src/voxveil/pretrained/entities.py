"""BERT (Devlin et al. 2019), trained on CoNLL-2003 to find named entities in English text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from safetensors.numpy import load_file
from tokenizers import BertWordPieceTokenizer

from voxveil.dsp import Floats
from voxveil.pretrained.hub import Pin, fetch
from voxveil.pretrained.runtime import built, open_session

if TYPE_CHECKING:
    from onnx import ModelProto

WEIGHTS = Pin(
    "dslim/bert-base-NER",
    "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc",
    "model.safetensors",
    433_292_294,
    "b04492186cfb45a64908487a17a9f8d6ddec3a403ef39db5bca688f0fa702a34",
)
VOCABULARY = replace(
    WEIGHTS,
    name="vocab.txt",
    size=213_450,
    sha256="eeaa9875b23b04b4c54ef759d03db9d1ba1554838f8fb26c5d96fa551df93d02",
)
KINDS = ("other", "names", "organisations", "places")

_WINDOW, _CONTEXT = 128, 32  # Tokens.
_NAMES = {
    "bert.": "",
    "attention.self.query": "attention.q_proj",
    "attention.self.key": "attention.k_proj",
    "attention.self.value": "attention.v_proj",
    "attention.output.dense": "attention.out_proj",
    "attention.output.LayerNorm": "layer_norm",
    "intermediate.dense": "feed_forward.intermediate_dense",
    "output.dense": "feed_forward.output_dense",
    "output.LayerNorm": "final_layer_norm",
}


class Tagger:
    """Several threads may use one instance."""

    def __init__(self) -> None:
        self._tokenizer = BertWordPieceTokenizer(str(fetch(VOCABULARY)), lowercase=False)
        self._session = open_session(built("entities", _build))

    def is_ordinary(self, word: str) -> bool:
        """Tell whether a word is common enough in lower case to be one token."""
        return self._tokenizer.token_to_id(word.lower()) is not None

    def tag(self, words: Sequence[str]) -> Floats:
        """Return each word's probability of being each of `KINDS`: that of its likeliest token."""
        encoded = self._tokenizer.encode(list(words), is_pretokenized=True)
        (first, *tokens, last), owners = encoded.ids, encoded.word_ids[1:-1]
        found = np.zeros((len(words), len(KINDS)), np.float32)
        for start in range(0, len(tokens), _WINDOW):
            before = min(start, _CONTEXT)
            window = [first, *tokens[start - before : start + _WINDOW + _CONTEXT], last]
            logits = self._session.run(None, {"tokens": np.array([window], np.float32)})[0][0]
            powers = np.exp(logits - logits.max(1, keepdims=True))[1 + before : -1][:_WINDOW]
            # After the label for none, each kind has one for its beginning and one for the rest.
            kinds = (powers[:, 1::2] + powers[:, 2::2]) / powers.sum(1, keepdims=True)
            np.maximum.at(found, owners[start : start + _WINDOW], kinds)
        return found


def _build() -> "ModelProto":
    from voxveil.pretrained.graph import Graph

    weights = {
        reduce(lambda name, pair: name.replace(*pair), _NAMES.items(), name): weight
        for name, weight in load_file(fetch(WEIGHTS)).items()
    }
    graph = Graph(weights, quantize=False)
    words, places, types = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    x = graph.op("Gather", words, graph.op("Cast", "tokens", to=7))
    length = graph.op("Shape", x, start=1, end=2)
    x = graph.op("Add", x, graph.op("Slice", places + types[0], [0], length))
    x = graph.norm(x, "embeddings.LayerNorm")
    for index in range(12):
        x = graph.transformer(x, f"encoder.layer.{index}", 12)
    return graph.model({"tokens": 2}, {"logits": graph.linear(x, "classifier")})
