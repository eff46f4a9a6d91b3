"""The one reader of delimited text and workbooks, and the writer of CSV.

A format says what its first row or its header looks like, and what may stand above that.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from voxveil.corpus.text import LARGEST_TABLE, read_text
from voxveil.errors import InputError

FILE_NAMES = "file path filename file_name audio wav"
HEAD_LINES = 200
"""The first row is looked for in so many lines."""

_END = "\0"  # A line that is added to a table. A quote that is still open swallows it.
# A time but no date, or a file's name.
_TIME_OR_FILE = re.compile(r"(?!\d+[.-]\d+[.-]\d+$)#?\.?\d[\d.,:#hms-]*|.*\.[a-z]\w{1,3}", re.I)
# Where a spreadsheet would run a formula, with any separator, or turn a name into a number or date.
_FORMULA = r"""(?:^|(?<=[;\t\r\n]))(?=['"\s]*[=+\-@])"""
_NUMBER = r"^(?='*(?:0\d+|\d{12,}|\d+[eE]\d+|\d{1,4}[-/]\d\d?(?:[-/]\d{1,4})?)$)"
_RISKS = re.compile(f"(?:{_FORMULA}|{_NUMBER})")
_ESCAPES = re.compile(f"{_RISKS.pattern}'")


class NoHeaderError(InputError):
    """No row names the columns that are needed."""


@dataclass(slots=True)
class Row:
    """Cells without the empty ones at the end, which `width` counts too."""

    path: Path
    number: int
    cells: list[str]
    width: int
    separator: str

    def __str__(self) -> str:
        return f"{self.path}: row {self.number}"


class Record(dict[str, str]):
    """A row's cells by their columns' names."""

    def __init__(self, row: Row, columns: Sequence[str]) -> None:
        cells = row.cells + [""] * (len(columns) - len(row.cells))
        plain = [_ESCAPES.sub("", cell) if "'" in cell else cell for cell in cells]
        super().__init__(zip(columns, plain, strict=True))
        self.row = row


@dataclass(frozen=True)
class Layout:
    """What is particular to a format.

    Of the `separators`, the one under which most rows fit is taken, or else white space. That
    makes at most `columns` cells, if given. `is_title` gets each row above the first that fits, and
    the rows from there on. Without it, the format has no title. `row_form` is for messages.
    """

    fits: Callable[[list[str]], object]
    is_title: Callable[[Row, list[Row]], bool] | None = None
    separators: str = "\t;,| "
    columns: int = 0
    row_form: str = "a row below the header"

    def read(self, path: Path, largest: int = LARGEST_TABLE) -> Iterator[Row]:
        """Yield the rows below the title that are not empty."""
        lines = read_text(path, largest).split("\n")
        first, separator = self.locate(lines[:HEAD_LINES], path)
        return (row for row in self.split(lines, separator, path) if row.number >= first)

    def locate(self, lines: list[str], path: Path) -> tuple[int, str]:
        """Return the number of the first row, and the separator."""
        text, found = "".join(lines), []
        for separator in [one for one in self.separators if one in text] or self.separators[-1]:
            rows = list(self.split(lines, separator, path, check_quotes=False))
            if fitting := [index for index, row in enumerate(rows) if self.fits(row.cells)]:
                found.append((-len(fitting), fitting[0], rows))
        if not found:
            return 1, " "
        _, first, rows = min(found, key=lambda one: one[:2])
        if self.is_title is None:
            return 1, rows[0].separator
        for row in rows[:first]:
            if not self.is_title(row, rows[first:]):
                raise InputError(
                    f"{row} may be a damaged row, and no title; "
                    f"delete it, or make it {self.row_form}"
                )
        return rows[first].number, rows[first].separator

    def split(
        self, lines: list[str], mark: str, path: Path, first: int = 1, *, check_quotes: bool = True
    ) -> Iterator[Row]:
        """Split lines at the separator `mark`. `first` is the number of the first."""
        rows = map(self._words, lines) if mark == " " else _cells(lines, mark, check_quotes)
        number = first - 1
        try:
            for number, cells in enumerate(rows, start=first):
                width = len(cells)
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield Row(path, number, cells, width, mark)
        except csv.Error as error:
            if check_quotes:
                raise InputError(
                    f"{path}: row {number + 1} has a quote that is not closed, or a huge cell"
                ) from error

    def _words(self, line: str) -> list[str]:
        if line.startswith('"'):  # A spreadsheet has quoted the cells, or the whole line.
            line = " ".join(next(csv.reader([line.replace("\t", " ")], delimiter=" ")))
        bare = line.strip().rstrip(";, \t")
        return line.strip().split(None, self.columns - 1) if bare and self.columns else bare.split()


def _cells(lines: list[str], separator: str, check_quotes: bool) -> Iterator[list[str]]:
    ended = (f"{line}\n" for line in [*lines, _END])
    reader, done = csv.reader(ended, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        rows = [cells]
        if reader.line_num > done + 1 and (
            reader.line_num > len(lines) or _swallows_row(cells, separator)
        ):
            if check_quotes and separator != "\t":
                raise csv.Error
            # Between tabs, programs such as Whisper write a quote as any other character.
            rows = [line.split(separator) for line in lines[done : reader.line_num]]
        if done < len(lines):
            yield from ([c if c[:1] == "'" else c.strip() for c in row] for row in rows)
        done = reader.line_num


def _swallows_row(cells: list[str], separator: str) -> bool:
    """Tell whether a cell of several lines has one that looks like a row of the table."""

    def count(row: list[str]) -> int:
        return sum(bool(_TIME_OR_FILE.fullmatch(cell.strip(' "'))) for cell in row)

    return any(
        count(inner) > 1 or (len(inner) > max(index, 1) and count(inner) >= count(cells))
        for index, cell in enumerate(cells)
        if "\n" in cell
        for inner in (line.split(separator) for line in cell.split("\n"))
    )


def is_caption(row: Row, below: list[Row]) -> bool:
    """Tell whether a row above a header is too short for data, or has no time and no file."""
    filled = list(filter(None, row.cells))
    return len(filled) < max(len(below[0].cells), 2) or not any(
        map(_TIME_OR_FILE.fullmatch, filled)
    )


def read_rows(
    path: Path,
    synonyms: Mapping[str, str],
    *,
    needed: tuple[str, ...],
    is_title: Callable[[Row, list[Row]], bool] = is_caption,
) -> list[Record]:
    """Find the header, and read what follows. Unknown columns keep their own names.

    `synonyms` lists each column's names. Each of `needed` lists columns of which the header must
    have one, and every row must fill the first that it has.
    """
    known = {name: column for column, names in synonyms.items() for name in names.split()}

    def column(cell: str) -> str:
        return known.get("_".join(re.findall(r"\w+", cell.lower())), "")

    def required(cells: list[str]) -> list[str]:
        present = set(map(column, cells))
        return [next((one for one in names.split() if one in present), "") for names in needed]

    rows = Layout(lambda cells: all(required(cells)), is_title, "\t;|,").read(path)
    header = next(rows, None)
    if header is None or header.separator == " " or not all(filled := required(header.cells)):
        names = " and ".join(names.split()[-1] for names in needed)
        raise NoHeaderError(f"{path}: has no header with the columns {names}")
    columns: dict[str, None] = {}
    for number, cell in enumerate(header.cells + [""] * (header.width - len(header.cells)), 1):
        if (name := column(cell)) in columns:
            raise InputError(f"{path}: has two columns that could be {name}")
        unique = cell if cell and cell not in columns else f"{cell or 'column'} {number}"
        columns[name or unique] = None
    records = []
    for row in rows:
        if row.cells == header.cells:  # Two tables were joined.
            continue
        if len(row.cells) > len(columns):
            hint = "; a decimal comma needs quotes" if row.separator == "," else ""
            raise InputError(f"{row} has more cells than the header{hint}")
        records.append(Record(row, list(columns)))
        if not all(records[-1][name] for name in filled):
            raise InputError(f"{row} needs its {' and its '.join(filled)}")
    return records


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running or changing a cell. `read_rows` undoes this."""
    return _RISKS.sub("'", cell)


def format_rows(rows: Iterable[Sequence[str]]) -> bytes:
    """Return a CSV file that spreadsheets open as UTF-8 text."""
    content = io.StringIO()
    csv.writer(content).writerows(map(as_text, row) for row in rows)
    return content.getvalue().encode("utf-8-sig", "backslashreplace")
