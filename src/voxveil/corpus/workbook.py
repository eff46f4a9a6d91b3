"""Excel's workbooks, turned into the text that the table reader takes."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

from openpyxl import load_workbook

from voxveil.corpus.times import RANGE, is_time
from voxveil.errors import InputError

MOST_CELLS = 5_000_000

_NOTES = re.compile(r"notes?|read ?me|info|about|instructions|comments|legend", re.I)


def to_text(file: BinaryIO, path: Path, largest: int) -> str:
    """Return the only sheet in use, hidden rows included, with tabs between its cells."""
    sheets: dict[str, io.StringIO] = {}
    try:
        if sum(part.file_size for part in ZipFile(file).infolist()) > largest:
            raise InputError(f"{path}: is past the limit of {largest // 10**6} MB when unpacked")
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            for name, row in _rows(file, path):
                csv.writer(sheets.setdefault(name, io.StringIO()), delimiter="\t").writerow(row)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise InputError(f"{path}: is damaged, has a password, or is no workbook") from error
    used = [name for name, text in sheets.items() if text.getvalue().strip('"\t\r\n ')]
    used = [name for name in used if not _is_notes(name, sheets[name].getvalue())] or used
    if len(used) > 1:
        raise InputError(f"{path}: has the sheets {used[0]!r} and {used[1]!r}; keep only one")
    return sheets[used[0]].getvalue() if used else ""


def _is_notes(name: str, text: str) -> bool:
    """Tell whether a sheet is named for notes, and holds nothing that could be a span."""
    if not _NOTES.fullmatch(name.strip()):
        return False
    return not RANGE.search(text) and not any(map(is_time, re.split(r"[\t\n]", text)))


def _rows(file: BinaryIO, path: Path) -> Iterator[tuple[str, list[str]]]:
    books = (load_workbook(file, read_only=True, data_only=only) for only in (True, False))
    count = 0
    sheet: Any
    formulas: Any
    for sheet, formulas in zip(*(book.worksheets for book in books), strict=True):
        sheet.reset_dimensions()  # Some programs declare too few rows.
        formulas.reset_dimensions()
        for row, typed in zip(sheet.rows, formulas.rows, strict=True):
            if (count := count + len(row) + 1) > MOST_CELLS:
                raise InputError(f"{path}: is past the limit of {MOST_CELLS:,} cells")
            for cell, source in zip(row, typed, strict=True):
                if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{path}: the formula in {cell.coordinate} has no result; "
                        "open the workbook and save it again"
                    )
            yield sheet.title, [_text(cell.value, cell.number_format or "") for cell in row]


def _text(value: object, shown_as: str) -> str:
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        # Excel takes 1:23 for an hour and 23 minutes. The format is all that gives this away.
        whole = re.search(r"(h|\[m).*s" if minutes >= 60 else "s", shown_as, re.I)
        return clock if whole else f"{clock[:-4]} shown as {shown_as}"
    if isinstance(value, int) and set(shown_as) == {"0"}:
        return str(value).zfill(len(shown_as))
    return "" if value is None else str(value)
