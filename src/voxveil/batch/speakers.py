"""Say who is behind each label, and give each person one voice across a corpus."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import normalize

from voxveil.batch.matching import Recordings
from voxveil.batch.plan import Plan
from voxveil.corpus.people import read_roles
from voxveil.engine.voices import Assignment, Strategy, Voices
from voxveil.errors import InputError, UsageError
from voxveil.methods import Method
from voxveil.pipeline.files import count_channels
from voxveil.pipeline.job import Job, Options

_NEIGHBOURS = 4  # Rows in a table without files that are taken to meet.


@dataclass(frozen=True)
class People:
    """The person behind each label of each recording, and the groups of those who meet.

    A table's groups depend on it alone, so that a run on a part of a corpus gives the same voices.
    """

    labels: dict[Job, dict[str, str]] = field(default_factory=dict)
    groups: list[list[str]] = field(default_factory=list)


def identify(plan: Plan, options: Options) -> People:
    """Find out who speaks in each recording, if the strategy needs that."""
    if options.speaker_table:
        return _look_up(options.speaker_table, plan, options)
    if options.strategy is not Strategy.PERM or options.speakers is None:
        return People()
    if not isinstance(options.speakers, Path):
        raise UsageError(
            "the strategy perm needs a --speaker-table that says who is 1, 2 and so on"
        )
    labels = {job: {label: label for label in _labels(job, options)} for job in plan.jobs}
    return People(labels, [list(own) for own in labels.values()])


def assign_voices(plan: Plan, people: People, assignment: Assignment, method: Method[Any]) -> None:
    """Derive each job's voices."""
    voices = assignment.people(method, people.groups)
    for job in plan.jobs:
        if job in people.labels:
            own = {label: voices[person] for label, person in people.labels[job].items()}
            job.voices = Voices(assignment.key.derive("unlabelled"), people=own)
        else:
            job.voices = assignment.voices(job.speaker)


def _labels(job: Job, options: Options) -> Sequence[str]:
    if isinstance(speakers := options.speakers, Path):
        return list(dict.fromkeys(turn.speaker for turn in sorted(job.turns)))
    try:
        count = speakers if isinstance(speakers, int) else count_channels(job.source)
    except InputError:
        return []  # It fails again when its turn comes, and alone.
    return [str(number + 1) for number in range(count)]


def _look_up(table: Path, plan: Plan, options: Options) -> People:
    roles, recordings = read_roles(table), Recordings(plan.jobs)
    by_file: dict[str, dict[str, str]] = defaultdict(dict)
    for role in roles:
        label = normalize("NFC", role.label or role.person)
        if by_file[role.recording].setdefault(label, role.person) != role.person:
            raise InputError(f"{table}: gives {role.label} to two people; add a file column")
    common = by_file.pop("", {})
    listed: dict[Job, dict[str, str]] = defaultdict(dict)
    unknown = []
    for name, rows in by_file.items():
        if job := recordings.find(name, table):
            listed[job] |= rows
        else:
            unknown.append(name)
    if options.private:
        plan.note("Files in the speaker table that were not found", unknown)
    anyone = {role.person: role.person for role in roles} | common

    def person(job: Job, label: str) -> str:
        tidy = normalize("NFC", label)
        if found := listed[job].get(tidy) or anyone.get(tidy):
            return found
        raise InputError(f"{table}: does not list {label}, who speaks in {job.name}")

    def only_person(job: Job) -> str:
        own = set(listed[job].values())
        if len(own) > 1:
            raise InputError(f"{table}: has several people in {job.name}; give --speakers")
        if not own and job.speaker is None:
            raise InputError(f"{table}: does not say who speaks in {job.name}")
        return own.pop() if own else person(job, str(job.speaker))

    if options.speakers is None:
        labels = {job: {"1": only_person(job)} for job in plan.jobs}
    else:
        labels = {job: {n: person(job, n) for n in _labels(job, options)} for job in plan.jobs}
    everywhere = list(dict.fromkeys(common.values()))
    groups = [everywhere[first : first + _NEIGHBOURS] for first in range(len(everywhere))]
    return People(labels, groups + [list(rows.values()) for rows in by_file.values()])
