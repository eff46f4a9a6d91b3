"""Folders that hold a recording only while it is being worked on."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from voxveil.cache import cache_folder
from voxveil.errors import writing
from voxveil.storage import check_writable, temporary_folder


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a private folder that lasts as long as the block. Delete any that a kill left."""
    base = cache_folder("ui")
    with ExitStack() as stack:
        with writing(base):
            check_writable(base)  # On Windows, a lock that cannot be made is waited for.
            with FileLock(base / "lock"):
                for old in filter(Path.is_dir, list(base.iterdir())):
                    with suppress(Timeout):
                        FileLock(old / "lock", timeout=0).acquire().lock.release()
                        shutil.rmtree(old, ignore_errors=True)
                folder = stack.enter_context(temporary_folder(base))
                stack.enter_context(FileLock(folder / "lock"))
        yield folder
