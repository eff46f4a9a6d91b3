"""Text files and the numbers in them."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

from voxveil.errors import InputError, reading

LARGEST_TABLE, LARGEST_LIST = 100_000_000, 2_000_000_000
"""Bytes in a table or an annotation, and in one of Kaldi's lists."""


@contextmanager
def open_text(path: Path, largest: int) -> Iterator[TextIO]:
    """Open a file in UTF-8, or in UTF-16 as Praat and Excel write it, or a workbook as text."""
    try:
        with reading(path), path.open("rb") as file:
            if path.stat().st_size > largest:
                raise InputError(f"{path}: is past the limit of {largest // 10**6} MB")
            if path.suffix.lower() == ".xlsx":
                from voxveil.corpus import workbook

                yield io.StringIO(workbook.to_text(file, path, LARGEST_TABLE), newline=None)
            elif file.peek(4).startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                raise InputError(f"{path}: is an office document; save it as .xlsx or as text")
            else:
                yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)))
    except UnicodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def read_text(path: Path, largest: int = LARGEST_TABLE) -> str:
    """Return the whole text, with Excel's line `sep=;` made empty."""
    with open_text(path, largest) as file:
        return re.sub(r'\A"?sep=.?"?(?=\n)', "", file.read(largest).replace("\ufeff", ""))


def named(folder: Path, *names: str) -> Path:
    """Return the folder's first file of these names, in whatever letter case it was saved."""
    patterns = ("".join(f"[{c.lower()}{c.upper()}]" for c in name) for name in names)
    return next((path for one in patterns for path in folder.glob(one)), folder / names[0])


def check_people(names: Iterable[str], path: Path) -> None:
    """Refuse two names that differ only in letter case, in how a letter is stored, or by a dot."""
    spellings: dict[str, str] = {}
    for name in names:
        first = spellings.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            raise InputError(f"{path}: {first} and {name} may be one person or two; respell one")


def parse_number(text: str, place: object) -> float:
    """Read a finite number, with a decimal point or comma."""
    try:
        number = float(text.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        number = math.nan
    if not abs(number) < 1e300:
        raise InputError(f"{place}: {text[:40]!r} is not a number such as 1.5")
    return number
