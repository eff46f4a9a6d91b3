"""Target voices, each averaged over several speakers, and their file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from numpy.random import Generator

from voxveil.cache import digest
from voxveil.dsp import Floats
from voxveil.dsp.bands import BANDS
from voxveil.errors import ModelError
from voxveil.methods.baselines import acoustic
from voxveil.tensors import Format

SHIPPED = Path(__file__).with_name("pool.safetensors")
CLASSES, MAX_VOICES = 32, 500
SEXES = ("", "f", "m")

_FORMAT = Format("voxveil-pool", 1, "from voxveil pool")


@dataclass(frozen=True, eq=False)
class Pool:
    """The first four arrays have a row for each voice.

    `sexes` are places in `SEXES`, `pitches` the mean and the deviation of the log pitch, and
    `classes` typical shapes of voiced frames. `(embedding - centre) @ whitening` has a variance of
    1 within a speaker, and of `between` among speakers.
    """

    sexes: Floats
    pitches: Floats
    classes: Floats
    embeddings: Floats
    centre: Floats
    whitening: Floats
    between: Floats

    @classmethod
    def open(cls, path: str | None) -> "Pool":
        """Return the user's pool, or else ours."""
        return _shipped() if path is None else cls.load(Path(path))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a pool file."""
        with _FORMAT.read(path) as (notes, arrays):
            if notes["encoder"] != acoustic.checksum("speaker"):
                raise ModelError(f"{path}: is from another speaker encoder; build it again")
            pool = cls(**{name: array.astype(np.float32) for name, array in arrays.items()})
            pool._check()
        return pool

    def save(self, path: Path, *, replace: bool) -> None:
        """Write the pool file."""
        arrays = {name: np.asarray(array, np.float32) for name, array in vars(self).items()}
        _FORMAT.write(path, {"encoder": acoustic.checksum("speaker")}, arrays, replace=replace)

    def draw(self, count: int, rng: Generator) -> list[int]:
        """Draw voices, using each before any comes again."""
        order = rng.random(len(self.sexes)).argsort()
        return [int(order[index % len(order)]) for index in range(count)]

    def __repr__(self) -> str:
        return f"Pool({digest([array.tobytes() for array in vars(self).values()])})"

    def _check(self) -> None:
        count, size = len(self.sexes), acoustic.EMBEDDING
        rows = [(count,), (count, 2), (count, CLASSES, BANDS), (count, size)]
        arrays = vars(self).values()
        if [array.shape for array in arrays] != [*rows, (size,), (size, size), (size,)]:
            raise ValueError
        if not 0 < count <= MAX_VOICES or not all((np.abs(a) < 1e4).all() for a in arrays):
            raise ValueError


@cache
def _shipped() -> Pool:
    return Pool.load(SHIPPED)
