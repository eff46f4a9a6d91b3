"""Decide what goes where, and refuse a job that could destroy something, before any work."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from voxveil import keys
from voxveil.corpus import folder, kaldi
from voxveil.errors import InputError, UsageError, usable_paths
from voxveil.jobs.report import Failed, Skipped
from voxveil.media.formats import FORMATS, READ_ONLY
from voxveil.media.read import NotAudioError, probe

_LIST = "transcripts and lists are copied only with --keep lists"


@dataclass(frozen=True)
class Task:
    """One recording to convert."""

    source: Path
    target: Path
    speaker: str | None = None


@dataclass
class Plan:
    """Recordings to convert, lists to copy from and to, and the wav.scp to write, if any."""

    tasks: list[Task] = field(default_factory=list)
    copies: list[tuple[Path, Path]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failed] = field(default_factory=list)
    index: Path | None = None


@usable_paths()
def make_plan(source: Path, target: Path, *, lists: bool, picture: bool, speakers: bool) -> Plan:
    """Plan a file, a folder or a Kaldi directory. With `speakers`, each task must have one."""
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if not source.is_dir():
        plan = Plan([Task(source, _file_target(source, target, picture))])
    else:
        _check_folders(source, target)
        is_kaldi = (source / kaldi.INDEX).exists()
        plan = (
            _kaldi(source, target, lists, speakers)
            if is_kaldi
            else _folder(source, target, lists, picture)
        )
        if not plan.tasks and not plan.failed:
            raise InputError(f"{source}: holds no recordings")
    for task in plan.tasks if speakers else []:
        if task.speaker is None:
            raise UsageError(
                f"{task.source}: the strategy perm needs this recording's one speaker; "
                "give a folder with a subfolder a speaker, or a Kaldi directory with utt2spk"
            )
    return plan


def check_targets(plan: Plan, source: Path, target: Path, key: Path | None, force: bool) -> None:
    """Refuse to write over an input or the key, or to keep the key among the outputs."""
    pairs = [(task.source, task.target) for task in plan.tasks] + plan.copies
    if plan.index:
        pairs.append((source / kaldi.INDEX, plan.index))
    inputs = [origin for origin, _ in pairs] + [skip.source for skip in plan.skipped]
    protected = {_identity(path) for path in inputs + [fail.source for fail in plan.failed]}
    for _, output in pairs:
        if _identity(output) in protected:
            raise UsageError(f"{output}: is an input, and is never overwritten")
        if key and _identity(output) == _identity(key):
            raise UsageError(f"{key}: is the key, and cannot be an output too")
    if key and _real(key).is_relative_to(_real(target)):
        raise UsageError(f"{key}: would be published with the output; keep the key elsewhere")
    # A Kaldi directory is written whole: its wav.scp could not vouch for files that were there.
    for _, output in pairs if plan.index and not force else []:
        if os.path.lexists(output):
            raise UsageError(f"{output}: exists already; use --force to replace it")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> object:
    """Return what all names of one file have in common."""
    real = _real(path)
    try:
        status = real.stat()
    except OSError:
        return real
    return (status.st_dev, status.st_ino) if status.st_ino else real


def _file_target(source: Path, target: Path, picture: bool) -> Path:
    if target.is_dir():
        return _writable(source, target / source.name, picture)
    if target.suffix.lower() not in FORMATS:
        raise UsageError(f"{target}: needs the ending of a format, such as .wav, .flac or .m4a")
    return target


def _writable(source: Path, target: Path, picture: bool) -> Path:
    """Keep the name, and add an ending if its format cannot be written."""
    if target.suffix.lower() in FORMATS:
        return target
    recording = probe(source)
    several = len(recording.tracks) > 1 or (picture and recording.pictures)
    return target.with_name(target.name + (".mkv" if several else ".wav"))


def _check_folders(source: Path, target: Path) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise UsageError(f"{target}: is a file, but the input is a folder")
    if _real(target).is_relative_to(_real(source)) and any(target.iterdir()):
        raise UsageError(f"{target}: is part of the input; choose a new folder, or one outside it")


def _folder(source: Path, target: Path, lists: bool, picture: bool) -> Plan:
    plan = Plan()
    for path in folder.walk(source):
        relative = path.relative_to(source)
        try:
            if reason := _reason_to_skip(path, lists):
                plan.skipped.append(Skipped(path, reason))
            elif path.suffix.lower() in folder.LISTS:
                plan.copies.append((path, target / relative))
            else:
                output = _writable(path, target / relative, picture)
                if output.name != path.name and path.with_name(output.name).exists():
                    raise InputError(f"{path}: would be written as {output.name}, which is taken")
                plan.tasks.append(Task(path, output, folder.speaker_of(relative)))
        except InputError as error:
            plan.failed.append(Failed(path, str(error)))
    return plan


def _reason_to_skip(path: Path, lists: bool) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.is_dir():
        raise InputError(f"{path}: is a folder that cannot be read, or a link to one above it")
    if path.suffix.lower() in folder.LISTS:
        return _reason_not_to_copy(path, lists)
    if path.suffix.lower() not in FORMATS.keys() | READ_ONLY:
        try:
            probe(path)
        except NotAudioError:
            return "not a recording"
    return None


def _reason_not_to_copy(path: Path, lists: bool) -> str | None:
    if not lists:
        return _LIST
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    if keys.MARK in start:
        return "a key is never copied"
    # Only UTF-16 and binary files hold zero bytes. A recording under a list's name would leak.
    return (
        "not text" if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")) else None
    )


def _kaldi(source: Path, target: Path, lists: bool, speakers: bool) -> Plan:
    plan = Plan(index=target / kaldi.INDEX)
    present = kaldi.read_speakers(source) if speakers else {}
    for name, entry in kaldi.read_table(source / kaldi.INDEX).items():
        try:
            if re.search(r"[/\\:\x00]", name):
                raise InputError(f"{source / kaldi.INDEX}: the id {name} cannot be a file's name")
            who = list(present.get(name, ()))
            output = target / "wav" / f"{name}.wav"
            plan.tasks.append(
                Task(kaldi.locate(source, entry), output, who[0] if len(who) == 1 else None)
            )
        except InputError as error:
            plan.failed.append(Failed(source / kaldi.INDEX, str(error)))
    listed = {_real(task.source) for task in plan.tasks} | {_real(source / kaldi.INDEX)}
    for path in folder.walk(source):
        if path.parent != source or path.name not in kaldi.LISTS or not path.is_file():
            if _real(path) not in listed:
                plan.skipped.append(Skipped(path, "not in wav.scp"))
        elif reason := _reason_not_to_copy(path, lists):
            plan.skipped.append(Skipped(path, reason))
        else:
            plan.copies.append((path, target / path.name))
    return plan
