"""Convert one file."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from voxveil.dsp import Floats
from voxveil.engine.runner import Engine, Source
from voxveil.engine.strategy import Casting
from voxveil.errors import LeakError, OutputError
from voxveil.jobs.plan import Task
from voxveil.jobs.report import Converted
from voxveil.media.formats import FORMATS
from voxveil.media.read import Recording, Track, decode, probe
from voxveil.media.write import write


def inspect(task: Task, *, force: bool) -> Recording:
    """Raise whatever can be known to go wrong without converting anything."""
    recording = probe(task.source)
    if not force and os.path.lexists(task.target):
        raise OutputError(f"{task.target}: exists already; use --force to replace it")
    return recording


def convert(
    task: Task,
    engine: Engine,
    casting: Casting,
    *,
    picture: bool,
    force: bool,
    progress: Callable[[float], None],
) -> Converted:
    """Write the task's target, whole or not at all. `progress` is told the share that is done."""
    recording = inspect(task, force=force)
    warnings: set[str] = set()
    if recording.pictures:
        kept = "the picture was copied as it is, and shows whoever is in it"
        warnings.add(kept if picture else "the picture was dropped; --keep picture copies it")
    if FORMATS.get(task.source.suffix.lower()) is None and task.target.stem == task.source.name:
        warnings.add(f"this format cannot be written, so the output is {task.target.name}")
    seconds = dict.fromkeys(recording.tracks, 0.0)

    def counted(track: Track, blocks: Iterator[Floats]) -> Iterator[Floats]:
        for block in blocks:
            yield block
            seconds[track] += len(block) / track.rate
            progress(seconds[track] / max(track.seconds, seconds[track]) if track.seconds else 0)

    sources = [
        Source(partial(decode, task.source, track, warnings), track.rate, track.channels)
        for track in recording.tracks
    ]
    converted, voices = engine.convert(sources, casting, task.speaker)
    tracks = list(map(counted, recording.tracks, converted))
    try:
        write(task.target, recording, tracks, picture=picture, replace=force, warnings=warnings)
    except LeakError as error:
        raise LeakError(f"{task.source}: {error}") from error
    longest = max(seconds.values())
    return Converted(task.source, task.target, longest, voices, tuple(sorted(warnings)))
