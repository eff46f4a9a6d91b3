"""Make a corpus of long recordings with several people, from their turns."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path

from voxveil.batch.annotations import annotate
from voxveil.batch.plan import Plan
from voxveil.batch.speakers import identify
from voxveil.corpus import folder
from voxveil.corpus.utterance import Corpus, Utterance
from voxveil.engine.voices import Strategy
from voxveil.errors import InputError, UsageError
from voxveil.pipeline.job import Job, Options
from voxveil.storage import StrPath, as_path
from voxveil.timeline import Segment, merge

_MAX_PAUSE_SECONDS = 1  # Within an utterance.
_MIN_SECONDS = 1
# What diarizers call the first person in every recording.
_FIRST_LABEL = re.compile(r"(speaker|spk|s)?[ _-]?(0*[01]|a)", re.I)


def read_interviews(
    original: StrPath, speakers: StrPath | None, speaker_table: StrPath | None
) -> tuple[Corpus, list[str]]:
    """Return an utterance for each stretch in which one person speaks alone, and notes.

    Each recording is a session. Without turns it has one speaker, whom the table names.
    """
    root, turns, table = Path(original), as_path(speakers), as_path(speaker_table)
    if not root.exists():
        raise UsageError(f"{root}: no such file or folder")
    base, paths = (root, folder.recordings(root)) if root.is_dir() else (root.parent, [root])
    names = (path.relative_to(base).as_posix() for path in paths)
    jobs = [Job(base / name, name=name, speaker=folder.speaker_of(name)) for name in names]
    plan = Plan(root, Path(), jobs)
    options = Options(strategy=Strategy.PERM, speakers=turns, speaker_table=table)
    annotate(plan, options)
    people, utterances, left_out = identify(plan, options).labels, [], 0.0
    if turns and not table:
        _check_labels(turns, jobs)
    for job in jobs:
        recording = Path(job.name).with_suffix("").as_posix()
        utterance = partial(Utterance, path=job.source, session=job.name, recording=recording)
        if not turns:
            utterances.append(utterance(recording, speaker=people[job]["1"]))
        own = [Segment(t.start, t.end, speaker=people[job][t.speaker]) for t in job.turns]
        for one in _stretches(own):
            if one.speaker and one.end - one.start >= _MIN_SECONDS:
                name, span = f"{recording}@{one.start:09.2f}", (one.start, one.end)
                utterances.append(utterance(name, speaker=one.speaker, span=span))
            else:
                left_out += one.end - one.start
    if left_out:
        plan.notes.append(
            f"Overlapping talk and turns under {_MIN_SECONDS} s were left out: {left_out:.0f} s."
        )
    if turns:
        plan.note("Recordings without turns were left out", (j.name for j in jobs if not j.turns))
    if not utterances:
        raise InputError(f"{root}: holds no recording in which somebody speaks alone")
    return Corpus(root, tuple(utterances)), plan.notes


def _check_labels(turns: Path, jobs: Sequence[Job]) -> None:
    """Several people under one label would confuse the attacker, and so look protected."""
    labelled = [{turn.speaker for turn in job.turns} for job in jobs if job.turns]
    for label in sorted(set.intersection(*labelled)):
        if len(labelled) > 1 and _FIRST_LABEL.fullmatch(label):
            raise InputError(
                f"{turns}: {label} speaks in every recording, and may be another person in each; "
                "say who is who with --speaker-table"
            )


def _stretches(turns: Sequence[Segment]) -> Iterator[Segment]:
    """Yield the stretches of one speaker across short pauses, and those of several without one."""
    changes = sorted(
        [(t.start, 1, t.speaker) for t in turns] + [(t.end, -1, t.speaker) for t in turns]
    )
    talking, pieces = Counter[str](), []
    for (start, step, speaker), (end, _, _) in pairwise(changes):
        talking += Counter({speaker: step})
        if talking and end > start:
            pieces.append(Segment(start, end, speaker=min(talking) if len(talking) == 1 else ""))
    for speaker, run in groupby(pieces, lambda piece: piece.speaker):
        for joined in merge(run, _MAX_PAUSE_SECONDS):
            yield Segment(joined.start, joined.end, speaker=speaker)
