"""Neutral names for files, folders and speakers."""

import os
from base64 import b32encode
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from voxveil.batch.plan import Plan
from voxveil.corpus import kaldi
from voxveil.corpus.table import format_rows, read_rows
from voxveil.keys import Key
from voxveil.pipeline.job import Job
from voxveil.storage import atomic

MAPPING = "names.csv"

_COLUMNS = ("kind", "original", "new")
_EPOCH = 946_684_800  # The first of January 2000.


class Names:
    """A name follows from the old one and the key alone, so it is the same in every run."""

    def __init__(self, key: Key) -> None:
        self._key = key.derive("names")
        self._given: dict[tuple[str, str], str] = {}
        self._speakers: dict[str, str] = {}

    def rename(self, plan: Plan) -> None:
        """Give each job its new target, unless the user has named that."""
        if plan.index and (plan.source / "utt2spk").exists():
            self._speakers = kaldi.read_table(plan.source / "utt2spk")
        for job in plan.jobs:
            if job.target != plan.target:
                job.target = plan.target / self._path(job, bool(plan.index))
        # The order in which files are made would tell that of their old names.
        plan.jobs.sort(key=lambda job: str(job.target))
        plan.check_apart()

    def rename_lists(self, plan: Plan) -> dict[Path, bytes]:
        """Return each list with its new ids, or refuse one in which an old id would remain."""
        return {source: kaldi.rewrite(source, self.kaldi_id) for source, _ in plan.copies}

    def kaldi_id(self, kind: str, old: str) -> str:
        """Rename a speaker, or a recording or an utterance, which starts with its speaker."""
        if kind == "id" and old in self._speakers:
            speaker = self.kaldi_id("speaker", self._speakers[old])
            return self._note(kind, old, f"{speaker}-{self._draw(kind, old)}")
        return self._note(kind, old, self._draw(kind, old))

    def write(self, private: Path) -> None:
        """Write the mapping as CSV, with all of the earlier one, whose files may be out."""
        earlier, listed = private / MAPPING, []
        if earlier.exists():
            listed = read_rows(earlier, {name: name for name in _COLUMNS}, needed=_COLUMNS)
        rows: dict[tuple[str, ...], dict[str, str]]
        rows = {(*old, new): {} for old, new in self._given.items()}
        rows |= {tuple(row[name] for name in _COLUMNS): row for row in listed}
        added = list(dict.fromkeys(n for row in listed for n in row if n and n not in _COLUMNS))
        table = [(*key, *(rows[key].get(name, "") for name in added)) for key in sorted(rows)]
        with atomic(earlier, mode=0o600) as temporary:
            temporary.write_bytes(format_rows([(*_COLUMNS, *added), *table]))

    def _path(self, job: Job, is_kaldi: bool) -> str:
        if is_kaldi:
            return f"wav/{self.kaldi_id('id', job.name)}.wav"
        name = self._draw("file", job.name) + job.target.suffix.lower()
        return self._note("file", job.name, self._folder(job.name.rpartition("/")[0]) + name)

    def _folder(self, old: str) -> str:
        if old and ("folder", old) not in self._given:
            parent = self._folder(old.rpartition("/")[0])
            self._note("folder", old, parent + self._draw("folder", old))
        return old and f"{self._given['folder', old]}/"

    def _draw(self, kind: str, old: str) -> str:
        # With a letter first, no spreadsheet takes it for a number.
        return kind[0] + b32encode(self._key.derive(f"{kind} {old}").secret)[:13].decode().lower()

    def _note(self, kind: str, old: str, new: str) -> str:
        self._given[kind, old] = new
        return new


def clear_times(paths: Iterable[Path]) -> None:
    """Give files or folders the same time as all others."""
    for path in paths:
        with suppress(OSError):  # It then keeps the time of the run.
            os.utime(path, (_EPOCH, _EPOCH))
