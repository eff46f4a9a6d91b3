"""Find the files that hold the same recording: links, copies, other formats and earlier outputs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, hann, smooth, spectra
from voxveil.engine.chunks import windows
from voxveil.errors import InputError
from voxveil.media.read import decode, measure, probe

_RATE, _FRAME, _HOP = 8000, 256, 160
_BANDS_HZ = (0, 400, 1000, 2200)  # Methods keep the rhythm of each better than that of their sum.
_MEAN_FRAMES = 15
_COMPARED_SECONDS = 120
_LENGTH_TOLERANCE_SECONDS = 0.2  # Codecs pad.
_MAX_DELAY_FRAMES = 5
# Unrelated speech correlates by chance, the less the longer it is.
_THRESHOLDS = {1: 0.95, 2: 0.8, 3: 0.68, 5: 0.55, 10: 0.37, 20: 0.3}  # By seconds.


def find_copies(originals: Sequence[Path], others: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each original with each other file of its length that is loud and soft when it is."""
    by_length: dict[int, list[tuple[float, Path]]] = defaultdict(list)
    for seconds, path in _lengths(others):
        by_length[int(seconds)].append((seconds, path))
    if not by_length:
        return
    rhythm = cache(_rhythm)
    for seconds, original in _lengths(originals):
        threshold = np.interp(seconds, list(_THRESHOLDS), list(_THRESHOLDS.values()))
        for whole in range(int(seconds) - 1, int(seconds) + 2):
            for length, other in by_length.get(whole, ()):
                near = abs(length - seconds) <= _LENGTH_TOLERANCE_SECONDS
                if near and _correlation(rhythm(original), rhythm(other)) > threshold:
                    yield original, other


def _lengths(paths: Sequence[Path]) -> Iterator[tuple[float, Path]]:
    for path in paths:
        try:
            yield measure(path), path
        except InputError:
            continue  # It fails again when its turn comes.


def _rhythm(path: Path) -> Floats:
    """Return how each band's level departs from its local mean, by frame, with a norm of 1."""
    try:
        blocks = decode(path, replace(probe(path).tracks[0], rate=_RATE), set())
        audio = next(windows(blocks, _COMPARED_SECONDS * _RATE))
    except InputError:
        return np.zeros((1, len(_BANDS_HZ)), np.float32)
    power = sum(abs(spectra(frames(one, _FRAME, _HOP) * hann(_FRAME))) ** 2 for one in audio.T)
    bands = np.add.reduceat(power, [hz * _FRAME // _RATE for hz in _BANDS_HZ], axis=1, dtype=float)
    # Each band has a floor, so that a pause is the same with noise in it and without.
    levels = np.log1p(bands / (1e-3 * bands.mean(0) + 1e-6 * bands.mean() + 1e-20))
    mean = np.full(_MEAN_FRAMES, 1 / _MEAN_FRAMES)
    changes = np.column_stack([band - smooth(band, mean) for band in levels.T])
    changes /= np.linalg.norm(changes, axis=0) * len(_BANDS_HZ) ** 0.5 + 1e-9
    return changes.astype(np.float32)


def _correlation(one: Floats, other: Floats) -> float:
    size = min(len(one), len(other))
    padded = np.pad(one[:size], ((_MAX_DELAY_FRAMES, _MAX_DELAY_FRAMES), (0, 0)))
    delays = range(2 * _MAX_DELAY_FRAMES + 1)
    return max(float(np.vdot(padded[delay : delay + size], other[:size])) for delay in delays)
