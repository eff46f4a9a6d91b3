"""From a pinned name to a checked file on disk. This is the only module that uses the network."""

import os
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs

from voxveil.cache import file_digest
from voxveil.errors import ModelError, writing
from voxveil.storage import atomic


@dataclass(frozen=True)
class Pin:
    """One exact file on the Hugging Face hub."""

    repository: str
    revision: str
    name: str
    size: int
    sha256: str

    @property
    def path(self) -> Path:
        """Where the file is kept."""
        return _place(self.repository, self.name)

    def matches(self, file: Path) -> bool:
        """Tell whether the file is the pinned one."""
        sized = file.is_file() and file.stat().st_size == self.size
        return sized and file_digest(file) == self.sha256


def models_folder() -> Path:
    """Return the folder that holds downloaded models and the graphs built from them."""
    default = platformdirs.user_cache_path("voxveil", appauthor=False) / "models"
    return Path(os.environ.get("VOXVEIL_MODELS") or default)


def fetch(pin: Pin) -> Path:
    """Return the pinned file, which is downloaded unless an intact copy is there."""
    if not pin.matches(pin.path):
        _download(pin.repository, pin.name, pin.revision, pin.matches)
    return pin.path


def adopt(pins: Iterable[Pin], folder: Path) -> None:
    """Copy the pinned files from anywhere under a folder, whatever they are called there."""
    files = list(folder.rglob("*"))
    for pin in pins:
        if pin.matches(pin.path):
            continue
        found = next(filter(pin.matches, files), None)
        if found is None:
            raise ModelError(f"{folder}: holds no intact copy of {pin.repository}/{pin.name}")
        with atomic(pin.path) as temporary:
            shutil.copyfile(found, temporary)


def fetch_named(repository: str, name: str) -> Path:
    """Return a file that has no pin. It is downloaded once, and then never changes."""
    path = _place(repository, name)
    if not path.exists():
        _download(repository, name, None, Path.exists)
    return path


def _place(repository: str, name: str) -> Path:
    return models_folder() / repository.replace("/", "--") / PurePosixPath(name).name


def _download(
    repository: str, name: str, revision: str | None, intact: Callable[[Path], bool]
) -> None:
    from filelock import FileLock
    from huggingface_hub import hf_hub_download

    path = _place(repository, name)
    staging = path.with_name("download")
    with writing(path):
        staging.mkdir(parents=True, exist_ok=True)
        lock = FileLock(staging / "lock").acquire()
    with lock:
        if intact(path):  # Another run has just fetched it.
            return
        try:
            file = Path(hf_hub_download(repository, name, revision=revision, local_dir=staging))
        except Exception as error:  # The hub's client lets its transports' own exceptions through.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise ModelError(
                f"{repository}/{name}: the download failed ({cause}); repeat the command, "
                "or get the models elsewhere and run: voxveil models FOLDER"
            ) from error
        if not intact(file):
            file.unlink()
            raise ModelError(f"{repository}/{name}: the download is damaged; repeat the command")
        file.replace(path)
