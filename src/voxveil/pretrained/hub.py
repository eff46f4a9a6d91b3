"""From a pinned name to a checked file on disk. This is the only module that uses the network."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import platformdirs

from voxveil.cache import file_digest
from voxveil.errors import ModelError, writing
from voxveil.storage import atomic, check_writable

_NOT_PUBLIC = (401, 403, 404)
_PARTIAL_CONTENT = 206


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
        return _folder(self.repository) / PurePosixPath(self.name).name

    @property
    def part(self) -> Path:
        """Where the start of the file waits after a download was cut."""
        return self.path.with_name(f"{self.path.name}.part")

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
    if pin.matches(pin.path):
        return pin.path
    from filelock import FileLock

    with writing(pin.path):
        pin.path.parent.mkdir(parents=True, exist_ok=True)
        check_writable(models_folder())  # On Windows, a lock that cannot be made is waited for.
        with FileLock(models_folder() / "download.lock"):
            if not pin.matches(pin.path):  # Another run may have just fetched it.
                _resume(pin)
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
            pin.part.unlink(missing_ok=True)


def fetch_named(repository: str, name: str) -> Path:
    """Return a file that has no pin. It is downloaded once, and then never changes."""
    path = _folder(repository) / name.replace("/", "--")
    if not path.exists():
        # It is not resumed: without a checksum, halves of two versions would pass for one file.
        with atomic(path) as temporary, temporary.open("wb") as file:
            if cause := _download(repository, name, "main", file):
                raise ModelError(
                    f"{repository}/{name}: the download failed ({cause}); repeat the command to "
                    "start it again, or get the file elsewhere and give its path"
                )
    return path


def _folder(repository: str) -> Path:
    return models_folder() / repository.replace("/", "--")


def _resume(pin: Pin) -> None:
    """Go on from where the last download was cut, for as long as each try gets further."""
    with pin.part.open("ab") as file:
        cause, reached = None, -1
        while reached < file.tell() < pin.size:
            reached = file.tell()
            cause = _download(pin.repository, pin.name, pin.revision, file)
            if not cause:
                break
    if pin.matches(pin.part):
        pin.part.replace(pin.path)
        return
    if not cause or not 0 < pin.part.stat().st_size < pin.size:
        pin.part.unlink()
    if not cause:
        raise ModelError(
            f"{pin.repository}/{pin.name}: the download is damaged; repeat the command"
        )
    raise ModelError(
        f"{pin.repository}/{pin.name}: the download failed ({cause}); repeat the command to "
        "resume it, or get the models elsewhere and run: voxveil models FOLDER"
    )


def _download(repository: str, name: str, revision: str, file: BinaryIO) -> str | None:
    """Append what the file lacks. Return the cause if the network or the hub fails.

    `hf_hub_download` would report on this machine to the hub, and start a cut file again.
    """
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils.tqdm import tqdm

    headers = {"User-Agent": "voxveil", "Accept-Encoding": "identity"}
    if file.tell():
        headers["Range"] = f"bytes={file.tell()}-"
    try:
        url = hf_hub_url(repository, name, revision=revision)
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        with get_session().stream("GET", url, headers=headers, timeout=timeout) as reply:
            if reply.status_code in _NOT_PUBLIC:
                return f"the hub offers no such public file: status {reply.status_code}"
            if not reply.is_success:
                return f"the hub answers {reply.status_code} {reply.reason_phrase}"
            if file.tell() and reply.status_code != _PARTIAL_CONTENT:
                file.seek(0)
                file.truncate()
            size = file.tell() + int(reply.headers.get("Content-Length", 0))
            with tqdm(
                desc=name, total=size, initial=file.tell(), unit="B", unit_scale=True, disable=None
            ) as bar:
                for block in reply.iter_bytes():
                    bar.update(file.write(block))
    except Exception as error:  # The hub's client lets its transports' own exceptions through.
        if isinstance(error, OSError) and error.errno:  # The disk's, for `writing` to explain.
            raise
        return str(error) or "the connection broke"
    return None
