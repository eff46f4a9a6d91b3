"""A CSV table with a row for each utterance."""

import csv
import io
from pathlib import Path

from voxveil.corpus.text import parse_span, read_text
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError

_SYNONYMS = {
    "file": "file path filename file_name audio wav",
    "speaker": "speaker speaker_id spk",
    "session": "session",
    "sex": "sex gender",
    "text": "text transcript",
    "emotion": "emotion",
    "start": "start",
    "end": "end",
}
_COLUMNS = {name: column for column, names in _SYNONYMS.items() for name in names.split()}


def read_corpus(path: Path) -> Corpus:
    """Read the table. Its files are relative to it."""
    utterances = []
    for number, row in _rows(path):
        if not row.get("file") or not row.get("speaker"):
            raise InputError(f"{path}: row {number} needs a file and a speaker")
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


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Find the header, under any title and with any usual separator, and read what follows."""
    text = read_text(path)
    for separator in ",;\t|":
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}: is not a table ({error})") from error
        for first, header in enumerate(rows, start=1):
            columns = [_COLUMNS.get("_".join(cell.lower().split()), "") for cell in header]
            if {"file", "speaker"} <= set(columns):
                return _records(path, columns, list(enumerate(rows[first:], start=first + 1)))
    raise InputError(f"{path}: has no header with the columns file and speaker")


def _records(
    path: Path, columns: list[str], rows: list[tuple[int, list[str]]]
) -> list[tuple[int, dict[str, str]]]:
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise InputError(f"{path}: has two columns that could be {column}")
    records = []
    for number, row in rows:
        cells = [cell.strip() for cell in row]
        if any(cells[len(columns) :]):
            raise InputError(f"{path}: row {number} has more cells than the header")
        if any(cells):
            records.append((number, dict(zip(columns, cells, strict=False))))
    return records
