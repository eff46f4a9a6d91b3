"""What an attacker measures in a clip, or in a sequence of frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, signal

from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.dsp import Floats
from voxveil.dsp.pitch import pitch
from voxveil.dsp.signal import frames, hann, rms, runs
from voxveil.engine.clips import RATE, Clip
from voxveil.metrics.similarity import Rows
from voxveil.pretrained.verifier import Verifier, filterbank

Features = Arrays
"""Named vectors, and under `frames` a sequence for the x-vector network."""

FRAMES, EMBEDDING, RHYTHM = "frames", "embedding", "rhythm"

PERCENTILES = (10, 25, 50, 75, 90)
_COARSE_DIMENSIONS = 32


@dataclass(frozen=True)
class FeatureSet:
    """The features of some utterances, and who spoke each."""

    items: Sequence[Features]
    speakers: Sequence[str]

    @property
    def rows(self) -> Rows:
        """Each item's speaker as a number, in the order of the sorted names."""
        return np.unique(self.speakers, return_inverse=True)[1]

    @property
    def names(self) -> list[str]:
        """The vectors' names, or if there are none that of the frames."""
        return [name for name in self.items[0] if name != FRAMES] or [FRAMES]

    def stack(self, name: str) -> Floats:
        """Stack one feature. That of the frames is their means and spreads."""
        if name == FRAMES:
            sequences = (np.atleast_2d(o[name]).astype(np.float32) for o in self.items)
            return np.stack([np.append(frames.mean(0), frames.std(0)) for frames in sequences])
        return np.stack([item[name] for item in self.items])

    def only(self, chosen: ArrayLike) -> "FeatureSet":
        """Keep the marked items."""
        kept = np.flatnonzero(chosen).tolist()
        return FeatureSet([self.items[i] for i in kept], [self.speakers[i] for i in kept])

    def pooled(self, groups: Sequence[Sequence[int]]) -> "FeatureSet":
        """Make one item of each group: its frames in a row, and means weighted by length."""
        items = [_pool([self.items[index] for index in group]) for group in groups]
        return FeatureSet(items, [self.speakers[group[0]] for group in groups])


def _pool(items: list[Features]) -> Features:
    if len(items) == 1:
        return items[0]
    weights = np.array([len(item[FRAMES]) for item in items], np.float32)
    vectors = (name for name in items[0] if name != FRAMES)
    means = {name: np.average([item[name] for item in items], 0, weights) for name in vectors}
    return means | {FRAMES: np.concatenate([item[FRAMES] for item in items])}


def extract(clip: Clip, verifier: Verifier | None) -> Features:
    """Return the clip's features."""
    code = code_digest("auditing/features.py", "pretrained/verifier.py", "dsp")
    name = digest(clip.digest, code, verifier and verifier.digest)
    return cached(name, lambda: _measure(clip.load(), verifier))


def extract_sequence(frames: Floats, counts: NDArray[np.int64] | None = None) -> Features:
    """Return the features of (frames, dimensions). `counts` says how often each code was used."""
    frames = np.pad(frames, ((0, max(2 - len(frames), 0)), (0, 0))).astype(np.float32)
    changes = np.diff(frames, axis=0)
    steps = np.sqrt(np.square(changes).mean(1))
    edges = np.linspace(0, frames.shape[1], min(frames.shape[1], _COARSE_DIMENSIONS), False).astype(
        int
    )
    coarse = np.add.reduceat(frames - frames.mean(0), edges, axis=1)
    coarse /= coarse.std(0) + 1e-3
    together, after = coarse.T @ coarse / len(frames), coarse[1:].T @ coarse[:-1] / len(frames)
    features = {
        "statistics": np.append(frames.mean(0), frames.std(0)),
        "percentiles": np.percentile(frames, PERCENTILES, axis=0).ravel(),
        "changes": np.hstack(
            [changes.std(0), np.percentile(steps, PERCENTILES), (steps == 0).mean()]
        ),
        "correlations": together[np.triu_indices_from(together, 1)],
        "successions": after.ravel(),
    }
    if counts is not None:
        features["codes"] = np.sqrt(counts / len(frames))
    vectors = {name: vector.astype(np.float32) for name, vector in features.items()}
    return vectors | {FRAMES: frames.astype(np.float16)}


