"""Tables with a row for each span: CSV with or without a header, and Audacity's labels."""

import csv
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.table import FILE_NAMES, NoHeaderError, read_rows
from voxveil.corpus.text import read_text
from voxveil.errors import InputError

_TIMES = {
    "start": "start begin from onset tmin in",
    "end": "end stop to offset tmax out",
    "duration": "duration length dur",
}
_UNITS = {
    "": ("", "_s", "_sec", "_seconds", "_hh_mm_ss", "_mm_ss"),
    "ms": ("_ms", "_msec", "_milliseconds"),
}
_SYNONYMS = {
    column + unit: " ".join(
        name + time + ending
        for name in names.split()
        for time in ("", "_time", "time")
        for ending in endings
    )
    for column, names in _TIMES.items()
    for unit, endings in _UNITS.items()
} | {
    "file": f"{FILE_NAMES} recording uri",
    "speaker": "speaker speaker_id speaker_name spk participant who",
    "label": "label name",
}


def read(path: Path) -> list[Span]:
    """Read the table. Without a header, its columns are start, end and label."""
    for unit in _UNITS:
        try:
            rows = read_rows(path, _SYNONYMS, needed=(f"start{unit}",))
        except NoHeaderError:
            continue
        return [_span(row, unit, path) for row in rows]
    return _bare(path)


def _span(row: dict[str, str], unit: str, path: Path) -> Span:
    times = {
        name: parse_time(row[name + unit] + unit, path)
        for name in _TIMES
        if name != "duration" and row.get(name + unit)
    }
    if "end" not in times:
        if not row.get(f"duration{unit}"):
            raise InputError(f"{path}: the row that starts at {row['start' + unit]} has no end")
        times["end"] = times["start"] + parse_time(row[f"duration{unit}"] + unit, path)
    label = row.get("speaker") or row.get("label", "")
    return Span(times["start"], times["end"], label, recording=row.get("file", ""))


def _bare(path: Path) -> list[Span]:
    # Audacity puts a label's frequencies on a line of their own, after a backslash.
    lines = [
        (number, line)
        for number, line in enumerate(read_text(path).splitlines(), start=1)
        if line.strip(" \t,;") and not line.startswith("\\")
    ]
    if not lines or not lines[0][1].lstrip(' \t".')[:1].isdigit():
        raise InputError(f"{path}: has no header with start and end, nor times in its first row")
    separator, spans = next((mark for mark in "\t;," if mark in lines[0][1]), " "), []
    for number, line in lines:
        place = f"{path}: line {number}"
        try:
            cells = next(csv.reader([line.strip()], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{place} cannot be read ({error})") from error
        cells = [cell.strip() for cell in cells]
        if len(cells) < 2 or (separator in ", " and any(cell[:1].isdigit() for cell in cells[3:])):
            raise InputError(f"{place} needs a start, an end and at most a label; add a header")
        start, end = (parse_time(cell, place) for cell in cells[:2])
        spans.append(Span(start, end, " ".join(cells[2:]).strip()))
    return spans
