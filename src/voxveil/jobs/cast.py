"""Give each person one voice across a corpus."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from unicodedata import normalize

from voxveil.corpus.people import read_roles
from voxveil.errors import InputError
from voxveil.jobs.matching import Recordings
from voxveil.jobs.plan import Task

People = dict[Task, dict[str, str]]
"""The person behind each label of each recording."""

_NEIGHBOURS = 4  # Rows in a table without files that are taken to meet.


def look_up(
    table: Path, recordings: Recordings, labels: Mapping[Task, Sequence[str] | None]
) -> tuple[People, list[list[str]], list[str]]:
    """Return the people, the groups that the table shows to meet, and its files that we lack.

    The groups depend on the table alone, so that a run on a part of a corpus casts the same voices.
    A recording whose labels are None has one speaker.
    """
    roles = read_roles(table)
    by_file: dict[str, dict[str, str]] = defaultdict(dict)
    for role in roles:
        if (
            by_file[role.recording].setdefault(_tidy(role.label or role.person), role.person)
            != role.person
        ):
            raise InputError(f"{table}: gives {role.label} to two people; add a file column")
    common = by_file.pop("", {})
    own: People = defaultdict(dict)
    unknown = []
    for name, rows in by_file.items():
        if task := recordings.find(name, table):
            own[task] |= rows
        else:
            unknown.append(name)
    anyone = {role.person: role.person for role in roles} | common
    people: People = {}
    for task, named in labels.items():
        listed = list(dict.fromkeys(own[task].values()))
        if named is None and len(listed) > 1:
            raise InputError(f"{table}: has several people in {task.name}; give --speakers")
        if named is None and not listed and task.speaker is None:
            raise InputError(f"{table}: does not say who speaks in {task.name}")
        people[task] = {"1": listed[0]} if named is None and listed else {}
        for label in [] if people[task] else [str(task.speaker)] if named is None else named:
            if (person := own[task].get(_tidy(label)) or anyone.get(_tidy(label))) is None:
                raise InputError(f"{table}: does not list {label}, who speaks in {task.name}")
            people[task]["1" if named is None else label] = person
    everywhere = list(dict.fromkeys(common.values()))
    groups = [everywhere[first : first + _NEIGHBOURS] for first in range(len(everywhere))]
    return people, groups + [list(rows.values()) for rows in by_file.values()], unknown


def _tidy(label: str) -> str:
    return normalize("NFC", label)
