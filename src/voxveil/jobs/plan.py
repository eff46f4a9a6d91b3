"""Decide what goes where."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from voxveil import keys
from voxveil.corpus import folder, kaldi
from voxveil.errors import InputError, UsageError, reading, usable_paths
from voxveil.jobs.report import Failed, Skipped
from voxveil.media.formats import FORMATS
from voxveil.media.read import probe
from voxveil.storage import identity, real, relative_to

_LIST = "transcripts and lists are copied only with --keep lists"


@dataclass(frozen=True, eq=False)
class Task:
    """One recording to convert. `name` is its path within the input, or its Kaldi id."""

    source: Path
    target: Path
    name: str
    speaker: str | None = None

    @cached_property
    def state(self) -> tuple[int, int]:
        """The source's size and the time of its last change."""
        try:
            status = self.source.stat()
        except OSError:
            return 0, 0
        return status.st_size, status.st_mtime_ns


@dataclass
class Plan:
    """Recordings to convert, lists to copy from and to, and the wav.scp to write, if any."""

    tasks: list[Task] = field(default_factory=list)
    copies: list[tuple[Path, Path]] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failed] = field(default_factory=list)
    index: Path | None = None


@usable_paths()
def make_plan(
    source: Path,
    target: Path,
    *,
    lists: bool,
    picture: bool,
    speakers: Literal["needed", "wanted", ""],
    resumed: bool,
) -> Plan:
    """Plan a file, a folder or a Kaldi directory.

    `speakers` says whether tasks get theirs. If `resumed`, the target is known to be an output.
    """
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder")
    if not source.is_dir():
        plan = Plan([Task(source, _file_target(source, target, picture), source.name)])
    else:
        _check_folders(source, target, resumed)
        is_kaldi = (source / kaldi.INDEX).exists()
        plan = (
            _kaldi(source, target, lists, bool(speakers))
            if is_kaldi
            else _folder(source, target, lists, picture)
        )
        if not plan.tasks and not plan.failed:
            raise InputError(f"{source}: holds no recordings")
    for task in plan.tasks if speakers == "needed" else []:
        if task.speaker is None:
            raise UsageError(
                f"{task.source}: the strategy perm needs this recording's one speaker; "
                "give a folder with a subfolder a speaker, or a Kaldi directory with utt2spk"
            )
    return plan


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


def _check_folders(source: Path, target: Path, resumed: bool) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise UsageError(f"{target}: is a file, but the input is a folder")
    inside = real(target).is_relative_to(real(source)) and any(target.iterdir())
    if inside and (not resumed or real(target) == real(source)):
        raise UsageError(f"{target}: is part of the input; choose a new folder, or one outside it")


def _folder(source: Path, target: Path, lists: bool, picture: bool) -> Plan:
    plan = Plan()
    within = relative_to(source)
    for path in folder.walk(source, without=target):
        relative = within(path)
        try:
            if reason := _reason_to_skip(path, lists):
                plan.skipped.append(Skipped(path, reason))
            elif path.suffix.lower() in folder.LISTS:
                plan.copies.append((path, target / relative))
            else:
                output = _writable(path, target / relative, picture)
                if output.name != path.name and path.with_name(output.name).exists():
                    raise InputError(f"{path}: would be written as {output.name}, which is taken")
                plan.tasks.append(Task(path, output, relative, folder.speaker_of(relative)))
        except InputError as error:
            plan.failed.append(Failed(path, str(error)))
    return plan


def _reason_to_skip(path: Path, lists: bool) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.suffix.lower() in FORMATS:
        return None
    if path.is_dir():
        raise InputError(f"{path}: is a folder that cannot be read, or a link to one above it")
    if path.suffix.lower() in folder.LISTS:
        return _reason_not_to_copy(path, lists)
    return None if folder.is_recording(path) else "not a recording"


def _reason_not_to_copy(path: Path, lists: bool) -> str | None:
    if not lists:
        return _LIST
    with reading(path), path.open("rb") as file:
        start = file.read(1024)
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
                Task(kaldi.locate(source, entry), output, name, who[0] if len(who) == 1 else None)
            )
        except InputError as error:
            plan.failed.append(Failed(source / kaldi.INDEX, str(error)))
    listed = {identity(task.source) for task in plan.tasks} | {identity(source / kaldi.INDEX)}
    for path in folder.walk(source, without=target):
        if path.parent != source or path.name not in kaldi.LISTS or not path.is_file():
            if identity(path) not in listed:
                plan.skipped.append(Skipped(path, "not in wav.scp"))
        elif reason := _reason_not_to_copy(path, lists):
            plan.skipped.append(Skipped(path, reason))
        else:
            plan.copies.append((path, target / path.name))
    return plan
