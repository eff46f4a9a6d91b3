"""From a pinned name to a checked file on disk. This is the only module that uses the network."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs

from voxveil.errors import ModelError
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
        return models_folder() / self.repository.replace("/", "--") / PurePosixPath(self.name).name

    def matches(self, file: Path) -> bool:
        """Tell whether the file is the pinned one."""
        if not file.is_file() or file.stat().st_size != self.size:
            return False
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest() == self.sha256


def models_folder() -> Path:
    """Return the folder that holds downloaded models and the graphs built from them."""
    default = platformdirs.user_cache_path("voxveil", appauthor=False) / "models"
    return Path(os.environ.get("VOXVEIL_MODELS") or default)


def fetch(pin: Pin) -> Path:
    """Return the pinned file, which is downloaded unless an intact copy is there."""
    if not pin.matches(pin.path):
        _download(pin)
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


def _download(pin: Pin) -> None:
    from huggingface_hub import hf_hub_download

    name = f"{pin.repository}/{pin.name}"
    staging = pin.path.parent / "download"
    try:
        file = Path(
            hf_hub_download(pin.repository, pin.name, revision=pin.revision, local_dir=staging)
        )
    except Exception as error:  # The hub's client lets its transports' own exceptions through.
        raise ModelError(
            f"{name}: the download failed ({type(error).__name__}); "
            "run `voxveil models` to try again, or `voxveil models FOLDER` with a copy"
        ) from error
    if not pin.matches(file):
        file.unlink()
        raise ModelError(f"{name}: the download is damaged; run `voxveil models` to try again")
    file.replace(pin.path)
