"""Find which token of a voice's prior each 10 ms of real speech belongs to.

The aligned prior is the same whoever speaks, so learning it teaches the mapper to ignore the voice.
"""

from dataclasses import dataclass

import numba
import numpy as np
import torch
from scipy import ndimage

from recipes.mapper import voices
from recipes.mapper.features import STEP, Shard
from recipes.mapper.material import Reading
from recipes.mapper.network import Mapper
from voxveil.dsp import Floats
from voxveil.pretrained.piper import CHANNELS

SILENT = -1
_GAPS = "^$ ,."
_PAUSE, _COMMA = 8, 12  # The shortest of each, in frames.


@dataclass(frozen=True)
class Target:
    """A sentence's prior, a row a token, and the row for each 10 ms, or SILENT."""

    prior: np.ndarray
    path: np.ndarray


def silence(readings: list[Reading]) -> Floats:
    """Return the prior with which the voice says nothing."""
    return np.concatenate([r.prior[r.path[_quiet(r)]] for r in readings]).mean(0)


def known(reading: Reading) -> Target:
    """Return the target of a voice's own reading."""
    return Target(reading.prior.astype(np.float16), np.where(_quiet(reading), SILENT, reading.path))


def found(model: Mapper, voice: str, shard: Shard, spelled: list[str], quiet: Floats):
    """Yield each clip's target, and its spelling with a comma at every pause."""
    speaker = voices.Voice(voice)
    for start, end, sentence in zip(shard.edges[:-1], shard.edges[1:], spelled, strict=True):
        with torch.inference_mode(), torch.autocast("cpu"):
            heard = model(torch.from_numpy(shard.states[None, start:end] * np.float32(STEP)), voice)
        means = heard[0][0, :, :CHANNELS].float().numpy()
        prior = speaker.prior(sentence)
        if len(prior) > len(means):
            yield None, sentence
            continue
        scores = _likelihoods(means, np.vstack([prior, quiet]))
        scores, hush = scores[:, :-1], scores[:, -1:]
        silent = _is_gap(sentence) & (hush > scores)
        path = _best_path(np.where(silent, hush, scores))
        pauses = _runs(silent[np.arange(len(path)), path], _PAUSE)
        target = Target(prior.astype(np.float16), np.where(pauses, SILENT, path))
        yield target, _punctuate(sentence, np.bincount(path[pauses], minlength=len(prior) + 1))


def _is_gap(spelled: str) -> np.ndarray:
    """Mark the tokens between words, with the blanks beside them."""
    return ndimage.binary_dilation([token in _GAPS for token in voices.tokens(spelled)])


def _quiet(reading: Reading) -> np.ndarray:
    frames = np.resize(reading.audio, (len(reading.path), 160))
    power = np.square(frames).mean(1)
    return _runs(power < power.mean() * 10**-2.8, _PAUSE)


def _runs(marked: np.ndarray, shortest: int) -> np.ndarray:
    """Keep the runs that are long enough, after closing the smallest holes."""
    closed = marked | ndimage.binary_closing(marked, np.ones(3))
    return ndimage.binary_opening(closed, np.ones(shortest))


def _punctuate(spelled: str, paused: np.ndarray) -> str:
    return "".join(
        ", "
        if symbol == " " and spelled[i - 1] not in _GAPS and paused[2 * i - 1 : 2 * i + 2].sum() >= _COMMA
        else symbol
        for i, symbol in enumerate(spelled)
    )


def _likelihoods(means: Floats, prior: Floats) -> Floats:
    """Score each frame against each token, as (frames, tokens)."""
    weights = np.exp(-prior[:, CHANNELS:].mean(0))
    frames, centres = means * weights, prior[:, :CHANNELS] * weights
    return frames @ centres.T - 0.5 * np.square(centres).sum(1)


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
