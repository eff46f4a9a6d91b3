"""NIST's RTTM."""

import re
from pathlib import Path

from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.table import Layout, Row
from voxveil.corpus.times import parse_time
from voxveil.errors import InputError

_OTHER_TYPES = re.compile(
    r";;|#|(SPKR-INFO|LEXEME|NON-(LEX|SPEECH)|SEGMENT|NOSCORE|NO_RT\w*|FILLER|EDIT|IP|SU|CB|A/P)\b",
    re.I,
)


def _is_turn(fields: list[str]) -> bool:
    return fields[0].upper() == "SPEAKER" and len(fields) >= 8


def _is_other(row: Row) -> bool:
    return bool(_OTHER_TYPES.match(row.separator.join(row.cells)))


def _is_title(row: Row, below: list[Row]) -> bool:
    return _is_other(row) or not re.search(r"<NA>|\d[\s;,]+\d*\.\d|\s\d+ \d+ ", " ".join(row.cells))


def _is_name(field: str) -> bool:
    """A word, or a number too large for a confidence, is the rest of a name such as Speaker 2."""
    return (field.isalpha() and field != "NA") or bool(re.fullmatch(r"[2-9]", field))


def read(path: Path) -> list[Annotation]:
    """Read the SPEAKER lines."""
    spans = []
    layout = Layout(_is_turn, _is_title, row_form="start with SPEAKER and have 10 fields")
    for row in layout.read(path):
        if _is_other(row):
            continue
        fields = row.cells if row.cells[1:] else row.cells[0].split()
        if fields[0].upper() != "SPEAKER":
            raise InputError(f"{row} needs to start with SPEAKER")
        cut = row.separator == "," and "".join(fields[5:6]).isdecimal()  # At a decimal comma.
        if not 8 <= len(fields) <= 10 or cut or any(map(_is_name, fields[8:])):
            raise InputError(f"{row} needs 10 fields between spaces, and names without spaces")
        start, length = (parse_time(field, row) for field in fields[3:5])
        recording, label = (
            "" if name.upper() == "<NA>" else name for name in (fields[1], fields[7])
        )
        spans.append(Annotation(start, round(start + length, 9), label, recording=recording))
    if not spans:
        raise InputError(f"{path}: has no SPEAKER line")
    return spans
