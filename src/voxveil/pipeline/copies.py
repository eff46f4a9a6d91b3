"""Find the files that hold the same recording: links, copies, other formats and earlier outputs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from voxveil.dsp import Floats
from voxveil.engine.chunks import windows
from voxveil.errors import InputError
from voxveil.media.read import decode, probe

_RATE, _HOP = 8000, 320
_COMPARED_SECONDS = 120
_LENGTH_TOLERANCE_SECONDS = 0.2  # Codecs pad.
_MAX_DELAY_HOPS = 2
# Unrelated speech correlates by chance, the less the longer it is.
_CORRELATION_THRESHOLDS = ((2, 5, 30), (0.85, 0.7, 0.4))  # Seconds, and the threshold for each.


def find_copies(originals: Sequence[Path], others: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Yield each original with each other file of its length that is loud and soft when it is."""
    by_length: dict[int, list[tuple[float, Path]]] = defaultdict(list)
    for seconds, path in _lengths(others):
        by_length[int(seconds)].append((seconds, path))
    if not by_length:
        return
    loudness = cache(_loudness)
    for seconds, original in _lengths(originals):
        threshold = np.interp(seconds, *_CORRELATION_THRESHOLDS)
        for whole in range(int(seconds) - 1, int(seconds) + 2):
            for length, other in by_length.get(whole, ()):
                near = abs(length - seconds) <= _LENGTH_TOLERANCE_SECONDS
                if near and _correlation(loudness(original), loudness(other)) > threshold:
                    yield original, other


def _lengths(paths: Sequence[Path]) -> Iterator[tuple[float, Path]]:
    for path in paths:
        try:
            yield probe(path).tracks[0].seconds, path
        except InputError:
            continue  # It fails again when its turn comes.


def _loudness(path: Path) -> Floats:
    try:
        blocks = decode(path, replace(probe(path).tracks[0], rate=_RATE), set())
        audio = next(windows(blocks, _COMPARED_SECONDS * _RATE))
    except InputError:
        return np.zeros(1, np.float32)
    levels = np.add.reduceat(np.square(audio).sum(1), range(0, len(audio), _HOP)) ** 0.25
    levels -= levels.mean()
    return np.asarray(levels / (np.linalg.norm(levels) or 1))


def _correlation(one: Floats, other: Floats) -> float:
    size = min(len(one), len(other))
    return float(np.correlate(np.pad(one[:size], _MAX_DELAY_HOPS), other[:size]).max())
