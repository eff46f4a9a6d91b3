"""Batches of crops, with the letters that each frame should give."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from voxveil.cache import Arrays
from voxveil.corpus.utterance import Utterance
from voxveil.dsp import Floats
from voxveil.dsp.align import align
from voxveil.pretrained import wav2vec2

CROPS, FRAMES = 24, 100

_CACHED_UTTERANCES = 2048  # Utterances in memory: about 2 GB.
_MAX_FRAMES = 1490  # Frames. A longer utterance was cut, so its transcript does not fit.


@dataclass(frozen=True)
class Batch:
    """Arrays of (crops, frames, ...), and each crop's speaker. `inputs` are standardized."""

    inputs: Floats
    states: Floats
    logits: Floats
    letters: NDArray[np.int64]
    speakers: NDArray[np.int64]


class Dataset:
    """Utterances, which `hear` turns into wav2vec2's states and logits by their number."""

    def __init__(self, utterances: Sequence[Utterance], hear: Callable[[int], Arrays]) -> None:
        self._utterances, self._hear = utterances, lru_cache(_CACHED_UTTERANCES)(hear)
        self._letters: dict[int, NDArray[np.int8]] = {}
        rows = np.unique([u.speaker for u in utterances], return_inverse=True)[1]
        counts = np.bincount(rows)
        self._own = np.split(rows.argsort(kind="stable"), counts.cumsum()[:-1])
        self._chances = counts**0.75 / np.sum(counts**0.75)
        self.speakers = len(counts)

    def sample(self) -> Floats:
        """Return some frames of states from all over the corpus."""
        chosen = range(0, len(self._utterances), len(self._utterances) // 300 + 1)
        return np.concatenate([self._hear(i)["states"][::3] for i in chosen], dtype=np.float32)

    def draw(self, rng: np.random.Generator, standard: Floats, *, instance_norm: bool) -> Batch:
        """Take two crops from each of some speakers."""
        speakers = rng.choice(self.speakers, CROPS // 2, p=self._chances).repeat(2)
        rows = []
        for index in (int(rng.choice(self._own[speaker])) for speaker in speakers):
            heard = self._hear(index)
            length = len(heard["states"])
            # Crops may reach past the ends, so that those are seen as often as the middle.
            start = rng.integers(-FRAMES // 4, max(length - FRAMES * 3 // 4, 0))
            crop = np.arange(start, start + FRAMES).clip(0, length - 1)
            inputs = states = (heard["states"][crop] - standard[0]) / standard[1]
            if instance_norm:
                whole = (heard["states"] - standard[0]) / standard[1]
                inputs = (states - whole.mean(0)) / np.sqrt(whole.var(0) + 1e-5)
            logits = heard["logits"][crop].astype(np.float32)
            rows.append((inputs, states, logits, self._spelled(index)[crop].astype(np.int64)))
        inputs, states, logits, letters = map(np.stack, zip(*rows, strict=True))
        return Batch(inputs, states, logits, letters, speakers)

    def _spelled(self, index: int) -> NDArray[np.int8]:
        if index not in self._letters:
            logits = self._hear(index)["logits"].astype(np.float32)
            letters = spell_frames(logits, self._utterances[index].text)
            self._letters[index] = letters.astype(np.int8)
        return self._letters[index]


def spell_frames(logits: Floats, text: str) -> NDArray[np.int64]:
    """Align the transcript. Without one that is all in letters, take wav2vec2's hypothesis."""
    text = text.upper().replace("\u2019", "'")
    words = re.findall(r"[A-Z']+", text)
    if words and len(logits) <= _MAX_FRAMES and not re.search(r"[^\WA-Z]|[\[<(]", text):
        tokens = [wav2vec2.LETTERS.index(letter) for letter in " ".join(words) + " "]
        if (path := align(logits, tokens)) is not None:
            return np.append(tokens, 0)[path]
    return np.asarray(logits.argmax(1))
