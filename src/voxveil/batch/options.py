"""Parse the options that name files, and refuse any that could destroy or publish something."""

import os
from pathlib import Path
from typing import Literal

from voxveil.batch.annotations import files_of
from voxveil.batch.plan import Plan
from voxveil.batch.review import is_ours
from voxveil.errors import UsageError, needs_extra, usable_paths
from voxveil.pipeline.files import inspect
from voxveil.pipeline.job import Options
from voxveil.storage import StrPath, check_exists, check_output, identity, private_beside, real

MAX_SPEAKERS = 32


def parse_speakers(speakers: StrPath | int | None) -> Path | Literal["channels"] | int | None:
    """Tell what `--speakers` was given."""
    if speakers is None:
        return None
    text = str(speakers).strip().lower()
    if isinstance(speakers, str | int) and text.removeprefix("-").isdecimal():
        if not 1 <= int(text) <= MAX_SPEAKERS:
            raise UsageError(f"--speakers takes a count from 1 to {MAX_SPEAKERS}, not {text}")
        return int(text)
    if isinstance(speakers, str) and text == "channels":
        return "channels"
    if not os.path.exists(str(speakers)):
        raise UsageError(f"{speakers}: no such file; --speakers takes turns, channels or a count")
    return Path(str(speakers))


def parse_verifier(name: StrPath | None) -> Path | None:
    """Find the verifier's file."""
    if name is None:
        return None
    with needs_extra("audit"):
        from voxveil.pretrained.verifier import find_verifier
    return find_verifier(name).absolute()


@usable_paths()
def parse_private(private: Path | None, source: Path, target: Path) -> Path | None:
    """Return the place of a folder's records, which is usually beside it."""
    check_exists(source)
    if source.is_dir():
        return private or private_beside(target)
    if private:
        raise UsageError("--private is for the manifest of a folder, and one file has none")
    return None


def check_paths(plan: Plan, options: Options, key: Path | None) -> None:
    """Check the outputs against the inputs, and that no secret lies among the outputs."""
    private = _paths(options.speaker_table, *options.words, *options.mute)
    read = [*private, *_paths(options.speakers, options.verifier)]
    inputs = [file for path in read if os.path.exists(path) for file in files_of(path)]
    if key and identity(key) in map(identity, [*plan.outputs[:1], options.review or plan.target]):
        raise UsageError(f"{key}: is the key, and cannot be an output too")
    private += _paths(key, options.review, options.private, options.rename and options.speakers)
    for path in private:
        if real(path).is_relative_to(real(plan.target)):
            raise UsageError(f"{path}: would be published with the output; keep it elsewhere")
    plan.check_apart(inputs + _paths(key))
    if options.review:
        _check_review(options.review, plan, options, inputs)
    if not options.private:
        (job,) = plan.jobs
        inspect(job, force=options.force or (options.rename and job.target != plan.target))


def _paths(*values: object) -> list[Path]:
    return [value for value in values if isinstance(value, Path)]


def _check_review(review: Path, plan: Plan, options: Options, inputs: list[Path]) -> None:
    if not options.private:
        # The folder of a single output counts too, unless it is the one that holds the original.
        folder = real(plan.jobs[0].target).parent
        if real(review).is_relative_to(folder) and not real(plan.source).is_relative_to(folder):
            raise UsageError(f"{review}: would be published with the output; keep it elsewhere")
    replace = options.force or is_ours(review, options.private)
    if not replace and os.path.exists(review):
        raise UsageError(f"{review}: exists already and may hold corrections; name a new file")
    check_output(review, [plan.source, *inputs], force=replace)
