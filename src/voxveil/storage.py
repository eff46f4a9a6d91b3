"""Atomic writes."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from voxveil.errors import OutputError, UsageError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic(path: Path, *, replace: bool = True, mode: int = 0o666) -> Iterator[Path]:
    """Give a temporary path to write to, which becomes `path` only if the block succeeds.

    Without `replace`, a file that exists by then is left alone and the write fails.
    """
    temporary = path.with_name(f".voxveil-{secrets.token_hex(8)}.part")
    try:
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
    except OSError as error:
        raise OutputError(f"{path}: cannot be written ({error.strerror})") from error


def check_output(path: Path, inputs: Iterable[StrPath], *, force: bool) -> None:
    """Refuse, before any work, what cannot be written, an input, or a file without `force`."""
    if not os.path.exists(path):
        nearest = next(folder for folder in path.absolute().parents if os.path.exists(folder))
        try:
            with tempfile.TemporaryFile(dir=nearest):
                return
        except OSError as error:
            raise OutputError(f"{path}: cannot be written ({error.strerror})") from error
    if not path.is_file() or any(os.path.exists(i) and path.samefile(i) for i in inputs):
        raise UsageError(f"{path}: is an input or a folder; name a new file")
    if not force:
        raise OutputError(f"{path}: exists already; pass --force to replace it")