def _measure(audio: Floats, verifier: Verifier | None) -> Features:
    audio = audio * np.float32(0.05 / max(rms(audio), 1e-9))
    bands = verifier.filterbank(audio) if verifier else filterbank(audio)
    # A floor, so that digital silence does not outweigh the speech.
    floored = np.logaddexp(bands, np.float32(4))
    level = np.log(np.exp(floored).sum(1))
    active = level >= np.percentile(level, 95) - 7
    features = {
        "spectrum": _spectrum(floored, active),
        "harmonics": _harmonics(audio),
        "pitch": _pitch(pitch(audio, rate=RATE)),
        RHYTHM: _rhythm(level, active),
    }
    if verifier:
        features[EMBEDDING], *layers = verifier.describe(bands)
        features |= {f"layer {depth}": layer for depth, layer in enumerate(layers, start=1)}
    vectors = {name: vector.astype(np.float32) for name, vector in features.items()}
    return vectors | {FRAMES: floored.astype(np.float16)}


def _spectrum(bands: Floats, active: NDArray[np.bool_]) -> Floats:
    changes = np.diff(bands, axis=0, prepend=bands[:1])[active]
    percentiles = np.percentile(bands, PERCENTILES, axis=0).ravel()
    return np.concatenate([bands[active].std(0), changes.std(0), percentiles])


def _harmonics(audio: Floats) -> Floats:
    """Describe the fine structure of the spectrum, which moving the formants leaves in place."""
    logs = np.log(np.abs(np.fft.rfft(frames(audio, 640, 160) * hann(640))) + 1e-3)
    level = logs.mean(1)
    logs = logs[level >= np.median(level)]
    ripple = logs - ndimage.uniform_filter1d(logs, 17, axis=1)
    cepstra = np.fft.irfft(ripple)[:, 24:280]
    depths = np.square(ripple[:, :320]).mean(0).reshape(40, 8).mean(1)
    peaks = np.sqrt(np.square(cepstra.clip(min=0)).mean(0)).reshape(64, 4).mean(1)
    return np.concatenate([ripple.mean(0), logs.mean(0)[:40], depths, peaks])


def _pitch(hertz: Floats) -> Floats:
    voiced = hertz > 0
    logs = np.log(hertz.clip(min=50))
    steps = np.diff(logs)[voiced[1:] & voiced[:-1]]
    return np.concatenate([_percentiles(logs[voiced]), _percentiles(steps), [voiced.mean()]])


def _rhythm(level: Floats, active: NDArray[np.bool_]) -> Floats:
    """Use loudness over time alone: how fast it swings, and how long sounds and pauses last."""
    swing = np.exp((level - level.max()) / 4)
    power = np.abs(np.fft.rfft(swing - swing.mean(), 4096)) ** 2 + 1e-9
    edges = np.geomspace(0.5, 32, 13) * 4096 / 100
    shares = np.add.reduceat(power, edges.astype(int)) / power.sum()
    peaks = signal.find_peaks(ndimage.gaussian_filter1d(swing, 2), prominence=0.05)[0]
    spans = [np.array([end - start for start, end in runs(marked)]) for marked in (active, ~active)]
    timings = [_percentiles(np.log(lengths)) for lengths in (*spans, np.diff(peaks))]
    return np.concatenate([np.log(shares), *timings, [active.mean(), len(peaks) / active.sum()]])


def _percentiles(values: Floats) -> Floats:
    return np.percentile(values if values.size else [0], PERCENTILES).astype(np.float32)
