"""NIST's RTTM."""

import re
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.text import cells, read_text
from voxveil.errors import InputError

_OTHER_TYPES = re.compile(
    r'[\s"]*(;;|#|SPKR-INFO|LEXEME|NON-(LEX|SPEECH)|SEGMENT|NOSCORE|NO_RT|FILLER|EDIT|IP|SU|CB|A/P)',
    re.I,
)


def _fields(line: str, place: str) -> list[str]:
    """A spreadsheet saves the fields between its own separators, or the line as one cell."""
    if (found := re.match(r'\s*"?\w+"?([;,|\t])', line)) and (found[1] != "\t" or " " not in line):
        return cells(line, found[1], place)
    return line.strip().strip('";,').split()


def _is_name(field: str) -> bool:
    """A word, or a number too large for a confidence, is the rest of a name such as Speaker 2."""
    return (field.isalpha() and field != "NA") or bool(re.fullmatch(r"[2-9]", field))


def _is_turn(line: str, *, first: bool) -> bool:
    """A title may start with the word as well, so the first turn must look more like one."""
    if not re.match(r'[\s"]*SPEAKER(?!S\b).*\d', line, re.I):
        return False
    if not first or len(re.findall(r"[^\s;,|]+", line)) >= 8:
        return True
    return "<NA>" in line.upper() or bool(re.search(r'\d"?[\s;,|]+"?\.?\d', line))


def read(path: Path) -> list[Span]:
    """Read the SPEAKER lines."""
    spans: list[Span] = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        place = f"{path}: line {number}"
        if not _is_turn(line, first=not spans):
            if "<NA>" in line.upper() and not _OTHER_TYPES.match(line):
                raise InputError(f"{place} needs to start with SPEAKER")
            continue
        fields = _fields(line, place)
        if not 8 <= len(fields) <= 10 or any(map(_is_name, fields[8:])):
            raise InputError(f"{place} needs 10 fields between spaces, and names without spaces")
        start, length = (parse_time(field, place) for field in fields[3:5])
        recording, label = (
            "" if name.upper() == "<NA>" else name for name in (fields[1], fields[7])
        )
        spans.append(Span(start, round(start + length, 9), label, recording=recording))
    if not spans:
        raise InputError(f"{path}: has no SPEAKER line")
    return spans
