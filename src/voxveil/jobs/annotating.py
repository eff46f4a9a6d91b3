"""Give each recording its turns and its spans to mute."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from voxveil.corpus import annotations, folder
from voxveil.corpus.span import Span, parse_time
from voxveil.errors import InputError, UsageError
from voxveil.jobs.matching import Recordings
from voxveil.jobs.plan import Task
from voxveil.storage import StrPath

Spans = dict[Task, list[Span]]
Mute = StrPath | Iterable[tuple[float | str, float | str]]

_DASH = re.compile(r"[-\u2013\u2014]|\bto\b")


def files_of(path: Path) -> list[Path]:
    """Return an annotation file, or those in a folder."""
    if not os.path.exists(path):
        raise UsageError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    return [file for file in folder.walk(path) if not file.name.startswith(".")]


def read_turns(path: Path, recordings: Recordings) -> Spans:
    """Read a file or a folder of turns. Those of other recordings are left out."""
    found = _gather(path, recordings, annotations.read_turns, strict=False)
    if not any(found.values()):
        raise InputError(f"{path}: has no turns for any of the recordings")
    return found


def read_mutes(mute: Mute, recordings: Recordings) -> Spans:
    """Read spans from a file, a folder or the option itself. Each must find its recording."""
    if (
        isinstance(mute, str)
        and not os.path.exists(mute)
        and mute[:1].isdigit()
        and _DASH.search(mute)
        and Path(mute).suffix.lower() not in annotations.READERS
    ):
        parts = re.split(";" if ";" in mute else ",", mute)
        pairs = [tuple(_DASH.split(part)) for part in parts if part.strip()]
    elif isinstance(mute, str | os.PathLike):
        return _gather(Path(mute), recordings, annotations.read_mutes, strict=True)
    else:
        pairs = [tuple(map(str, pair)) for pair in mute]
    if len(recordings.tasks) > 1:
        raise UsageError("--mute: times alone fit one recording; give a table with a file column")
    return {recordings.tasks[0]: list(map(_typed, pairs))}


def _typed(times: tuple[str, ...]) -> Span:
    try:
        seconds = [parse_time(time, "--mute") for time in times]
    except InputError as error:
        raise UsageError(str(error)) from None
    if len(seconds) != 2 or seconds[0] >= seconds[1]:
        raise UsageError(f"--mute: {'-'.join(times)} is not a span such as 1:23-1:25.5")
    return Span(seconds[0], seconds[1])


def _gather(
    path: Path, recordings: Recordings, read: Callable[[Path], list[Span]], *, strict: bool
) -> Spans:
    found: Spans = defaultdict(list)
    for file, own in _files(path, recordings, strict):
        by_name = defaultdict(list)
        for span in read(file):
            by_name[span.recording].append(span)
        for name, spans in by_name.items():
            task = recordings.find(name, file) if name else own
            # An RTTM's ids often differ from the files' names.
            task = task or (own if not strict and len(by_name) == 1 else None)
            if task:
                found[task] += spans
            elif not name:
                raise InputError(f"{file}: does not say which recording its spans are in")
            elif strict:
                raise InputError(f"{file}: names {name}, which is not among the recordings")
    return dict(found)


def _files(path: Path, recordings: Recordings, strict: bool) -> Iterator[tuple[Path, Task | None]]:
    """Yield each annotation, and the recording that its own name points to."""
    sources = {task.source for task in recordings.tasks}
    for file in files_of(path):
        if file == path and len(recordings.tasks) == 1:
            yield file, recordings.tasks[0]
        elif file == path:
            yield file, recordings.find(file.stem, file)
        elif file.suffix.lower() in annotations.READERS:
            own = recordings.find(file.relative_to(path).with_suffix("").as_posix(), file)
            if own or strict or file.suffix.lower() == ".rttm":
                yield file, own
        elif strict and file not in sources and not folder.is_recording(file):
            raise InputError(f"{file}: needs one of the endings {' '.join(annotations.READERS)}")
