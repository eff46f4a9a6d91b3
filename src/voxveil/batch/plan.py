"""Decide what goes where."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from voxveil import keys
from voxveil.batch import manifest
from voxveil.corpus import folder, kaldi
from voxveil.engine.voices import Strategy
from voxveil.errors import InputError, UsageError, reading, usable_paths
from voxveil.pipeline.files import can_write, writable_name
from voxveil.pipeline.job import Converted, Failed, Job, Options
from voxveil.storage import identity, real, relative_to

# Lists whose times would be wrong in another clock.
_TIMED_LISTS = re.compile(r"segments|\w+2dur|.*\.(csv|ctm|eaf|lab|rttm|srt|stm|textgrid|tsv|vtt)")


@dataclass(frozen=True)
class Skipped:
    """A file that was left out."""

    source: Path
    reason: str


@dataclass
class Plan:
    """Recordings to convert, lists to copy from and to, and the wav.scp to write, if any.

    `notes` are lines for the summary.
    """

    source: Path
    target: Path
    jobs: list[Job] = field(default_factory=list)
    copies: list[tuple[Path, Path]] = field(default_factory=list)
    index: Path | None = None
    skipped: list[Skipped] = field(default_factory=list)
    failed: list[Failed] = field(default_factory=list)
    copied: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def outputs(self) -> list[Path]:
        """All files that are to be written."""
        written = [job.target for job in self.jobs] + [path for _, path in self.copies]
        return [*written, self.index] if self.index else written

    @property
    def done(self) -> list[Converted]:
        """The recordings that are written."""
        return [job.outcome for job in self.jobs if isinstance(job.outcome, Converted)]

    @property
    def failures(self) -> list[Failed]:
        """The inputs for which nothing was written."""
        return self.failed + [job.outcome for job in self.jobs if isinstance(job.outcome, Failed)]

    def check_apart(self, others: Iterable[Path] = ()) -> None:
        """Refuse an output that is one of the inputs, or of the other files that are read."""
        # What does not exist cannot be overwritten, which saves looking at a new batch's inputs.
        if existing := {identity(path): path for path in self.outputs if os.path.exists(path)}:
            inputs = [one.source for own in (self.jobs, self.skipped, self.failed) for one in own]
            inputs += [path for path, _ in self.copies]
            for path in [*inputs, self.source / kaldi.INDEX, *others]:
                if output := existing.get(identity(path)):
                    raise UsageError(f"{output}: is an input, and is never overwritten")

    def note(self, what: str, names: Iterable[object]) -> None:
        """Name the first of some things in the summary, and count the rest."""
        if listed := list(names):
            more = f" and {len(listed) - 1} more" if len(listed) > 1 else ""
            self.notes.append(f"{what}: {listed[0]}{more}.")


@usable_paths()
def make_plan(source: Path, target: Path, options: Options) -> Plan:
    """Plan a file, a folder or a Kaldi directory."""
    plan = Plan(source, target)
    by_speaker = options.strategy is Strategy.PERM and not options.speakers
    if options.private:
        _check_folders(source, target, options.private)
        if (source / kaldi.INDEX).exists():
            _plan_kaldi(plan, options, by_speaker)
        else:
            _plan_folder(plan, options)
        if not plan.jobs and not plan.failed:
            raise InputError(f"{source}: holds no recordings")
    elif target.is_dir():
        plan.jobs = [Job(source, writable_name(source, target / source.name, options), source.name)]
    elif can_write(target):
        plan.jobs = [Job(source, target, source.name)]
    else:
        raise UsageError(f"{target}: needs the ending of a format, such as .wav, .flac or .m4a")
    timed = any(_TIMED_LISTS.fullmatch(path.name.lower()) for path, _ in plan.copies)
    for job in plan.jobs:
        job.keep_timing = timed
        if by_speaker and not options.speaker_table and job.speaker is None:
            raise UsageError(
                f"{job.source}: the strategy perm needs this recording's one speaker; "
                "give a folder with a subfolder a speaker, or a Kaldi directory with utt2spk"
            )
    return plan


def _check_folders(source: Path, target: Path, private: Path) -> None:
    if not target.exists():
        return
    if not target.is_dir():
        raise UsageError(f"{target}: is a file, but the input is a folder")
    inside = real(target).is_relative_to(real(source)) and any(target.iterdir())
    if inside and (not os.path.exists(private / manifest.NAME) or real(target) == real(source)):
        raise UsageError(f"{target}: is part of the input; choose a new folder, or one outside it")


def _plan_folder(plan: Plan, options: Options) -> None:
    within, paths = relative_to(plan.source), list(folder.walk(plan.source, without=plan.target))
    earlier: set[Path] = set()
    if options.hides_words:
        records = [path for path in paths if path.name == manifest.NAME]
        earlier = {file for path in records for file in manifest.written_files(path)}
    for path in paths:
        relative = within(path)
        try:
            if reason := _reason_to_skip(path, options, earlier):
                plan.skipped.append(Skipped(path, reason))
            elif path.suffix.lower() in folder.LISTS:
                plan.copies.append((path, plan.target / relative))
            else:
                output = writable_name(path, plan.target / relative, options)
                if output.name != path.name and path.with_name(output.name).exists():
                    raise InputError(f"{path}: would be written as {output.name}, which is taken")
                plan.jobs.append(Job(path, output, relative, folder.speaker_of(relative)))
        except InputError as error:
            plan.failed.append(Failed(path, str(error)))


def _reason_to_skip(path: Path, options: Options, earlier: set[Path]) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if earlier and real(path) in earlier:
        return "an earlier output, which may hold the words that are muted"
    if can_write(path):
        return None
    if path.is_dir():
        raise InputError(f"{path}: is a folder that cannot be read, or a link to one above it")
    if path.suffix.lower() in folder.LISTS:
        return _reason_not_to_copy(path, options, in_kaldi=False)
    return None if folder.is_recording(path) else "not a recording"


def _reason_not_to_copy(path: Path, options: Options, *, in_kaldi: bool) -> str | None:
    if "lists" not in options.keep:
        return "transcripts and lists are copied only with --keep lists"
    with reading(path), path.open("rb") as file:
        start = file.read(1024)
    if keys.MARK in start:
        return "a key is never copied"
    # Only UTF-16 and binary files hold zero bytes. A recording under a list's name would leak.
    if b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "not text"
    if options.hides_words and (not in_kaldi or path.name == "text"):
        return "it may hold the words that were muted"
    if options.rename and not in_kaldi:
        return "it may hold the names that were replaced"
    table = options.speaker_table
    if (path.parent / manifest.NAME).exists() or (table and identity(path) == identity(table)):
        return "it says who is who"
    return None


def _plan_kaldi(plan: Plan, options: Options, by_speaker: bool) -> None:
    source, index = plan.source, plan.source / kaldi.INDEX
    plan.index = plan.target / kaldi.INDEX
    present = kaldi.read_speakers(source) if by_speaker else {}
    for name, entry in kaldi.read_table(index).items():
        try:
            if re.search(r"[/\\:\x00]", name):
                raise InputError(f"{index}: the id {name} cannot be a file's name")
            who, output = list(present.get(name, ())), plan.target / "wav" / f"{name}.wav"
            speaker = who[0] if len(who) == 1 else None
            plan.jobs.append(Job(kaldi.locate(source, entry), output, name, speaker))
        except InputError as error:
            plan.failed.append(Failed(index, str(error)))
    listed = {identity(job.source) for job in plan.jobs} | {identity(index)}
    for path in folder.walk(source, without=plan.target):
        if path.parent != source or path.name not in kaldi.LISTS or not path.is_file():
            if identity(path) not in listed:
                plan.skipped.append(Skipped(path, "not in wav.scp"))
        elif reason := _reason_not_to_copy(path, options, in_kaldi=True):
            plan.skipped.append(Skipped(path, reason))
        else:
            plan.copies.append((path, plan.target / path.name))
