"""Times as people type them, and a table's columns of times."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median

from voxveil.corpus.table import Record, Row, is_caption
from voxveil.errors import InputError

_LATEST = 10**7  # Seconds.
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d\d?)?"
_PLAIN_SECONDS = re.compile(r"\d{1,7}(\.\d{1,9})?")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNITS = {
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?|'|\u2032|\u2019": 60,
    "s|secs?|seconds?|\"|''|\u2033|\u201d": 1,
    "ms|msecs?": 0.001,
}
_WITH_UNITS = re.compile("".join(rf"(?:({_NUMBER})\s*(?:{names})\s*)?" for names in _UNITS))

RANGE = re.compile(
    r"(?<![\w.:-])\d+[:.,]\d[\d:.,]* ?(-+>?|\u2013|to) ?\d+[:.,]\d+(?![\d.]*\.\d{4})"
    r"|(?<![\w.:-])\d[\d.hms]* ?(-+>?|\u2013|to) ?(\d+m\d[\d.]*s?|\d[\d.]*( s| ?sec(ond)?s?))\b"
)
"""A span within other text."""

_NAMES = {
    "start": "start begin onset tmin",
    "end": "end stop offset tmax",
    "duration": "duration length dur",
}
_UNIT_NAMES = {"": "", "_s": "s sec secs seconds", "_ms": "ms msec milliseconds"}
_UNIT_NAMES["_clock"] = "hh_mm_ss h_mm_ss mm_ss"
_TIME_WORD = re.compile(r"(?<![a-z])(start|begin|onset|from|in|end|stop|offset|to|out)(?![a-z])")
# Not "age of onset", "start date" or "in train", which a table of speakers may well have.
_TIME_COLUMN = re.compile(
    r"(?<![a-z])(start|begin|end|stop)(time)?(?![a-z]|.(date|year))|^(onset|offset)(?![a-z])"
    r"|^(from|in|to|out)[^a-z]*($|time|point|sample|frame|min|sec|m?s\b)"
)
_UNIT_WORD = re.compile(r"\b(ms|msec|milliseconds|mins?|minutes|hours|samples|frames)\b", re.I)
_WHOLE_NUMBER = re.compile(r"\d+([.,]0)?|\d[.,]\d+E\+\d+")

NUMBER_COLUMN = re.compile(
    r"(?<![a-z])(speaker|session|channel|file|id|age|page|line|confidence|score|hz)(?![a-z])", re.I
)
"""The name of a column whose numbers are no times."""


def column_names(**further: str) -> dict[str, str]:
    """Return the names of each column of times, such as `start_ms`, with any `further` ones."""
    return {
        column + unit: " ".join(
            f"{prefix}{name}{time}_{ending}".rstrip("_")
            for name in f"{names} {further.get(column, '')}".split()
            for prefix in ("", "segment_")
            for time in ("", "_time", "time")
            for ending in endings.split(" ")
        )
        for column, names in _NAMES.items()
        for unit, endings in _UNIT_NAMES.items()
    }


def in_any_unit(*columns: str) -> str:
    """List the columns as `read_rows` needs them."""
    return " ".join(column + unit for column in columns for unit in _UNIT_NAMES)


def parse_time(text: str, place: object) -> float:
    """Read `83.5`, `83,5`, `1:23.5`, `0:01:23,500`, `1 min 23.5 s` or f4's `#00:01:23-5#`."""
    if _PLAIN_SECONDS.fullmatch(text):
        return float(text)
    typed = re.sub(r"^#?(\d+:\d\d:\d\d)-(\d)#?$", r"\1.\2", text.strip().lower()[:64])
    if "shown as" in typed:
        raise InputError(f"{place}: {text} may mean hours or minutes; type it as in 0:01:23")
    # 1m23 and 1h02 leave out their last unit.
    typed = re.sub(r"(h\s*\d+)$", r"\1m", re.sub(rf"((?:m|min|')\s*{_NUMBER})$", r"\1s", typed))
    if re.fullmatch(_NUMBER, typed):
        parts: Iterable[str] = ("", "", typed)
    elif typed and (found := _CLOCK.fullmatch(typed) or _WITH_UNITS.fullmatch(typed)):
        parts = found.groups("")
    else:
        raise InputError(f"{place}: {text[:40]!r} is not a time such as 83.5, 1:23.5 or 1m23s")
    sizes = zip(parts, _UNITS.values(), strict=False)
    seconds = sum(float(part.replace(",", ".")) * unit for part, unit in sizes if part)
    if seconds > _LATEST:
        raise InputError(f"{place}: {text[:40]!r} is later than any recording ends")
    return round(seconds, 9)


def is_time(text: str) -> bool:
    """Tell whether `parse_time` reads the text."""
    if not re.match(r"[\s#.,]*\d", text):
        return False
    try:
        parse_time(text, "")
    except InputError:
        return False
    return True


def parse_span(start: str, end: str, place: object) -> tuple[float, float]:
    """Read two times. As in Kaldi, an end of -1 is the recording's end."""
    first = parse_time(start, place)
    last = math.inf if re.fullmatch(r"-1([.,]0*)?", end) else parse_time(end, place)
    if last < first:
        raise InputError(f"{place}: the span from {start} to {end} runs backwards")
    return first, last


