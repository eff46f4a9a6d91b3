"""Atomic writes."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from voxveil.errors import OutputError, UsageError, writing

StrPath = str | os.PathLike[str]

PARTS = ".voxveil-*.part"
"""What temporary files are called."""


def as_paths(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    """Take one path or several, and drop repeats."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(dict.fromkeys(map(Path, listed)))


def real(path: Path) -> Path:
    """Follow all links. Unlike `Path.resolve`, this never raises."""
    return Path(os.path.realpath(path))


def identity(path: Path) -> object:
    """Return what all names of one file have in common."""
    try:
        status = path.stat()
    except OSError:
        return real(path)
    return (status.st_dev, status.st_ino) if status.st_ino else real(path)


def temporary_in(folder: Path) -> Path:
    """Return a new name for a temporary file."""
    return folder / PARTS.replace("*", secrets.token_hex(8))


@contextmanager
def atomic(path: Path, *, replace: bool = True, mode: int = 0o666) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds.

    Without `replace`, a file that exists by then is left alone and the write fails.
    """
    temporary = temporary_in(path.parent)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.touch(mode, exist_ok=False)
        try:
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if not replace and os.path.lexists(path):
                raise OutputError(f"{path}: exists already")
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def check_output(path: Path, inputs: Iterable[StrPath], *, force: bool) -> None:
    """Refuse, before any work, what cannot be written, an input, or a file without `force`."""
    if not os.path.exists(path):
        nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))
        with writing(path), tempfile.TemporaryFile(dir=nearest):
            return
    if not path.is_file() or any(os.path.exists(i) and path.samefile(i) for i in inputs):
        raise UsageError(f"{path}: is an input or a folder; name a new file")
    if not force:
        raise OutputError(f"{path}: exists already; pass --force to replace it")
