"""A corpus as a table with a row for each utterance."""

from pathlib import Path
from unicodedata import normalize

from voxveil.corpus import times
from voxveil.corpus.table import FILE_NAMES, read_rows
from voxveil.corpus.text import check_people
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError

_SYNONYMS = {
    "file": FILE_NAMES,
    "speaker": "speaker speaker_id spk",
    "session": "session",
    "sex": "sex gender",
    "text": "text transcript",
    "emotion": "emotion",
} | times.column_names()


def read_corpus(path: Path) -> Corpus:
    """Read the table. Its files are relative to it."""
    rows = read_rows(path, _SYNONYMS, needed=("file", "speaker"), is_title=times.is_title)
    utterances = []
    for row, span in zip(rows, times.read_spans(rows), strict=True):
        if span and span[0] == span[1]:
            raise InputError(f"{row.row} ends where it starts")
        file = Path(row["file"].replace("\\", "/"))
        if not file.name:
            raise InputError(f"{path}: {file} is no file's name")
        recording = file.with_suffix("").as_posix()
        utterances.append(
            Utterance(
                f"{recording}@{span[0]}" if span else recording,
                path.parent / file,
                normalize("NFC", row["speaker"]),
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
