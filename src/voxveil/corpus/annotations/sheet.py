"""Tables with a row for each span: CSV with or without a header, and Audacity's labels."""

import re
from functools import partial
from itertools import product
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.table import FILE_NAMES, NoHeaderError, read_rows
from voxveil.corpus.text import cells, read_text
from voxveil.errors import InputError
from voxveil.media.formats import FORMATS

_TIMES = {
    "start": "start begin from onset tmin in",
    "end": "end stop to offset tmax out",
    "duration": "duration length dur",
}
_UNITS = {
    "": ("", "_s", "_sec", "_seconds"),
    "ms": ("_ms", "_msec", "_milliseconds"),
    ":": ("_hh_mm_ss", "_mm_ss"),
}
_OTHER_UNITS = {
    "ms",
    "msec",
    "milliseconds",
    "min",
    "mins",
    "minutes",
    "hours",
    "samples",
    "frames",
}
_TELLING = set(" ".join(_TIMES.values()).split()) - {"from", "to", "in", "out"} | _OTHER_UNITS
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
    for unit, second in product(_UNITS, ("end", "duration")):
        needed, check = (f"start{unit}", second + unit), partial(_check_title, path, unit)
        try:
            rows = read_rows(path, _SYNONYMS, needed=needed, others=True, check_title=check)
        except NoHeaderError:
            continue
        _check_columns(path, rows, needed)
        if len({bool(row.get("file")) for row in rows}) > 1:
            raise InputError(f"{path}: some rows name their file and some do not")
        return [_span(row, unit, second, path) for row in rows]
    return _bare(path)


def _check_title(path: Path, unit: str, row: list[str]) -> None:
    if sum(bool(re.fullmatch(r"\d[\d.,:]*", cell.strip())) for cell in row) > 1:
        raise InputError(f"{path}: has times above its header; move them below it")
    named = _OTHER_UNITS.intersection(re.findall("[a-z]+", " ".join(row).lower()))
    if named and not unit:
        raise InputError(
            f"{path}: {min(named)!r} in its title may be the unit; "
            "delete that, and give seconds or name the columns start_ms and end_ms"
        )


def _check_columns(path: Path, rows: list[dict[str, str]], times: tuple[str, str]) -> None:
    typed = [row[name] for row in rows for name in times]
    grouped = next((text for text in typed if re.fullmatch(r"[1-9]\d?\d?\.\d{3}", text)), None)
    if grouped and any("," in text for text in typed):
        raise InputError(f"{path}: {grouped} could be thousands; write all times in one way")
    for name, cell in rows[0].items() if rows and "file" not in rows[0] else ():
        if name not in _SYNONYMS and Path(cell).suffix.lower() in FORMATS:
            raise InputError(f"{path}: if its column {name!r} names the recording, call it file")


def _span(row: dict[str, str], unit: str, second: str, path: Path) -> Span:
    start, other = (_time(row[name + unit], unit, path) for name in ("start", second))
    end = other if second == "end" else start + other
    return Span(
        start, end, row.get("speaker") or row.get("label", ""), recording=row.get("file", "")
    )


def _time(text: str, unit: str, path: Path) -> float:
    if unit == "ms" and re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
        raise InputError(f"{path}: {text} could be thousands of milliseconds; write plain digits")
    if unit == ":" and ":" not in text:
        raise InputError(f"{path}: {text} lacks the colon that its column's name promises")
    return parse_time(text + unit.strip(":"), path)


def _is_title(line: str, below: str) -> bool:
    """Above rows of several cells, one cell is a title, unless it may say what they mean."""
    alone = not re.search(r"[\t;,]|\d\D+\d", line.strip(" \t;,")) and re.search(r"[\t;,]", below)
    words = set(re.findall("[a-z]+", line.lower()))
    return bool(alone) and line.lstrip(' "')[:1].isalpha() and not words & _TELLING


def _bare(path: Path) -> list[Span]:
    # Audacity puts a label's frequencies on a line of their own, after a backslash.
    lines = [
        (number, line)
        for number, line in enumerate(read_text(path).splitlines(), start=1)
        if line.strip(" \t,;") and not line.startswith("\\")
    ]
    if len(lines) > 1 and _is_title(lines[0][1], lines[1][1]):
        del lines[0]
    if not lines or not lines[0][1].lstrip(' \t".')[:1].isdigit():
        raise InputError(f"{path}: has no header with start and end, nor times in its first row")
    separator, spans = next((mark for mark in "\t;," if mark in lines[0][1]), " "), []
    for number, line in lines:
        place = f"{path}: line {number}"
        row = cells(line, separator, place)
        if len(row) < 2 or (separator in ", " and any(cell[:1].isdigit() for cell in row[3:])):
            raise InputError(f"{place} needs a start, an end and at most a label; add a header")
        start, end = (parse_time(cell, place) for cell in row[:2])
        spans.append(Span(start, end, " ".join(row[2:]).strip()))
    numbered = [span.start - spans[0].start for span in spans] == list(range(len(spans)))
    thirds = [re.match(r"\d[\d.,:]*(?!\S)", span.label) for span in spans]
    if (
        numbered
        and lines[0][1].split(separator)[0].strip() in ("0", "1")
        and all(t and parse_time(t[0], path) > s.end for t, s in zip(thirds, spans, strict=True))
    ):
        raise InputError(f"{path}: its first column may number the rows; add a header")
    return spans
