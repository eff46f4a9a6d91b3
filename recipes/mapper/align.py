"""Find which token of a voice's prior each 10 ms of real speech belongs to.

The aligned prior is the same whoever speaks, so learning it teaches the mapper to ignore the voice.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
from scipy import ndimage

from recipes.mapper import voices
from recipes.mapper.dataset import Rendition
from recipes.mapper.space import Space
from voxveil.dsp import Floats

_GAPS = "^$ ,."
_MIN_PAUSE_FRAMES, _MIN_COMMA_FRAMES = 8, 12  # The shortest of each, in frames.


@dataclass(frozen=True)
class Target:
    """What one voice should say for a sentence: a code for each 10 ms, and where it is silent."""

    codes: Floats
    silent: np.ndarray


class Aligner:
    def __init__(self, voice: str, renditions: list[Rendition]) -> None:
        self.space, self._voice = Space(renditions), voice
        quiet = np.concatenate([r.prior[r.path[_quiet(r)]] for r in renditions])
        self.silence = self.space.codes(quiet).mean(0)
        self.known = [
            self._target(self.space.codes(r.prior)[r.path], _quiet(r)) for r in renditions
        ]

    def align(self, heard: list[Floats], spelled: list[str]) -> list[tuple[Target | None, str]]:
        """Return each sentence's target, and its spelling with a comma at every pause."""
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(partial(self._align, voices.Voice(self._voice)), heard, spelled))

    def _align(self, voice: voices.Voice, heard: Floats, spelled: str) -> tuple[Target | None, str]:
        codes = self.space.codes(voice.prior(spelled))
        if len(codes) > len(heard):
            return None, spelled
        centres = np.vstack([codes, self.silence])
        scores = heard @ centres.T - 0.5 * np.square(centres).sum(1)
        scores, hush = scores[:, :-1], scores[:, -1:]
        silent = _is_gap(spelled) & (hush > scores)
        scores = np.where(silent, hush, scores)
        path = _best_path(scores)
        pauses = _runs(silent[np.arange(len(path)), path], _MIN_PAUSE_FRAMES)
        paused = np.bincount(path[pauses], minlength=len(codes) + 1)
        return self._target(codes[path], pauses), _punctuate(spelled, paused)

    def _target(self, codes: Floats, silent: np.ndarray) -> Target:
        return Target(np.where(silent[:, None], self.silence, codes).astype(np.float16), silent)


def _is_gap(spelled: str) -> np.ndarray:
    """Mark the tokens between words, with the blanks beside them."""
    return ndimage.binary_dilation([token in _GAPS for token in voices.tokens(spelled)])


def _quiet(rendition: Rendition) -> np.ndarray:
    frames = np.resize(rendition.audio, (len(rendition.path), 160))
    power = np.square(frames).mean(1)
    return _runs(power < power.mean() * 10**-2.8, _MIN_PAUSE_FRAMES)


def _runs(marked: np.ndarray, shortest: int) -> np.ndarray:
    """Keep the runs that are long enough, after closing the smallest holes."""
    closed = marked | ndimage.binary_closing(marked, np.ones(3))
    return ndimage.binary_opening(closed, np.ones(shortest))


def _punctuate(spelled: str, paused: np.ndarray) -> str:
    return "".join(
        ", "
        if symbol == " "
        and spelled[i - 1] not in _GAPS
        and paused[2 * i - 1 : 2 * i + 2].sum() >= _MIN_COMMA_FRAMES
        else symbol
        for i, symbol in enumerate(spelled)
    )


@numba.njit(nogil=True)
def _best_path(scores: np.ndarray) -> np.ndarray:
    """Monotonic alignment search: visit every token in order, for at least a frame."""
    frames, tokens = scores.shape
    total = np.full((frames, tokens + 1), -np.inf)
    total[0, 1] = scores[0, 0]
    for frame in range(1, frames):
        for token in range(tokens):
            before = max(total[frame - 1, token], total[frame - 1, token + 1])
            total[frame, token + 1] = before + scores[frame, token]
    path = np.zeros(frames, np.int32)
    token = tokens - 1
    for frame in range(frames - 1, 0, -1):
        path[frame] = token
        if total[frame - 1, token] > total[frame - 1, token + 1]:
            token -= 1
    return path
