"""NIST's RTTM."""

import re
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.text import read_text
from voxveil.errors import InputError


def _fields(line: str) -> list[str]:
    """A spreadsheet saves the fields between its own separators."""
    if found := re.match(r'"?\w+"?([;,])', line):
        return [cell.strip(' "') for cell in line.rstrip(found[1]).split(found[1])]
    return line.split()


def read(path: Path) -> list[Span]:
    """Read the SPEAKER lines."""
    spans: list[Span] = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        fields, place = _fields(line), f"{path}: line {number}"
        if not fields or not fields[0].upper().startswith("SPEAKER"):
            continue
        if not spans and sum(field[-1:].isdigit() for field in fields) < 2:  # A title or a header.
            continue
        if not 8 <= len(fields) <= 10 or any(f.isalpha() and f != "NA" for f in fields[8:]):
            raise InputError(f"{place} needs 10 fields between spaces, and names without spaces")
        start, length = (parse_time(field, place) for field in fields[3:5])
        recording, label = (
            "" if name.upper() == "<NA>" else name for name in (fields[1], fields[7])
        )
        spans.append(Span(start, round(start + length, 9), label, recording=recording))
    if not spans:
        raise InputError(f"{path}: has no SPEAKER line")
    return spans
