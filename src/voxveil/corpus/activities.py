"""Recordings labelled with an activity: the DCASE 2018 Task 5 layout, a table, or folders."""

import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from voxveil.corpus import folder, table
from voxveil.corpus.text import named
from voxveil.errors import InputError
from voxveil.storage import check_exists

MOST_ACTIVITIES = 64

_SYNONYMS = {
    "file": table.FILE_NAMES,
    "label": "label activity class category scene_label",
    "session": "session",
}


@dataclass(frozen=True)
class Example:
    """A recording. Splits keep those of one session together, if there are enough sessions."""

    path: Path
    label: str
    session: str


@dataclass(frozen=True)
class Activities:
    """Examples, and the corpus's own folds: for each, the examples to train on and to test."""

    root: Path
    examples: tuple[Example, ...]
    folds: tuple[tuple[list[int], list[int]], ...] = ()

    @property
    def labels(self) -> list[str]:
        """The activities, in order."""
        return sorted({example.label for example in self.examples})


def read_activities(path: Path) -> Activities:
    """Read a table, a folder with `meta.txt` or `metadata.csv`, or a subfolder an activity."""
    check_exists(path)
    index = named(path, "meta.txt", "metadata.csv", "metadata.xlsx") if path.is_dir() else path
    if index.name.lower() == "meta.txt" and index.exists():
        corpus = _dcase(index)
    elif index.exists():
        corpus = _table(index)
    else:
        corpus = _folders(path)
    if not 2 <= len(corpus.labels) <= MOST_ACTIVITIES:
        raise InputError(
            f"{path}: needs recordings of 2 to {MOST_ACTIVITIES} activities, "
            f"and has {len(corpus.labels)}"
        )
    return corpus


def _folders(root: Path) -> Activities:
    rows = []
    for path in folder.recordings(root):
        label, *rest = path.relative_to(root).parts
        if not rest:
            raise InputError(f"{path}: has no activity; put it in a subfolder named after one")
        rows.append((path.relative_to(root).as_posix(), label, f"{label}/{rest[0]}"))
    return Activities(root, _examples(root, root, rows))


def _table(path: Path) -> Activities:
    records = table.read_rows(path, _SYNONYMS, needed=("file", "label"))
    rows = [(_slashes(r["file"]), r["label"], r.get("session") or r["file"]) for r in records]
    return Activities(path, _examples(path, path.parent, rows))


def _dcase(index: Path) -> Activities:
    rows = []
    for row in _LAYOUT.read(index):
        name, *rest = row.cells
        if len(rest) not in (1, 2) or not all(row.cells):
            raise InputError(f"{row} needs a label and a session, after tabs")
        if row.separator == " " and rest[1:] and not re.search(r"\D\d", rest[1]):
            raise InputError(f"{row}: {' '.join(rest)!r} may be one label; put tabs between cells")
        rows.append((_slashes(name), rest[0], rest[1] if rest[1:] else name))
    examples = _examples(index, index.parent, rows)
    numbers = {name: number for number, (name, _, _) in enumerate(rows)}

    def numbered(path: Path) -> list[int]:
        names = {_slashes(row.cells[0]) for row in _LAYOUT.read(path)}
        if unknown := names - numbers.keys():
            raise InputError(f"{path}: names {min(unknown)}, which is not in {index.name}")
        return sorted(numbers[name] for name in names)

    folds = []
    for train in sorted(index.parent.glob("evaluation_setup/fold[0-9]_train.txt")):
        test = train.with_name(train.name.replace("train", "evaluate"))
        test = test if test.exists() else train.with_name(train.name.replace("train", "test"))
        folds.append((numbered(train), numbered(test)))
        if not all(folds[-1]) or set(folds[-1][0]) & set(folds[-1][1]):
            raise InputError(f"{test}: must list files, and none of those in {train.name}")
    return Activities(index.parent, examples, tuple(folds))


def _is_title(row: table.Row, below: list[table.Row]) -> bool:
    if "session" in "".join(row.cells[1:2]).lower():
        raise InputError(f"{row.path}: needs the columns file, label and session, in that order")
    labelled = row.cells[1:] and any(row.cells[1:2] == other.cells[1:2] for other in below)
    return not labelled and not re.search(r"[/\\]\S*\.|\.(wav|flac|mp3|ogg|opus)", row.cells[0])


def _names_file(cells: list[str]) -> bool:
    return bool(re.fullmatch(r"[^\t;]*(\.\d?[a-z]\w{1,3}|/[^\s;,]*)", cells[0], re.I))


_LAYOUT = table.Layout(_names_file, _is_title, row_form="a file, a label and a session")


def _slashes(name: str) -> str:
    return name.replace("\\", "/")


def _examples(source: Path, base: Path, rows: list[tuple[str, str, str]]) -> tuple[Example, ...]:
    """Refuse a file that is listed twice, and take "Cooking" and "cooking" for one activity."""
    spellings: dict[str, str] = {}
    examples: dict[Path, Example] = {}
    for name, label, session in rows:
        if (path := base / name) in examples:
            raise InputError(f"{source}: lists {name} twice")
        label = normalize("NFC", label.encode(errors="replace").decode()).replace("\xa0", " ")
        if not label.isprintable():
            raise InputError(f"{source}: the label {label!r} has a character that cannot be shown")
        examples[path] = Example(path, spellings.setdefault(label.casefold(), label), session)
    return tuple(examples.values())
