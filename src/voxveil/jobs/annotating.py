"""Give each recording its turns and its spans to mute."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from voxveil.corpus import annotations, folder
from voxveil.corpus.span import Span
from voxveil.corpus.times import parse_time
from voxveil.errors import InputError, UsageError
from voxveil.jobs.matching import Recordings
from voxveil.jobs.plan import Task
from voxveil.storage import StrPath
from voxveil.timeline import Segment

Spans = dict[Task, list[Span]]
Pair = tuple[float | str, float | str]
Mute = StrPath | Iterable[StrPath | Pair]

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


def parse_mute(mute: Mute | None) -> list[Path | Span]:
    """Tell files and folders from times."""
    found: list[Path | Span] = []
    for item in [mute] if isinstance(mute, str | os.PathLike) else mute or ():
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


def read_mutes(mute: Iterable[Path | Span], recordings: Recordings) -> Spans:
    """Give each span to its recording."""
    found: Spans = defaultdict(list)
    for item in mute:
        if isinstance(item, Path):
            for task, spans in _gather(
                item, recordings, annotations.read_mutes, strict=True
            ).items():
                found[task] += spans
        elif len(recordings.tasks) == 1:
            found[recordings.tasks[0]].append(item)
        else:
            raise UsageError("--mute: times fit one recording; give a table with a file column")
    return dict(found)


def _is_typed(text: str) -> bool:
    named = os.path.exists(text) or Path(text).suffix.lower() in annotations.READERS
    return not named and text.lstrip(" .")[:1].isdigit() and bool(_DASH.search(text))


def _typed(times: tuple[str, ...]) -> Span:
    try:
        seconds = [parse_time(time, "--mute") for time in times]
    except InputError as error:
        raise UsageError(str(error)) from None
    if len(seconds) != 2 or seconds[0] >= seconds[1]:
        raise UsageError(
            f"--mute: {'-'.join(times)} is not a span such as 1:23-1:25.5 or 2,5-3;4-5"
        )
    return Span(seconds[0], seconds[1])


def _gather(
    path: Path,
    recordings: Recordings,
    read: Callable[..., dict[str, list[Segment]]],
    *,
    strict: bool,
) -> Spans:
    found: Spans = defaultdict(list)
    if not (files := list(_files(path, recordings, strict))):
        raise InputError(f"{path}: holds no annotation of any of the recordings")
    for file in files:
        by_name = read(file, partial(recordings.find, place=file))
        for name, segments in by_name.items():
            spans = [Span(one.start, one.end, one.speaker) for one in segments]
            task = recordings.find(name, file) if name else None
            # An RTTM's ids often differ from the files' names.
            if not task and (not name or (not strict and len(by_name) == 1)):
                task = _owner(file, path, recordings)
            if task:
                found[task] += spans
            elif not name:
                raise InputError(f"{file}: does not say which recording its spans are in")
            elif strict:
                raise InputError(f"{file}: names {name}, which is not among the recordings")
    return dict(found)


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


def _owner(file: Path, given: Path, recordings: Recordings) -> Task | None:
    """Return the recording that an annotation's own name points to."""
    if file == given and len(recordings.tasks) == 1:
        return recordings.tasks[0]
    name = file.stem if file == given else file.relative_to(given).with_suffix("").as_posix()
    return recordings.beside(file) or recordings.find(name, file)
