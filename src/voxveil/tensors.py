"""Files of named arrays with versioned notes, as safetensors."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from voxveil.errors import ModelError
from voxveil.storage import atomic

_MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class Format:
    """A format's name in the file, its newest version, and what a message calls such a file."""

    name: str
    version: int
    kind: str

    @contextmanager
    def read(self, path: Path) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
        """Give the notes and the arrays. If the block trips over them, the file is damaged."""
        try:
            if path.stat().st_size > _MAX_BYTES or not path.is_file():
                raise ValueError
            with safe_open(path, "numpy") as file:
                notes = json.loads(file.metadata()[self.name])
                if notes["version"] > self.version:
                    raise ModelError(f"{path}: is from a newer voxveil; upgrade to use it")
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            yield notes, arrays
        except OSError as error:
            raise ModelError(f"{path}: cannot be read ({error.strerror or error})") from error
        except (SafetensorError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: is damaged, or is not {self.kind}") from error

    def write(
        self,
        path: Path,
        notes: Mapping[str, object],
        arrays: Mapping[str, NDArray[Any]],
        *,
        replace: bool,
    ) -> None:
        """Write a file, whole or not at all."""
        ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        with atomic(path, replace=replace) as temporary:
            text = json.dumps({"version": self.version, **notes})
            temporary.write_bytes(save(ordered, {self.name: text}))
