"""Praat's TextGrid, in its long and its short text form."""

import re
from pathlib import Path

from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.text import parse_number, read_text
from voxveil.errors import InputError

# Both forms are the same strings and free-standing numbers, and Praat ignores all else.
_VALUE = re.compile(r'"((?:[^"]|"")*+)"|(?<![^\s=])(-?[\d.]\S*)|!.*')


def read(path: Path) -> list[Annotation]:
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
                times = range(1 if kind.lower() == "texttier" else 2)
                edges = [max(0.0, parse_number(next(values), path)) for _ in times]
                start, end = edges[0], edges[-1]
                label = next(values).strip()
                spans.append(Annotation(start, end, label, name, speaker=name, marked=bool(label)))
        if next(values, None) is not None:
            raise ValueError
    except (StopIteration, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not a TextGrid saved as text") from error
    return spans