def is_title(row: Row, below: list[Row]) -> bool:
    """Tell whether a row holds no span. Refuse one that may give the unit of bare times."""
    text, header = " ".join(row.cells), " ".join(below[0].cells).lower()
    timed = _TIME_WORD.search(header) or is_time(below[0].cells[0])
    stated = re.search(r"(?<![a-z])(m?s|m?secs?|(milli)?seconds|ss)\b", header)
    if timed and not stated and (unit := _UNIT_WORD.search(text)):
        raise InputError(
            f"{row}: {unit[0]!r} may be the unit; "
            "delete that, and give seconds or name the columns start_ms and end_ms"
        )
    words = [word for word in re.split(r"[\s;,]+", text) if not re.fullmatch(r"(19|20)\d\d", word)]
    spans = RANGE.search(text) or any(is_time(a) and is_time(b) for a, b in pairwise(words))
    return not (timed and spans) and is_caption(row, below)


def read_spans(records: Sequence[Record]) -> list[tuple[float, float] | None]:
    """Return each row's start and end in seconds, or None if it has no times."""
    if not records:
        return []
    path, columns = records[0].row.path, {}
    for kind in _NAMES:
        own = [name for name in in_any_unit(kind).split() if name in records[0]]
        if len(own) > 1:
            raise InputError(f"{path}: has two columns that could be {kind}")
        columns[kind] = "".join(own)
    names = [columns["start"], columns["end"] or columns["duration"]]
    for record in records:
        _check_other_cells(record, names)
    if not all(names):
        lone = columns["start"] or columns["end"]
        if lone and any(is_time(record[lone]) for record in records):
            raise InputError(f"{path}: needs a start, and an end or a duration")
        return [None] * len(records)
    typed = [record[name] for record in records for name in names if record[name]]
    for mark, other in (".,", ",."):
        grouped = list(filter(re.compile(rf"[1-9]\d?\d?[{mark}]\d{{3}}").fullmatch, typed))
        if grouped and any(other in text for text in typed):
            raise InputError(f"{path}: {grouped[0]} could be thousands; write all times in one way")
    spans = [_span(record, *names) if any(map(record.get, names)) else None for record in records]
    if names[0] == "start" and typed and all(map(_WHOLE_NUMBER.fullmatch, typed)):
        return _whole_numbers(spans, records[0])
    return spans


def _span(record: Record, first: str, second: str) -> tuple[float, float]:
    texts = []
    for name in (first, second):
        text = record[name]
        if name.endswith("_ms") and re.fullmatch(r"\d{1,3}[.,]\d{3}", text):
            raise InputError(f"{record.row}: {text} could be thousands; write plain digits")
        if name.endswith("_clock") and ":" not in text:
            raise InputError(f"{record.row}: {text} lacks the colon that its column promises")
        texts.append(
            f"{text}ms" if name.endswith("_ms") and re.fullmatch(_NUMBER, text, re.I) else text
        )
    if second.startswith("duration"):
        start, duration = (parse_time(text, record.row) for text in texts)
        return start, round(start + duration, 9)
    return parse_span(texts[0], texts[1], record.row)


def _whole_numbers(
    spans: list[tuple[float, float] | None], first: Record
) -> list[tuple[float, float] | None]:
    """Read whole numbers without a unit as seconds, unless they would fit as milliseconds."""
    usual = median(end - start for start, end in filter(None, spans))
    last = max(end for _, end in filter(None, spans))
    if usual < 100 or last < 1000:
        return spans
    # Whisper's TSV is in milliseconds. As seconds, these would be long spans over hours.
    whisper = "end" in first and "text" in first and first.row.separator == "\t"
    if whisper and usual >= 1000 and last >= 10_000:
        return [span and (span[0] / 1000, span[1] / 1000) for span in spans]
    raise InputError(
        f"{first.row.path}: its times could be seconds or milliseconds; give the unit "
        "in a header, with start_s and end_s, or start_ms and end_ms"
    )


def _check_other_cells(record: Record, times: list[str]) -> None:
    """Refuse a cell beside the columns of `times` that may be a time, or the decimals of one."""
    for (before, whole), (name, cell) in pairwise([("", ""), *record.items()]):
        if name in times or not is_time(cell):
            continue
        if _TIME_COLUMN.search(name.lower()):
            raise InputError(
                f"{record.row}: its column {name!r} may hold a time; give each span a row, "
                "with the columns start and end in seconds, or start_ms and end_ms"
            )
        digits = r"\d{1,3}" if before.endswith("_ms") else r"\d+"
        cut = record.row.separator == "," and before in times and re.fullmatch(digits, whole)
        own = name.startswith("duration") or NUMBER_COLUMN.search(name)
        if cut and before and re.match(r"\d+$|[1-9]", cell) and not own:
            raise InputError(
                f"{record.row}: {whole},{cell} may be one number or two cells; "
                f"write the time with a decimal point, as in {whole}.0"
            )
