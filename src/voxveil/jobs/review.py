"""The list of muted spans, which a person corrects and gives back."""

import math
from collections.abc import Iterable
from pathlib import Path

from voxveil.cache import file_digest
from voxveil.corpus.span import Span
from voxveil.corpus.table import format_rows
from voxveil.jobs.orders import Order
from voxveil.jobs.report import Failed
from voxveil.jobs.task import Done
from voxveil.storage import atomic

_DIGEST = "review.sha256"


def is_ours(path: Path, private: Path | None) -> bool:
    """Tell whether an earlier run into the folder wrote this list, and nobody has changed it."""
    noted = private and private / _DIGEST
    return bool(
        noted and noted.exists() and path.is_file() and noted.read_text() == file_digest(path)
    )


def write_review(
    path: Path,
    done: Iterable[tuple[Order, Done]],
    failed: Iterable[Failed],
    private: Path | None,
    *,
    force: bool,
) -> None:
    """Write a table for `--mute`, with the user's own spans too. Only its owner can read it.

    A recording that failed gets a row that `--mute` refuses, or it would pass as free of secrets.
    """
    rows = [("file", "start", "end", "kind", "words")]
    rows += [
        (str(one.source.absolute()), "NOT CHECKED: fill in or delete", "?", "failed", one.error)
        for one in failed
    ]
    for order, outcome in done:
        given = [Span(span.start, span.end, tier="given") for span in order.mutes]
        for span in sorted([*given, *outcome.secrets]):
            start, end = (
                math.floor(round(100 * span.start, 6)) / 100,
                math.ceil(round(100 * span.end, 6)) / 100,
            )
            rows.append((order.task.name, f"{start:.2f}", f"{end:.2f}", span.tier, span.label))
    with atomic(path, replace=force or is_ours(path, private), mode=0o600) as temporary:
        temporary.write_bytes(format_rows(rows))
    if private:
        with atomic(private / _DIGEST) as temporary:
            temporary.write_text(file_digest(path))
