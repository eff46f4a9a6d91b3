"""Atomic writes."""

import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from voxveil.errors import OutputError, UsageError, usable_paths, writing

StrPath = str | os.PathLike[str]

PARTS = ".voxveil-*.part"
"""What temporary files are called."""

_OPEN_FILES = Path("/proc/self/fd")


def as_path(path: StrPath | None) -> Path | None:
    """Take a path that may have been left out."""
    return None if path is None else Path(path)


def as_paths(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    """Take one path or several, and drop repeats."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return list(dict.fromkeys(map(Path, listed)))


def real(path: Path) -> Path:
    """Follow all links. Unlike `Path.resolve`, this never raises."""
    return Path(os.path.realpath(path))


def relative_to(root: Path) -> Callable[[Path], str]:
    """Return what names a path under `root`, with slashes. Pathlib's way is slow for many files."""
    prefix = len(str(root / "x")) - 1
    return lambda path: str(path)[prefix:].replace(os.sep, "/")


def identity(path: Path) -> object:
    """Return what all names of one file have in common."""
    try:
        status = path.stat()
    except OSError:
        return real(path)
    return (status.st_dev, status.st_ino) if status.st_ino else real(path)


def state(path: Path) -> tuple[int, int]:
    """Return a file's size and the time of its last change, or zeros if it cannot be seen."""
    try:
        status = path.stat()
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def private_beside(folder: Path) -> Path:
    """Return the usual place for what must not be passed on with a folder."""
    whole = Path(os.path.abspath(folder))  # noqa: PTH100
    return whole.parent / f"{whole.name}.private"


def temporary_in(folder: Path) -> Path:
    """Return a new name for a temporary file."""
    return folder / PARTS.replace("*", secrets.token_hex(8))


@contextmanager
def temporary_folder(parent: Path) -> Iterator[Path]:
    """Give a private folder that lasts as long as the block.

    On Windows, `tempfile` would try new names for hours in a folder without write rights.
    """
    folder = temporary_in(parent)
    with writing(parent):
        folder.mkdir(0o700, parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_exists(*paths: StrPath) -> None:
    """Refuse a mistyped path before the work starts."""
    for path in paths:
        with usable_paths():
            if not Path(path).exists():
                raise UsageError(f"{path}: no such file or folder")


def check_free(path: Path, *, force: bool) -> None:
    """Refuse to replace anything without `force`."""
    if not force and os.path.lexists(path):
        raise OutputError(f"{path}: exists already; use --force to replace it")


def check_writable(folder: Path) -> None:
    """Raise the system's error if no file can be made there. `os.access` misses Windows' rights."""
    probe = temporary_in(folder)
    probe.touch(exist_ok=False)
    probe.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path, *, replace: bool = True, mode: int = 0o666) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds.

    Without `replace`, a file that exists by then is left alone and the write fails.
    """
    with writing(path), ExitStack() as stack:
        path.parent.mkdir(parents=True, exist_ok=True)
        named = temporary_in(path.parent)
        stack.callback(named.unlink, missing_ok=True)
        if (descriptor := _nameless(path.parent, mode)) is None:
            named.touch(mode, exist_ok=False)
            temporary = named
        else:
            stack.callback(os.close, descriptor)
            temporary = _OPEN_FILES / str(descriptor)
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        check_free(path, force=replace)
        if descriptor is not None:  # A link never replaces, even a file that has only just come.
            os.link(temporary, named if replace else path, src_dir_fd=descriptor)
        if replace or descriptor is None:
            named.replace(path)


def _nameless(folder: Path, mode: int) -> int | None:
    """Open a file of which even a kill leaves nothing, where the system has such files."""
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    return None


def private_opener(name: str, flags: int) -> int:
    """For `open`: create a file that only its owner can read."""
    return os.open(name, flags, 0o600)


def check_output(path: Path, inputs: Iterable[StrPath], *, force: bool) -> None:
    """Refuse, before any work, what cannot be written, an input, or a file without `force`."""
    if not os.path.exists(path):
        nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))
        with writing(path):
            check_writable(nearest)
        return
    if not path.is_file() or any(os.path.exists(i) and path.samefile(i) for i in inputs):
        raise UsageError(f"{path}: is an input or a folder; name a new file")
    check_free(path, force=force)
