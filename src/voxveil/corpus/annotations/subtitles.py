"""SubRip and WebVTT."""

import re
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.text import read_text
from voxveil.errors import InputError

_ARROW = re.compile(r"[-\u2013\u2014]>|\u2192")
_STAMP = re.compile(r"\s*\d+:\d\d(:\d\d|[.,]\d{3})[\d.,]*\W+\d+:\d\d|\s*\d+:\d\d:\d\d[.,]\d{3}")


def read(path: Path) -> list[Span]:
    """Read each cue's times."""
    spans = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        line = re.sub(r'["\u200e\u200f\u202a-\u202e]', "", line)  # Quotes and marks of direction.
        sides, place = _ARROW.split(line), f"{path}: line {number}"
        if len(sides) == 2 and line.lstrip()[0].isdigit() and re.search(":|-->", line):
            start, end = sides[0].rstrip("-"), (sides[1].split() or [""])[0]
            spans.append(Span(parse_time(start, place), parse_time(end, place)))
        elif _STAMP.match(line) or (len(sides) > 1 and re.search(r"\d:\d\d[.,]\d", line)):
            raise InputError(f"{place} needs a start, --> and an end")
    if not spans:
        raise InputError(f"{path}: has no subtitles")
    return spans
