"""Run the encoder over many clips, and keep its states on disk in eight bits."""

import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit
from voxveil.methods.neural import mapper
from voxveil.pretrained import whisper
from voxveil.pretrained.graph import Graph
from voxveil.pretrained.runtime import Session, built, open_session
from voxveil.storage import atomic

WIDTH = 768 * len(mapper.TAPS)
STEP = mapper.STATE_LIMIT / 127


@dataclass(frozen=True)
class Clip:
    """Where a clip's sound comes from: a sentence by its number, or no speech at all."""

    sentence: int | None
    start: float = 0
    speed: float = 1

    def frames(self, count: int, rate: int) -> np.ndarray:
        """Return where in the sentence each of the clip's first frames lies."""
        return np.rint(rate * self.start + self.speed * np.arange(count)).astype(int)


@dataclass(frozen=True)
class Shard:
    """The states of many clips end to end. Clip `i` lies between `edges[i]` and `edges[i + 1]`."""

    states: np.ndarray
    clips: list[Clip]
    edges: np.ndarray


def cached(path: Path, make: Callable[[], Any]) -> Any:
    """Return what an earlier run kept at `path`, or make it and keep it there."""
    if not path.exists():
        with atomic(path) as temporary:
            temporary.write_bytes(pickle.dumps(make()))
        print("made", path.name, flush=True)
    return pickle.loads(path.read_bytes())


@cache
def _encoder() -> Session:
    def build():
        graph = Graph(whisper.encoder_weights(max(mapper.TAPS)), quantize=True)
        return graph.model({"mel": 3}, {"states": mapper.add_states(graph, "mel")})

    return open_session(built("recipe-states", build, whisper, mapper))


def states(audio: Floats) -> Floats:
    whole = fit(audio, -(-len(audio) // whisper.FRAME) * whisper.FRAME)
    return _encoder().run(None, {"mel": whisper.leveled_log_mel(whole)})[0][0]


def moments(clips: Iterable[Floats]) -> Floats:
    """Return the mean and the standard deviation of each state."""
    stacked = np.concatenate([states(audio) for audio in clips])
    return np.stack([stacked.mean(0), stacked.std(0)])


def shard(
    path: Path, count: int, make: Callable[[int], tuple[Clip, Floats]], standard: Floats
) -> Shard:
    """Encode the clips `make(0)` to `make(count - 1)`, unless an earlier run has."""

    def encode(index: int) -> tuple[Clip, np.ndarray]:
        clip, audio = make(index)
        steps = (states(audio) - standard[0]) / (standard[1] * STEP)
        return clip, np.rint(steps).clip(-127, 127).astype(np.int8)

    def write() -> tuple[list[Clip], list[int]]:
        clips, edges = [], [0]
        _encoder()
        with path.open("wb") as file, ThreadPoolExecutor(2) as pool:
            for clip, rows in pool.map(encode, range(count)):
                file.write(rows.tobytes())
                clips.append(clip)
                edges.append(edges[-1] + len(rows))
        return clips, edges

    clips, edges = cached(path.with_suffix(".index"), write)
    return Shard(np.memmap(path, np.int8, "r").reshape(-1, WIDTH), clips, np.array(edges))
