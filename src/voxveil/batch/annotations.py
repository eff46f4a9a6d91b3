"""Give each recording its turns and its spans to mute."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from voxveil.batch.matching import Recordings
from voxveil.batch.plan import Plan
from voxveil.corpus import annotations, folder
from voxveil.corpus.times import parse_time
from voxveil.errors import InputError, UsageError
from voxveil.pipeline.copies import find_copies
from voxveil.pipeline.job import Job, Options
from voxveil.storage import StrPath, check_exists, identity
from voxveil.timeline import Segment

Pair = tuple[float | str, float | str]
Mute = StrPath | Iterable[StrPath | Pair]

_DASH = re.compile(r"[-\u2013\u2014]|\bto\b")


def files_of(path: Path) -> list[Path]:
    """Return an annotation file, or those in a folder."""
    check_exists(path)
    if not path.is_dir():
        return [path]
    return [file for file in folder.walk(path) if not file.name.startswith(".")]


def annotate(plan: Plan, options: Options) -> None:
    """Give each job its turns and its spans to mute. Turns of other recordings are left out."""
    recordings = Recordings(plan.jobs)
    if isinstance(options.speakers, Path):
        for job, turns in _gather(options.speakers, recordings, strict=False):
            job.turns += turns
        if not any(job.turns for job in plan.jobs):
            raise InputError(f"{options.speakers}: has no turns for any of the recordings")
    if options.mute and plan.jobs:
        for item in options.mute:
            if isinstance(item, Path):
                for job, spans in _gather(item, recordings, strict=True):
                    job.mutes += spans
            elif len(plan.jobs) == 1:
                plan.jobs[0].mutes.append(item)
            else:
                raise UsageError("--mute: times fit one recording; give a table with a file column")
        _mute_copies(plan)


def _mute_copies(plan: Plan) -> None:
    """Mute a recording's spans in its links and copies too, or they would publish its secrets."""
    by_file, added = defaultdict(list), []
    for job in plan.jobs:
        by_file[identity(job.source)].append(job)
    for jobs in by_file.values():
        spans = list(dict.fromkeys(span for job in jobs for span in job.mutes))
        added += [job for job in jobs if set(job.mutes) != set(spans)]
        for job in jobs:
            job.mutes = list(spans)
    muted = {jobs[0].source: jobs[0].mutes for jobs in by_file.values() if jobs[0].mutes}
    others = {jobs[0].source: jobs for jobs in by_file.values() if not jobs[0].mutes}
    for original, copy in find_copies(list(muted), list(others)):
        for job in others[copy]:
            job.mutes += muted[original]
            added.append(job)
    what = "Files that hold the same recording as another, and so lost its spans too"
    plan.note(what, (job.source for job in dict.fromkeys(added)))


def parse_mute(mute: Mute | None) -> list[Path | Segment]:
    """Tell files and folders from times."""
    found: list[Path | Segment] = []
    items = [mute] if isinstance(mute, str | os.PathLike) else list(mute or [])
    for item in items:
        if isinstance(item, tuple | list):
            found.append(_typed(tuple(map(str, item))))
        elif not isinstance(item, str | os.PathLike) or item == "":
            raise UsageError(f"--mute takes files, or spans with a start and an end, not {item!r}")
        elif isinstance(item, str) and _is_typed(item):
            parts = re.split(";" if ";" in item or len(_DASH.findall(item)) == 1 else ",", item)
            found += [_typed(tuple(_DASH.split(part))) for part in parts if part.strip()]
        else:
            found.append(Path(item))
    return found


def _is_typed(text: str) -> bool:
    named = os.path.exists(text) or Path(text).suffix.lower() in annotations.READERS
    return not named and text.lstrip(" .")[:1].isdigit() and bool(_DASH.search(text))


def _typed(times: tuple[str, ...]) -> Segment:
    try:
        seconds = [parse_time(time, "--mute") for time in times]
    except InputError as error:
        raise UsageError(str(error)) from None
    if len(seconds) != 2 or seconds[0] >= seconds[1]:
        raise UsageError(
            f"--mute: {'-'.join(times)} is not a span such as 1:23-1:25.5 or 2,5-3;4-5"
        )
    return Segment(seconds[0], seconds[1])


def _gather(
    path: Path, recordings: Recordings, strict: bool
) -> Iterator[tuple[Job, list[Segment]]]:
    """Read spans to mute if `strict`, since none of them may be lost, and otherwise turns."""
    read = annotations.read_mutes if strict else annotations.read_turns
    if not (files := list(_files(path, recordings, strict))):
        raise InputError(f"{path}: holds no annotation of any of the recordings")
    for file in files:
        by_name = read(file, partial(recordings.find, place=file))
        for name, spans in by_name.items():
            job = recordings.find(name, file) if name else None
            # An RTTM's ids often differ from the files' names.
            if not job and (not name or (not strict and len(by_name) == 1)):
                job = _owner(file, path, recordings)
            if job:
                yield job, spans
            elif not name:
                raise InputError(f"{file}: does not say which recording its spans are in")
            elif strict:
                raise InputError(f"{file}: names {name}, which is not among the recordings")


def _files(path: Path, recordings: Recordings, strict: bool) -> Iterator[Path]:
    """Yield the annotations. A folder of turns may hold other things too."""
    for file in files_of(path):
        ending = file.suffix.lower()
        if file == path or ending == ".rttm":
            yield file
        elif ending in annotations.READERS:
            if strict or (_owner(file, path, recordings) and annotations.may_hold_turns(file)):
                yield file
        elif strict and not folder.is_recording(file):
            raise InputError(f"{file}: needs one of the endings {' '.join(annotations.READERS)}")


def _owner(file: Path, given: Path, recordings: Recordings) -> Job | None:
    """Return the recording that an annotation's own name points to."""
    if file == given and len(recordings.jobs) == 1:
        return recordings.jobs[0]
    name = file.stem if file == given else file.relative_to(given).with_suffix("").as_posix()
    return recordings.beside(file) or recordings.find(name, file)
