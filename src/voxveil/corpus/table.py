"""CSV tables, read as people save them and written, and the one with a row for each utterance."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from voxveil.corpus.text import check_people, parse_span, read_text
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError

FILE_NAMES = "file path filename file_name audio wav"

_SYNONYMS = {
    "file": FILE_NAMES,
    "speaker": "speaker speaker_id spk",
    "session": "session",
    "sex": "sex gender",
    "text": "text transcript",
    "emotion": "emotion",
    "start": "start start_s start_time start_time_s begin",
    "end": "end end_s end_time end_time_s stop",
}
_TITLE = 1000  # The most rows above a header.
_LAST = "\0"  # A line that is added to a table. A quote that is still open swallows it.
# Where a spreadsheet would run a formula, with any separator, or turn a name into a number or date.
_FORMULA = r"""(?:^|(?<=[;\t\r\n]))(?=['"\s]*[=+\-@])"""
_NUMBER = r"^(?='*(?:0\d+|\d{12,}|\d+[eE]\d+|\d{1,4}[-/]\d\d?(?:[-/]\d{1,4})?)$)"
_RISKS = re.compile(f"(?:{_FORMULA}|{_NUMBER})")
_ESCAPES = re.compile(f"{_RISKS.pattern}'")


class NoHeaderError(InputError):
    """No row names the columns that are needed."""


def read_corpus(path: Path) -> Corpus:
    """Read the table. Its files are relative to it."""
    utterances = []
    for row in read_rows(path, _SYNONYMS, needed=("file", "speaker")):
        times = row.get("start", ""), row.get("end", "")
        span = parse_span(*times, path) if any(times) else None
        file = Path(row["file"].replace("\\", "/"))
        if not file.name:
            raise InputError(f"{path}: {file} is no file's name")
        recording = file.with_suffix("").as_posix()
        utterances.append(
            Utterance(
                f"{recording}@{span[0]}" if span else recording,
                path.parent / file,
                row["speaker"],
                row.get("session", ""),
                parse_sex(row.get("sex", "")),
                row.get("text", ""),
                row.get("emotion", "").lower(),
                span,
                recording,
            )
        )
    check_people((utterance.speaker for utterance in utterances), path)
    return Corpus(path, tuple(utterances))


def read_rows(
    path: Path,
    synonyms: Mapping[str, str],
    *,
    needed: tuple[str, ...],
    others: bool = False,
    check_title: Callable[[list[str]], None] = lambda row: None,
) -> list[dict[str, str]]:
    """Find the header, under any title and with any usual separator, and read what follows.

    `synonyms` lists each column's names. Every row must fill the `needed` ones. With
    `others`, further columns are read too, under their own names. `check_title` is given each
    row above the header.
    """
    known = {name: column for column, names in synonyms.items() for name in names.split()}
    text = f"{read_text(path)}\n{_LAST}"
    for separator in ",;\t|":
        lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows, above = enumerate(lines, start=1), list[list[str]]()
        try:
            for _, header in islice((row for row in rows if any(row[1])), _TITLE):
                columns = [known.get("_".join(re.findall(r"\w+", c.lower())), "") for c in header]
                if set(needed) <= set(columns):
                    columns = _with_others(columns, header) if others else columns
                    below = list(rows)
                    _check_quotes(path, below, separator, len(columns))
                    for row in above:
                        check_title(row)
                    return _records(path, columns, below[:-1], needed)
                above.append(header)
        except csv.Error as error:
            raise InputError(f"{path}: is not a table ({error})") from error
    raise NoHeaderError(f"{path}: has no header with the columns {' and '.join(needed)}")


def _with_others(columns: list[str], header: list[str]) -> list[str]:
    """Name the unknown columns after their cells. A name that comes again gets its place."""
    named, seen = [], set(columns)
    for place, (column, cell) in enumerate(zip(columns, header, strict=True), start=1):
        named.append(column or (f"{cell} {place}" if cell and cell in seen else cell))
        seen.add(cell)
    return named


def _check_quotes(
    path: Path, rows: list[tuple[int, list[str]]], separator: str, width: int
) -> None:
    """A quote that is not closed takes the rows after it into its cell."""
    if not rows:
        raise InputError(f"{path}: its header has a quote that is not closed")
    for number, row in rows:
        later = (line for cell in row for line in cell.split("\n")[1:])
        if any(line == _LAST or line.count(separator) >= max(width // 2, 1) for line in later):
            raise InputError(f"{path}: row {number} has a quote that is not closed")


def _records(
    path: Path, columns: list[str], rows: list[tuple[int, list[str]]], needed: tuple[str, ...]
) -> list[dict[str, str]]:
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise InputError(f"{path}: has two columns that could be {column}")
    records = []
    for number, row in rows:
        cells = [_ESCAPES.sub("", cell if cell[:1] == "'" else cell.strip()) for cell in row]
        if any(cells[len(columns) :]):
            raise InputError(f"{path}: row {number} has more cells than the header")
        if any(cells):
            records.append(dict(zip(columns, cells, strict=False)))
            if not all(map(records[-1].get, needed)):
                raise InputError(f"{path}: row {number} needs its {' and its '.join(needed)}")
    return records


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running or changing a cell. `read_rows` undoes this."""
    return _RISKS.sub("'", cell)


def format_rows(rows: Iterable[Sequence[str]]) -> bytes:
    """Return a CSV file that spreadsheets open as UTF-8 text."""
    content = io.StringIO()
    csv.writer(content).writerows(map(as_text, row) for row in rows)
    return content.getvalue().encode("utf-8-sig", "backslashreplace")
