"""A corpus's features on disk, read a batch at a time, so that its size does not bound memory."""

import shutil
import statistics
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from voxveil.activity.features import BANDS, FRAME_RATE, file_windows, logarithm
from voxveil.activity.model import WINDOWS
from voxveil.cache import Arrays, cache_folder, cached, code_digest, digest
from voxveil.corpus.activities import Activities, Example
from voxveil.dsp import Floats
from voxveil.errors import InputError, UsageError
from voxveil.media.read import probe
from voxveil.parallel import Progress, cores
from voxveil.storage import atomic

Indices = NDArray[np.int64]

_KEEP_SECONDS = 7 * 86_400  # Seconds.
_SHARD_RECORDINGS = 64  # Recordings in a file of features.


@dataclass(frozen=True)
class Store:
    """A row is one channel of one window. `places` has its shard and its number in that."""

    folder: Path
    seconds: int
    names: tuple[str, ...]
    places: Indices
    examples: Indices
    windows: Indices
    labels: Indices
    warnings: tuple[str, ...]

    @classmethod
    @contextmanager
    def kept_if_stopped(
        cls, corpus: Activities, folder: Path, progress: Progress
    ) -> Iterator[Self]:
        """Build the store, and delete it at the end: speech can be rebuilt from its features."""
        try:
            yield cls.build(corpus, folder, progress)
        except (InputError, UsageError):
            shutil.rmtree(folder, ignore_errors=True)
            raise
        shutil.rmtree(folder, ignore_errors=True)

    @classmethod
    def build(cls, corpus: Activities, folder: Path, progress: Progress) -> Self:
        """Compute the features that `folder` does not hold yet."""
        sample = corpus.examples[:: len(corpus.examples) // 50 + 1]
        typical = statistics.median(probe(e.path).tracks[0].seconds for e in sample)
        seconds = min(WINDOWS, key=lambda window: abs(window - typical))
        starts = range(0, len(corpus.examples), _SHARD_RECORDINGS)
        tables: list[Indices] = []
        warnings: list[str] = []
        stop = threading.Event()
        with threadpool_limits(1), ThreadPoolExecutor(cores()) as pool, ExitStack() as leaving:
            leaving.callback(stop.set)
            write = partial(_write_shard, corpus.examples, folder, seconds, stop)
            for shard in pool.map(write, starts):
                tables.append(shard["rows"])
                warnings += shard["warnings"].tolist()
                progress("reading the recordings", len(tables) / len(starts))
        rows = np.concatenate(tables)
        windows = np.unique(rows[:, 2:], axis=0, return_inverse=True)[1]
        labels = np.searchsorted(corpus.labels, [e.label for e in corpus.examples])[rows[:, 2]]
        columns = rows[:, :2], rows[:, 2], windows, labels
        return cls(folder, seconds, tuple(corpus.labels), *columns, tuple(warnings))

    def read(self, rows: Indices) -> Floats:
        """Return the rows' log energies, as (rows, frames, bands)."""
        logs = np.empty((len(rows), self.seconds * FRAME_RATE + 1, BANDS), np.float16)
        places = self.places[rows]
        for shard in np.unique(places[:, 0]):
            with (self.folder / f"{shard}.features").open("rb", buffering=0) as file:
                for row in np.flatnonzero(places[:, 0] == shard):
                    file.seek(places[row, 1] * logs[row].nbytes)
                    file.readinto(logs[row].data)
        return torch.from_numpy(logs).float().numpy()  # Many times quicker than NumPy.

    def balanced(self, rows: Indices, most: int) -> Indices:
        """Take at most so many rows of each activity, evenly spread."""
        own = (rows[self.labels[rows] == label] for label in range(len(self.names)))
        return np.concatenate([part[:: (len(part) - 1) // most + 1 or 1] for part in own])


def work_folder(corpus: str, out: Path) -> Path:
    """Name a run's private folder. Delete those of runs that were stopped and never repeated."""
    folder = cache_folder("activity") / f"{digest(out.resolve())}-{corpus}"
    for other in set(folder.parent.iterdir()) - {folder}:
        with suppress(OSError):
            same_output = other.name.split("-")[0] == folder.name.split("-")[0]
            if same_output or time.time() - other.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(other)
    return folder


def corpus_digest(corpus: Activities) -> str:
    """Name the corpus and the code that learns from it, without reading every recording."""
    try:
        stats = ((e, e.path.stat()) for e in corpus.examples)
        files = [(e, stat.st_size, stat.st_mtime_ns) for e, stat in stats]
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror})") from error
    code = code_digest("activity", "activity/training", "learn", "dsp", "media", "metrics")
    return digest(corpus.root.resolve(), files, corpus.folds, code)


def _write_shard(
    examples: Sequence[Example], folder: Path, seconds: int, stop: threading.Event, start: int
) -> Arrays:
    """Return each row's shard, number, example and window, and the recordings' warnings."""

    def write() -> Arrays:
        rows: list[tuple[int, ...]] = []
        warnings = []
        with atomic(folder / f"{start}.features") as temporary, temporary.open("wb") as file:
            for number, example in enumerate(examples[start : start + _SHARD_RECORDINGS], start):
                mended: set[str] = set()
                for window, (energy, _) in enumerate(file_windows(example.path, seconds, mended)):
                    if stop.is_set():
                        raise CancelledError
                    file.write(logarithm(energy).astype(np.float16).tobytes())
                    rows += [(start, len(rows) + c, number, window) for c in range(len(energy))]
                warnings += [f"{example.path}: {warning}" for warning in sorted(mended)]
        return {"rows": np.array(rows, np.int64), "warnings": np.array(warnings, str)}

    return cached(str(start), write, folder)
