"""Which recording a name in a table or an annotation means."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from voxveil.errors import InputError
from voxveil.pipeline.job import Job

_Index = dict[str, list[Job]]


class Recordings:
    """A name is a Kaldi id, or a path or its last parts, with or without the ending."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.jobs = jobs

    def find(self, name: str, place: Path) -> Job | None:
        """Return the one recording of that name, or None. `place` is the file that names it."""
        name = _tidy(name)
        found = self._exact.get(name) or self._loose.get(name.casefold(), [])
        if len(found) > 1:
            raise InputError(f"{place}: {name} could be {found[0].name} or {found[1].name}")
        return found[0] if found else None

    def beside(self, annotation: Path) -> Job | None:
        """Return the recording that has the annotation's path, but for the ending."""
        own = self._paths.get(os.path.splitext(os.path.abspath(annotation))[0], [])  # noqa: PTH100, PTH122
        if len(own) > 1:
            raise InputError(f"{annotation}: could belong to {own[0].name} or {own[1].name}")
        return own[0] if own else None

    @cached_property
    def _paths(self) -> _Index:
        paths = ((os.path.abspath(job.source), job) for job in self.jobs)  # noqa: PTH100
        return _index((p, job) for path, job in paths for p in {path, path.rpartition(".")[0]})

    @cached_property
    def _exact(self) -> _Index:
        whole = _index((_tidy(job.name), job) for job in self.jobs)
        return _index((name.rpartition(".")[0], own[0]) for name, own in whole.items()) | whole

    @cached_property
    def _loose(self) -> _Index:
        return _index((name, job) for job in self.jobs for name in set(_forms(job)))


def _index(pairs: Iterable[tuple[str, Job]]) -> _Index:
    index = defaultdict(list)
    for name, job in pairs:
        index[name].append(job)
    return dict(index)


def _forms(job: Job) -> Iterator[str]:
    yield _tidy(job.name).casefold()
    path = _tidy(str(job.source.absolute())).casefold()
    for form in (path, path.removesuffix(job.source.suffix.casefold())):
        while form:
            yield form
            form = form.partition("/")[2]


def _tidy(name: str) -> str:
    return normalize("NFC", name.replace("\\", "/")).removeprefix("./").lstrip("/")
