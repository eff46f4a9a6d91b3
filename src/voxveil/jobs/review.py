"""The list of muted spans, which a person corrects and gives back."""

import math
from collections.abc import Iterable
from pathlib import Path

from voxveil.corpus.span import Span
from voxveil.corpus.table import format_rows
from voxveil.jobs.orders import Order
from voxveil.jobs.task import Done
from voxveil.storage import atomic


def write_review(path: Path, done: Iterable[tuple[Order, Done]], *, replace: bool) -> None:
    """Write a table for `--mute`, with the user's own spans too. Only its owner can read it."""
    rows = [("file", "start", "end", "kind", "words")]
    for order, outcome in done:
        given = [Span(span.start, span.end, tier="given") for span in order.mutes]
        for span in sorted([*given, *outcome.secrets]):
            start, end = math.floor(100 * span.start) / 100, math.ceil(100 * span.end) / 100
            rows.append((order.task.name, f"{start:.2f}", f"{end:.2f}", span.tier, span.label))
    with atomic(path, replace=replace, mode=0o600) as temporary:
        temporary.write_bytes(format_rows(rows))
