"""Turn a plan and the options into what a worker needs for each recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from voxveil.corpus.span import Span
from voxveil.engine.strategy import Cast, Casting, Strategy
from voxveil.engine.voices import cast_people
from voxveil.errors import InputError, UsageError
from voxveil.jobs import annotating, cast
from voxveil.jobs.matching import Recordings
from voxveil.jobs.plan import Task
from voxveil.media.read import probe
from voxveil.methods import Method
from voxveil.redact.request import Request
from voxveil.storage import StrPath

MOST_SPEAKERS = 32


@dataclass(frozen=True)
class Recipe:
    """What holds for all recordings. `speakers` says where their turns come from, if anywhere."""

    speakers: Literal["turns", "channels"] | int | None = None
    verifier: Path | None = None
    redact: Request | None = None
    tone: bool = False
    picture: bool = False
    unclear: str = "stop"


@dataclass(frozen=True)
class Order:
    """One recording. It holds no key of the user's, so it can be sent to a worker."""

    task: Task
    cast: Cast
    turns: Sequence[Span] = ()
    mutes: Sequence[Span] = ()


@dataclass(frozen=True)
class Notes:
    """What the user's files say about the recordings. `unknown` are only in the speaker table."""

    turns: annotating.Spans = field(default_factory=dict)
    mutes: annotating.Spans = field(default_factory=dict)
    people: cast.People = field(default_factory=dict)
    groups: list[list[str]] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)


def parse_speakers(speakers: StrPath | int | None) -> Literal["turns", "channels"] | int | None:
    """Tell what `--speakers` was given."""
    if speakers is None:
        return None
    text = str(speakers).strip().lower()
    if isinstance(speakers, str | int) and text.removeprefix("-").isdecimal():
        if not 1 <= int(text) <= MOST_SPEAKERS:
            raise UsageError(f"--speakers takes a count from 1 to {MOST_SPEAKERS}, not {text}")
        return int(text)
    if isinstance(speakers, str) and text == "channels":
        return "channels"
    if not os.path.exists(str(speakers)):
        raise UsageError(f"{speakers}: no such file; --speakers takes turns, channels or a count")
    return "turns"


def read_notes(
    tasks: Sequence[Task],
    recipe: Recipe,
    strategy: Strategy,
    *,
    turns: Path | None,
    mute: Sequence[Path | Span],
    table: Path | None,
) -> Notes:
    """Read the annotations and the speaker table, and check them against each other."""
    recordings = Recordings(tasks)
    spoken = {} if turns is None else annotating.read_turns(turns, recordings)
    muted = annotating.read_mutes(mute, recordings) if tasks else {}
    if strategy is not Strategy.PERM or (table is None and recipe.speakers is None):
        return Notes(spoken, muted)
    if table is None and turns is None:
        raise UsageError(
            "the strategy perm needs a --speaker-table that says who is 1, 2 and so on"
        )
    labels = {task: _labels(task, recipe, spoken.get(task, [])) for task in tasks}
    if table is not None:
        return Notes(spoken, muted, *cast.look_up(table, recordings, labels))
    people = {task: {label: label for label in own or ()} for task, own in labels.items()}
    return Notes(spoken, muted, people, [list(own) for own in people.values()])


def _labels(task: Task, recipe: Recipe, turns: list[Span]) -> list[str] | None:
    if recipe.speakers is None:
        return None
    if recipe.speakers == "turns":
        return list(dict.fromkeys(span.label for span in sorted(turns)))
    try:
        tracks = probe(task.source).tracks if recipe.speakers == "channels" else ()
    except InputError:
        tracks = ()  # It fails again when its turn comes, and alone.
    count = sum(t.channels for t in tracks) if recipe.speakers == "channels" else recipe.speakers
    return [str(number + 1) for number in range(count)]


def make_orders(
    tasks: Mapping[Task, Task], notes: Notes, casting: Casting, method: Method[Any]
) -> list[Order]:
    """Derive each recording's voices. `tasks` leads from the planned ones to any renamed ones."""
    voices, orders = cast_people(method, casting.key_for, notes.groups), []
    for task, renamed in tasks.items():
        if task in notes.people:
            people = {label: voices[person] for label, person in notes.people[task].items()}
            own = Cast(casting.key.derive("unlabelled"), people=people)
        else:
            own = casting.cast(task.speaker)
        orders.append(Order(renamed, own, notes.turns.get(task, ()), notes.mutes.get(task, ())))
    return orders
