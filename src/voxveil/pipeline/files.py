"""Send a file through the pipeline."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from voxveil.engine.runner import Engine, Source
from voxveil.errors import LanguageError, LeakError, UnclearError
from voxveil.media.formats import FORMATS
from voxveil.media.read import Recording, decode, probe
from voxveil.media.write import write
from voxveil.methods.base import BLIP
from voxveil.pipeline.job import Converted, Job, Options
from voxveil.pipeline.stages import Pipeline
from voxveil.storage import check_free
from voxveil.timeline import merge


def can_write(path: Path) -> bool:
    """Tell whether the name ends in a format that can be written."""
    return path.suffix.lower() in FORMATS


def writable_name(source: Path, target: Path, options: Options) -> Path:
    """Keep the name, and add an ending if its format cannot be written."""
    if can_write(target):
        return target
    recording = probe(source)
    several = len(recording.tracks) > 1 or ("picture" in options.keep and recording.pictures)
    return target.with_name(target.name + (".mkv" if several else ".wav"))


def count_channels(path: Path) -> int:
    """Count the channels of all tracks."""
    return sum(track.channels for track in probe(path).tracks)


def inspect(job: Job, *, force: bool) -> Recording:
    """Raise whatever can be known to go wrong without converting anything."""
    recording = probe(job.source)
    check_free(job.target, force=force)
    return recording


def convert_file(
    job: Job, options: Options, engine: Engine, progress: Callable[[float], None]
) -> Converted:
    """Write the job's target, whole or not at all. `progress` is told the share that is done."""
    force, picture = options.force, "picture" in options.keep
    recording, pipeline = inspect(job, force=force), Pipeline(job, options, engine, progress)
    warnings = pipeline.warnings
    if not can_write(job.source) and job.target.stem == job.source.name:
        warnings.add(f"this format cannot be written, so the output is {job.target.name}")
    sources = []
    for track in recording.tracks:
        blocks, delay = partial(decode, job.source, track, warnings), track.start - recording.start
        sources.append(Source(blocks, track.rate, track.channels, track.seconds, delay))
    in_step = job.keep_timing or len(sources) > 1 or (picture and bool(recording.pictures))
    try:
        tracks = pipeline.run(sources, keep_timing=in_step)
        audio = [(block.audio for block in track) for track in tracks]
        write(job.target, recording, audio, picture=picture, replace=force, warnings=warnings)
    except (LeakError, LanguageError, UnclearError) as error:
        raise type(error)(f"{job.source}: {error}") from error
    end = pipeline.input_seconds
    job.secrets = [replace(s, end=min(s.end, end)) for s in sorted(job.secrets) if s.start < end]
    return Converted(
        job.source,
        job.target,
        pipeline.output_seconds,
        pipeline.voices,
        tuple(pipeline.all_warnings()),
        muted=tuple((round(s.start, 3), round(s.end, 3)) for s in merge(job.mutes + job.secrets)),
        turns=tuple((round(t.start, 2), round(t.end, 2), t.speaker) for t in pipeline.turns),
        unreviewed=bool(options.redact),
        unclear=options.unclear if any(one.kind != BLIP for one in pipeline.unclear) else "",
    )
