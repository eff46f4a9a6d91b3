"""The private record of what was written to a folder, by which a run is resumed."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

from voxveil.cache import cache_folder, digest, file_digest
from voxveil.errors import InputError, OutputError, UsageError, reading, writing
from voxveil.storage import PARTS, private_opener, real, relative_to

NAME = "voxveil-manifest.jsonl"
STARTED, WRITTEN, FAILED = "started", "written", "failed"

_VERSION = 1

Entry = dict[str, Any]


class Manifest:
    """Lines of JSON, of which the last about each output counts.

    An output is noted as started before it can exist, so a kill never leaves one unaccounted for.
    """

    def __init__(self, file: IO[bytes], path: Path, root: Path, settings: Entry) -> None:
        self._file, self._path, self._root, self.settings = file, path, root, settings
        self.private, self.name = path.parent, relative_to(root)
        file.seek(0)
        content = file.read()
        self._cut = "\n" if content[-1:] not in b"\n" else ""
        self.entries, owner = _parse(content, path)
        self._owner = owner or root

    @classmethod
    @contextmanager
    def open(cls, private: Path, root: Path, settings: Entry) -> Iterator[Self]:
        """Lock the manifest of the folder `root`, and note a run's settings."""
        path = private / NAME
        with ExitStack() as stack:
            # Against a run with other records. A job can do without a cache, so it goes on then.
            with suppress(OutputError):
                stack.enter_context(_locked(cache_folder("locks") / digest(real(root)), root))
            with writing(path):
                private.mkdir(0o700, parents=True, exist_ok=True)
                stack.enter_context(_locked(private / "lock", root))
                file = stack.enter_context(open(path, "a+b", 0, opener=private_opener))
            manifest = cls(file, path, root, settings)
            manifest._check_owner()
            manifest._append([{"version": _VERSION, "folder": real(root), "settings": settings}])
            manifest._sweep()
            try:
                yield manifest
            finally:
                manifest._sweep()

    def ours(self, name: str) -> bool:
        """Tell whether the file is there, and is as we wrote it."""
        entry, path = self.entries.get(name), self._root / name
        if entry is None or entry["outcome"] == FAILED or not os.path.isfile(path):  # noqa: PTH113
            return False
        if entry["outcome"] == STARTED:
            return True
        return entry.get("state") == _state(path) or entry.get("sha256") == file_digest(path)

    def remove(self, name: str) -> None:
        """Delete an output of ours, and any folders that it leaves empty."""
        if os.path.isabs(name) or ".." in name.split("/"):  # noqa: PTH117
            return
        with writing(self._root / name):
            (self._root / name).unlink(missing_ok=True)
        with suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self._root / folder).rmdir()

    def start(self, entry: Entry) -> None:
        """Note an output that is about to be written."""
        self._append([entry | {"outcome": STARTED}])

    def finish(self, name: str, **details: object) -> None:
        """Note an output that is whole."""
        path = self._root / name
        checks = {"sha256": file_digest(path), "state": _state(path)}
        self._append([self.entries[name] | details | checks | {"outcome": WRITTEN}])

    def fail(self, name: str, error: str) -> None:
        """Note an output that was not written."""
        self._append([self.entries[name] | {"outcome": FAILED, "error": error}])

    def refuse(self, failures: Iterable[tuple[Path, str]]) -> None:
        """Note inputs that were not even tried."""
        self._append({"source": str(source), "refused": error} for source, error in failures)

    def _check_owner(self) -> None:
        """Two folders would share voices and names. One that was moved or copied is let through."""
        same = self._owner.name == real(self._root).name and not os.path.exists(self._owner)
        if same or real(self._owner) == real(self._root):
            return
        written = [name for name, entry in self.entries.items() if entry["outcome"] == WRITTEN]
        if self.entries and not any(map(self.ours, written)):
            raise UsageError(
                f"{self._path.parent}: holds the records of {self._owner}; "
                "give each output a --private of its own, or delete those"
            )

    def _append(self, entries: Iterable[Entry]) -> None:
        lines = []
        for entry in entries:
            lines.append(json.dumps(entry, default=str))
            if "outcome" in entry:
                self.entries[entry["target"]] = entry
        rest = memoryview((self._cut + "".join(f"{line}\n" for line in lines)).encode())
        self._cut = ""
        with writing(self._path):
            while rest:
                rest = rest[self._file.write(rest) :]

    def _sweep(self) -> None:
        """Delete the temporary files of writers that were killed."""
        for part in self._root.rglob(PARTS):
            with suppress(OSError):
                part.unlink()


def written_files(path: Path) -> set[Path]:
    """Return the outputs that a manifest knows of: where they were written, and beside it."""
    with reading(path):
        entries, owner = _parse(path.read_bytes(), path)
    beside = real(path).parent.with_suffix("")
    roots = {owner or beside, beside}
    return {real(root / name) for root in roots for name in entries}


def _parse(content: bytes, path: Path) -> tuple[dict[str, Entry], Path | None]:
    """Return the last entry about each output, and the folder that holds them."""
    entries, owner = {}, None
    for line in content.splitlines():
        try:
            entry = json.loads(line)
            if "version" in entry and entry["version"] > _VERSION:
                raise InputError(f"{path}: is from a newer voxveil; upgrade to use it")
            if "folder" in entry:
                owner = Path(entry["folder"])
            if "outcome" in entry:
                entries[entry["target"]] = entry
        except (ValueError, LookupError, TypeError):
            pass  # A line that a kill or a full disk cut. What it was about is done again.
    return entries, owner


def _locked(path: Path, root: Path) -> AbstractContextManager[object]:
    from filelock import FileLock, Timeout  # Slow to load, and one file needs no lock.

    with writing(path):
        try:
            return FileLock(path, timeout=0).acquire()
        except Timeout:
            message = f"{root}: another run is writing to it; wait until that ends"
            raise UsageError(message) from None


def _state(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
