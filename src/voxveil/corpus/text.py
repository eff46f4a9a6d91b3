"""Text files and the numbers in them."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from voxveil.errors import InputError, reading

LARGEST_TABLE, LARGEST_LIST = 100_000_000, 2_000_000_000
"""Bytes in a table or an annotation, and in one of Kaldi's lists."""


@contextmanager
def open_text(path: Path, largest: int) -> Iterator[TextIO]:
    """Open a file in UTF-8, or in UTF-16 as Praat and Excel write it."""
    try:
        with reading(path), path.open("rb") as file:
            if path.stat().st_size > largest:
                raise InputError(f"{path}: is past the limit of {largest // 10**6} MB")
            yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)))
    except UnicodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def read_text(path: Path, largest: int = LARGEST_TABLE) -> str:
    """Return the whole text, with Excel's line `sep=;` made empty."""
    with open_text(path, largest) as file:
        return re.sub(r'\A"?sep=.?"?(?=\n)', "", file.read(largest).replace("\ufeff", ""))


def cells(line: str, separator: str, place: object) -> list[str]:
    """Split a line as a spreadsheet wrote it, and leave out the empty cells at its end."""
    try:
        (row,) = csv.reader([line.strip()], delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"{place}: cannot be read ({error})") from error
    row = [cell.strip() for cell in row]
    while row and not row[-1]:
        row.pop()
    return row


def named(folder: Path, name: str) -> Path:
    """Return the folder's file of that name, in whatever letter case it was saved."""
    return next(folder.glob("".join(f"[{c.lower()}{c.upper()}]" for c in name)), folder / name)


def check_people(names: Iterable[str], path: Path) -> None:
    """Refuse two names that differ only in letter case."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            raise InputError(f"{path}: {first} and {name} may be one person or two; respell one")


def parse_number(text: str, path: Path) -> float:
    """Read a finite number from the file, with a decimal point or comma."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e300:
        raise InputError(f"{path}: {text!r} is not a number such as 1.5")
    return number


def parse_span(start: str, end: str, path: Path) -> tuple[float, float]:
    """Read two times in seconds. As in Kaldi, an end of -1 is the recording's end."""
    first, last = parse_number(start, path), parse_number(end, path)
    if first < 0 or -1 != last <= first:
        raise InputError(f"{path}: {start} to {end} is not a span of time")
    return first, math.inf if last == -1 else last
