"""Tables with a row for each span, with or without a header, such as Audacity's labels."""

import re
from itertools import pairwise
from pathlib import Path

from voxveil.corpus import times
from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.table import FILE_NAMES, Layout, NoHeaderError, Record, Row, read_rows
from voxveil.errors import InputError
from voxveil.media.formats import FORMATS

_SYNONYMS = times.column_names(start="from in", end="to out") | {
    "file": f"{FILE_NAMES} recording recording_filename uri",
    "speaker": "speaker speaker_id speaker_name spk participant who",
    "label": "label name",
    "text": "text transcript",
    "words": "words",
}
_ROUNDING = 0.1  # Seconds.


def read(path: Path) -> list[Annotation]:
    """Read the table. Without a header, its columns are start, end and label."""
    needed = times.in_any_unit("start"), times.in_any_unit("end", "duration")
    try:
        records = read_rows(path, _SYNONYMS, needed=needed, is_title=times.is_title)
    except NoHeaderError:
        records = _without_header(path)
    if len({bool(record.get("file")) for record in records}) > 1:
        raise InputError(f"{path}: some rows name their file and some do not")
    spans = []
    for record, span in zip(records, times.read_spans(records), strict=True):
        _check_notes(record)
        if span is None or span[1] == float("inf"):
            raise InputError(f"{record.row} needs its start and its end")
        length = record.get("duration", "")
        if times.is_time(length) and times.parse_time(length, "") > span[1] - span[0] + _ROUNDING:
            raise InputError(f"{record.row}: its duration reaches past its end; correct either")
        label = record.get("speaker") or record.get("label", "")
        spans.append(Annotation(*span, label, recording=record.get("file", "")))
    return spans


def _check_notes(record: Record) -> None:
    """Refuse a further cell that may be a span, or the recording's name."""
    notes = {name: cell for name, cell in record.items() if name not in _SYNONYMS}
    for name, cell in notes.items():
        if "file" not in record and Path(cell).suffix.lower() in FORMATS:
            raise InputError(f"{record.row}: if {name!r} names the recording, call it file")
    further = [
        cell for cell in [*notes.values(), record.get("label", "")] if times.RANGE.search(cell)
    ]
    unknown = [(name, cell) for name, cell in notes.items() if not times.NUMBER_COLUMN.search(name)]
    for (name, one), (_, other) in pairwise(unknown):
        # Two plain numbers under names of their own, such as a row's and a page's, are no span.
        likely = name.startswith("column ") or re.search(r"\d[.,:]\d", f"{one} {other}")
        timed = likely and _is_span([one, other])
        if timed and times.parse_time(one, "") < times.parse_time(other, ""):
            further.append(f"{one} {other}")
    if further:
        raise InputError(f"{record.row}: {further[0][:40]!r} may be a span; give it its own row")


def _is_span(cells: list[str]) -> bool:
    return len(cells) > 1 and times.is_time(cells[0]) and times.is_time(cells[1])


def _is_title(row: Row, below: list[Row]) -> bool:
    """Only a single cell is a title, and only if it does not say what the columns mean."""
    alone = len(row.cells) == 1 and re.match(r"[#\s]*[^\W\d]", row.cells[0])
    telling = re.search(r"\b(duration|length|dur)\b", row.cells[0], re.I)
    if not times.is_title(row, below) or not alone or telling:
        raise InputError(f"{row} is no span, and no header with the columns start and end")
    return True


def _without_header(path: Path) -> list[Record]:
    # Audacity puts a label's frequencies on a line of their own, after a backslash.
    rows = [row for row in Layout(_is_span, _is_title).read(path) if row.cells[0] != "\\"]
    if not rows or not _is_span(rows[0].cells):
        raise InputError(f"{path}: has no header with start and end, nor times in its first row")
    for row in rows:
        if len(row.cells) < 2 or any(map(times.is_time, row.cells[3:])):
            raise InputError(f"{row} needs a start, an end and at most a label; add a header")
        row.cells[2:] = [" ".join(row.cells[2:]).strip()]
    if any(
        [row.cells[0] for row in rows] == [str(first + n) for n in range(len(rows))]
        for first in (0, 1)
    ) and all(_is_span([row.cells[1], *row.cells[2].split()]) for row in rows):
        raise InputError(f"{path}: its first column may number the rows; add a header")
    return [Record(row, ("start", "end", "label")) for row in rows]
