"""What wav2vec2 makes of a clip: its letters, and its middle layer."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.dsp import Floats
from voxveil.engine.clips import Clip
from voxveil.pretrained import wav2vec2

_LAYER = 6
_FRAMES_BEFORE, _FRAMES_AFTER = 1, 3  # From the starts of a word's first and last letters.


@dataclass(frozen=True)
class Recognition:
    """The best letter of each 20 ms, and in `states` the middle layer's mean over each word."""

    letters: NDArray[np.int64]
    states: NDArray[np.float16]

    @property
    def text(self) -> str:
        """The words, in capitals."""
        return wav2vec2.spell(self.letters)


def recognize(clip: Clip) -> Recognition:
    """Run the model in 8 bits, unless the cache has the result."""
    name = digest(clip.digest, code_digest("auditing/recognition.py", "pretrained"))
    return Recognition(**cached(name, lambda: _recognize(clip.load())))


def _recognize(audio: Floats) -> Arrays:
    states = wav2vec2.front(_LAYER)(audio)
    letters = wav2vec2.back(_LAYER)(states).argmax(1)
    times = np.flatnonzero(wav2vec2.onsets(letters))
    means = []
    for spoken, run in groupby(times, lambda time: letters[time] != wav2vec2.SPACE):
        if spoken:
            word = list(run)
            means.append(
                states[max(word[0] - _FRAMES_BEFORE, 0) : word[-1] + _FRAMES_AFTER].mean(0)
            )
    return {"letters": letters, "states": np.array(means, np.float16).reshape(-1, states.shape[1])}
