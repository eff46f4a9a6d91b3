"""Praat's TextGrid, in its long and its short text form."""

import re
from pathlib import Path

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.text import read_text
from voxveil.errors import InputError

# Both forms are the same strings and free-standing numbers, and Praat ignores all else.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|(?<![^\s=])(-?[\d.]\S*)|!.*')


def read(path: Path) -> list[Span]:
    """Read the intervals and the points."""
    found = _VALUE.finditer(read_text(path))
    values = (match[match.lastindex].replace('""', '"') for match in found if match.lastindex)
    spans = []
    try:
        _, kind, _, _, tiers = [next(values) for _ in range(5)]
        if kind.lower() != "textgrid":
            raise ValueError
        for _ in range(int(tiers)):
            kind, name, _, _, count = [next(values) for _ in range(5)]
            for _ in range(int(count)):
                start = parse_time(next(values), path)
                end = start if kind.lower() == "texttier" else parse_time(next(values), path)
                label = next(values).strip()
                spans.append(Span(start, end, label, name, speaker=name, marked=bool(label)))
        if next(values, None) is not None:
            raise ValueError
    except (StopIteration, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not a TextGrid saved as text") from error
    return spans
