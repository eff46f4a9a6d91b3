"""What wav2vec2 makes of a clip: its letters, and its middle layer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.dsp import Floats
from voxveil.dsp.signal import widen
from voxveil.engine.clips import Clip
from voxveil.pretrained import wav2vec2

_LAYER = 6
_PIECE_FRAMES = 100
_REACH_FRAMES = 4  # A frame further than this from any letter is taken for a pause.


@dataclass(frozen=True)
class Recognition:
    """The best letter of each 20 ms, and the middle layer in pieces of about 2 s of speech.

    `states` has a row of means and spreads for each piece, and `sizes` counts its frames.
    """

    letters: NDArray[np.int64]
    states: NDArray[np.float16]
    sizes: NDArray[np.int64]


def recognize(clip: Clip) -> Recognition:
    """Run the model in 8 bits, unless the cache has the result."""
    name = digest(clip.digest, code_digest("auditing/recognition.py", "pretrained"))
    return Recognition(**cached(name, lambda: _recognize(clip.load())))


def _recognize(audio: Floats) -> Arrays:
    states = wav2vec2.front(_LAYER)(audio)
    letters = wav2vec2.back(_LAYER)(states).argmax(1)
    spoken = widen(letters > wav2vec2.SPACE, _REACH_FRAMES)
    states = states[spoken] if spoken.any() else states
    pieces = np.array_split(states, max(round(len(states) / _PIECE_FRAMES), 1))
    return {
        "letters": letters,
        "states": np.array([np.append(p.mean(0), p.std(0)) for p in pieces], np.float16),
        "sizes": np.array(list(map(len, pieces))),
    }
