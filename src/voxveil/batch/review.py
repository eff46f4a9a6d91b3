"""The list of muted spans, which a person corrects and gives back."""

import math
from pathlib import Path

from voxveil.batch.plan import Plan
from voxveil.cache import file_digest
from voxveil.corpus.table import format_rows
from voxveil.pipeline.job import Converted, Options
from voxveil.storage import atomic
from voxveil.timeline import Segment

_DIGEST = "review.sha256"


def is_ours(path: Path, private: Path | None) -> bool:
    """Tell whether an earlier run into the folder wrote this list, and nobody has changed it."""
    noted = private and private / _DIGEST
    return bool(
        noted and noted.exists() and path.is_file() and noted.read_text() == file_digest(path)
    )


def write_review(path: Path, plan: Plan, options: Options) -> None:
    """Write a table for `--mute`, with the user's own spans too. Only its owner can read it.

    A recording that failed gets a row that `--mute` refuses, or it would pass as free of secrets.
    """
    rows = [("file", "start", "end", "kind", "words")]
    rows += [
        (str(one.source.absolute()), "NOT CHECKED: fill in or delete", "?", "failed", one.error)
        for one in plan.failures
    ]
    for job in plan.jobs:
        if isinstance(job.outcome, Converted):
            for span in sorted([Segment(s.start, s.end, "given") for s in job.mutes] + job.secrets):
                start = math.floor(round(100 * span.start, 6)) / 100
                end = math.ceil(round(100 * span.end, 6)) / 100
                rows.append((job.name, f"{start:.2f}", f"{end:.2f}", span.kind, span.text))
    replace = options.force or is_ours(path, options.private)
    with atomic(path, replace=replace, mode=0o600) as temporary:
        temporary.write_bytes(format_rows(rows))
    if options.private:
        with atomic(options.private / _DIGEST) as temporary:
            temporary.write_text(file_digest(path))
