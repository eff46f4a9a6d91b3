"""CSV tables, read as people save them and written, and the one with a row for each utterance."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from voxveil.corpus.text import parse_span, read_text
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
    "start": "start",
    "end": "end",
}
_TITLE = 1000  # The most rows above a header.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


class NoHeaderError(InputError):
    """No row names the columns that are needed."""


def read_corpus(path: Path) -> Corpus:
    """Read the table. Its files are relative to it."""
    utterances = []
    for row in read_rows(path, _SYNONYMS, needed=("file", "speaker")):
        times = row.get("start", ""), row.get("end", "")
        span = parse_span(*times, path) if any(times) else None
        file = Path(row["file"].replace("\\", "/"))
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
    return Corpus(path, tuple(utterances))


def read_rows(
    path: Path, synonyms: Mapping[str, str], *, needed: tuple[str, ...], others: bool = False
) -> list[dict[str, str]]:
    """Find the header, under any title and with any usual separator, and read what follows.

    `synonyms` lists each column's names. Every row must fill the `needed` ones. With
    `others`, further columns are read too, under their own names.
    """
    known = {name: column for column, names in synonyms.items() for name in names.split()}
    text = read_text(path)
    for separator in ",;\t|":
        lines = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = enumerate(lines, start=1)
        try:
            for _, header in islice((row for row in rows if any(row[1])), _TITLE):
                columns = [known.get("_".join(re.findall(r"\w+", c.lower())), "") for c in header]
                if set(needed) <= set(columns):
                    columns = [c or cell * others for c, cell in zip(columns, header, strict=True)]
                    below = list(rows)
                    _check_quotes(path, below, separator, len(columns))
                    return _records(path, columns, below, needed)
        except csv.Error as error:
            raise InputError(f"{path}: is not a table ({error})") from error
    raise NoHeaderError(f"{path}: has no header with the columns {' and '.join(needed)}")


def _check_quotes(
    path: Path, rows: list[tuple[int, list[str]]], separator: str, width: int
) -> None:
    """A quote that is not closed takes the rows after it into its cell."""
    for number, row in rows:
        later = (line for cell in row for line in cell.split("\n")[1:])
        if any(line.count(separator) >= max(width // 2, 1) for line in later):
            raise InputError(f"{path}: row {number} has a quote that is not closed")


def _records(
    path: Path, columns: list[str], rows: list[tuple[int, list[str]]], needed: tuple[str, ...]
) -> list[dict[str, str]]:
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise InputError(f"{path}: has two columns that could be {column}")
    records = []
    for number, row in rows:
        cells = [cell.removeprefix("'") if _FORMULA.match(cell) else cell.strip() for cell in row]
        if any(cells[len(columns) :]):
            raise InputError(f"{path}: row {number} has more cells than the header")
        if any(cells):
            records.append(dict(zip(columns, cells, strict=False)))
            if not all(map(records[-1].get, needed)):
                raise InputError(f"{path}: row {number} needs its {' and its '.join(needed)}")
    return records


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula. `read_rows` undoes this."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def format_rows(rows: Iterable[Sequence[str]]) -> bytes:
    """Return a CSV file that spreadsheets open as UTF-8 text."""
    content = io.StringIO()
    csv.writer(content).writerows(map(as_text, row) for row in rows)
    return content.getvalue().encode("utf-8-sig", "backslashreplace")
