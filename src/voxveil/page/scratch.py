"""Folders that hold a recording only while it is being worked on."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from voxveil.cache import cache_folder
from voxveil.errors import writing


@contextmanager
def scratch() -> Iterator[Path]:
    """Give a private folder that lasts as long as the block. Delete any that a kill left."""
    base = cache_folder("ui")
    with writing(base), FileLock(base / "lock"):
        for old in filter(Path.is_dir, list(base.iterdir())):
            with suppress(Timeout):
                FileLock(old / "lock", timeout=0).acquire().lock.release()
                shutil.rmtree(old, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=base))
        held = FileLock(folder / "lock").acquire()
    try:
        with held:
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
