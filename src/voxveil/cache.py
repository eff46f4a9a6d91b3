"""Slow results, kept for this user alone and named after all that decides them."""

import hashlib
import os
import threading
import zipfile
from collections.abc import Callable
from functools import cache, wraps
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import platformdirs
from numpy.typing import NDArray

from voxveil.errors import OutputError, reading
from voxveil.storage import atomic

Arrays = dict[str, NDArray[Any]]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

# NumPy parses an array's header as Python, which two threads cannot do at once in Python 3.11.
_reading = threading.Lock()


def once(make: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Keep results in memory. Unlike with `functools.cache`, two threads never both make one."""
    kept: Callable[..., _Result] = cache(make)
    making = threading.Lock()

    @wraps(make)
    def get(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with making:
            return kept(*arguments, **options)

    return get


def digest(*parts: object) -> str:
    """Name a list of plain values."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def file_digest(path: Path) -> str:
    """Name a file by its content."""
    with reading(path), path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@cache
def code_digest(*parts: str) -> str:
    """Name the code and weights in these files and folders of the package, and its libraries."""
    files = []
    for part in (Path(__file__).parent / part for part in parts):
        files += [part] if part.is_file() else sorted(part.rglob("*.*"))
    return digest(_libraries(), [file_digest(f) for f in files if f.parent.name != "__pycache__"])


@cache
def _libraries() -> list[str]:
    names = "av ctranslate2 kaldi-native-fbank numpy onnxruntime scipy soxr torch"
    return [library.version for name in names.split() for library in distributions(name=name)]


def cache_folder(purpose: str = "audit") -> Path:
    """Return the folder, which only its owner can enter. What it holds can identify speakers."""
    base = os.environ.get("VOXVEIL_CACHE") or platformdirs.user_cache_path("voxveil", False)
    folder = Path(base) / purpose
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise OutputError(f"{folder}: cannot be the cache ({error.strerror})") from error
    return folder


def cached(name: str, make: Callable[[], Arrays], folder: Path | None = None) -> Arrays:
    """Return the arrays of that name, making them if they are missing or damaged."""
    path = (folder or cache_folder()) / f"{name}.npz"
    try:
        with _reading, np.load(path) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        pass
    arrays = make()
    with atomic(path, mode=0o600) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    return arrays
