"""The speaker table: who is behind each label in each recording."""

from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from voxveil.corpus.table import FILE_NAMES, read_rows
from voxveil.corpus.text import check_people
from voxveil.errors import InputError

_SYNONYMS = {
    "file": f"{FILE_NAMES} recording",
    "label": "label channel turn tier local local_id local_speaker",
    "speaker": "speaker speaker_id spk",
    "person": "person person_id participant pseudonym global global_id global_speaker",
}


@dataclass(frozen=True)
class Role:
    """One row. Without a `recording` it holds for all, and without a `label` that is the person."""

    recording: str
    label: str
    person: str


def read_roles(path: Path) -> list[Role]:
    """Read the table. `speaker` is the person, or the label if another column has the person."""
    rows = read_rows(path, _SYNONYMS, needed=("person speaker",))
    for row in rows:
        row["person"] = normalize("NFC", row["person"] if "person" in row else row.pop("speaker"))
    if not rows:
        raise InputError(f"{path}: lists nobody")
    if any(row.get("label") and row.get("speaker") for row in rows):
        raise InputError(f"{path}: has two columns that could be the person; keep one")
    check_people((row["person"] for row in rows), path)
    return [
        Role(row.get("file", ""), row.get("label") or row.get("speaker", ""), row["person"])
        for row in rows
    ]
