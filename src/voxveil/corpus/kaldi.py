"""Kaldi data directories."""

import filecmp
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from voxveil.corpus.table import Layout
from voxveil.corpus.text import LARGEST_LIST
from voxveil.corpus.times import parse_span
from voxveil.corpus.trials import read_trials
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError

INDEX = "wav.scp"
LISTS = frozenset(
    {"enrolls", "reco2dur", "segments", "spk2gender", "spk2utt", "text", "trials"}
    | {"utt2dur", "utt2emo", "utt2spk"}
)
"""The files that describe the speech. Others, such as feats.scp, may lead to the voice."""

# The columns of the lists whose last one is no free text.
_COLUMNS = {
    "enrolls": ["id"],
    "reco2dur": ["id", "number"],
    "segments": ["id", "id", "number", "number"],
    "spk2gender": ["speaker", "sex"],
    "trials": ["speaker", "id", "label"],
    "utt2dur": ["id", "number"],
    "utt2emo": ["id", "emotion"],
    "utt2spk": ["id", "speaker"],
}
# The values that say nothing of a person's name, even if an id holds them too.
_VALUES = {
    "number": r"-?\d*[.,]?\d+(e[-+]?\d+)?",
    "sex": r"[fmodxun]?|(fe)?male|(wo)?man|other|unknown|non-?binary",
    "label": "(non)?target",
    "emotion": r"(ang(er|ry)?|hap(py|piness)?|neu(tral)?|sad(ness)?|fear?|dis(gust)?|sur(prise)?)?",
}

# How Kaldi's own recipes list FLAC files. We read the file, and do not run the command.
_FLAC = re.compile(r"(?:\S*/)?flac(?:\s+-[cds]+)+\s+([^|;&<>`$]+?)\s*\|")


def read_rows(path: Path, columns: int, *, least: int | None = None) -> list[list[str]]:
    """Split each line that is not empty. The last column takes the rest of the line."""
    kinds = _COLUMNS.get(path.name)
    # A spreadsheet's cell can hold a speaker's name with a space in it.
    spaced = path.name.startswith("spk2")
    surplus = re.compile(r"[\t;]" if path.name in ("utt2spk", "utt2emo") else r"\s")

    def fault(cells: list[str]) -> str:
        unsplit = " " in cells[0] and not (spaced and cells[1:])
        if len(cells) < (least or columns) or not cells[0] or unsplit:
            return f"needs {columns} fields between spaces"
        if kinds and (len(cells) > columns or surplus.search(cells[-1])):
            return f"has more than {columns} fields"
        return ""

    def fits(cells: list[str]) -> bool:
        return not fault(cells) and not re.search(r"[\t,;]", cells[0])

    rows = []
    for row in Layout(fits, None, ";,\t " if spaced else ";, \t", columns).read(path, LARGEST_LIST):
        if problem := fault(row.cells):
            raise InputError(f"{path}: line {row.number} {problem}")
        cells = row.cells + [""] * (columns - len(row.cells))
        if len(cells) > columns:
            joint = " " if path.name == "spk2utt" else row.separator
            cells[columns - 1 :] = [joint.join(cells[columns - 1 :])]
        rows.append(cells)
    return rows


def read_table(path: Path, *, empty: bool = False) -> dict[str, str]:
    """Read a list that gives each id one value, which with `empty` may be missing."""
    table: dict[str, str] = {}
    for name, value in read_rows(path, 2, least=1 if empty else 2):
        if table.setdefault(name, value) != value:
            raise InputError(f"{path}: lists {name} twice, with different values")
    return table


def read_corpus(root: Path, directories: list[Path]) -> Corpus:
    """Read directories that form one set, such as the challenge's enrolments and trials."""
    utterances: dict[str, Utterance] = {}
    enrolments, trials = [], []
    for directory in directories:
        own = _utterances(directory)
        for utterance in own:
            first = utterances.setdefault(utterance.name, utterance)
            same = os.path.realpath(first.path) == os.path.realpath(utterance.path)
            if first.speaker != utterance.speaker or not (same or _copies(first, utterance)):
                raise InputError(
                    f"{directory}: {first.name} is something else in another directory"
                )
        if (directory / "enrolls").exists():
            enrolments += [name for (name,) in read_rows(directory / "enrolls", 1)]
        elif directory.name.endswith("_enrolls"):
            enrolments += [utterance.name for utterance in own]
        if (directory / "trials").exists():
            trials += read_trials(directory / "trials")
    lists = tuple(dict.fromkeys(enrolments)), tuple(dict.fromkeys(trials))
    return Corpus(root, tuple(utterances.values()), *lists)


def _copies(one: Utterance, other: Utterance) -> bool:
    return one.path.is_file() and other.path.is_file() and filecmp.cmp(one.path, other.path, False)


def _utterances(directory: Path) -> list[Utterance]:
    def optional(name: str) -> dict[str, str]:
        return read_table(directory / name, empty=True) if (directory / name).exists() else {}

    files, speakers = read_table(directory / INDEX), read_table(directory / "utt2spk")
    sexes, texts, emotions = optional("spk2gender"), optional("text"), optional("utt2emo")
    segments = directory / "segments"
    places: dict[str, tuple[str, tuple[float, float] | None]] = (
        {row[0]: (row[1], parse_span(row[2], row[3], segments)) for row in read_rows(segments, 4)}
        if segments.exists()
        else {name: (name, None) for name in files}
    )
    utterances = []
    for name, (recording, span) in places.items():
        if span and span[0] == span[1]:
            raise InputError(f"{segments}: {name} ends where it starts")
        if name not in speakers or recording not in files:
            raise InputError(f"{directory}: {name} is missing from utt2spk or from {INDEX}")
        speaker, path = speakers[name], locate(directory, files[recording])
        # LibriSpeech's ids are reader, chapter and number.
        chapter = re.fullmatch(r"\d+-(\d+)-\d+", name)
        session = recording if span else chapter[1] if chapter else ""
        labels = parse_sex(sexes.get(speaker, "")), texts.get(name, ""), emotions.get(name, "")
        utterances.append(Utterance(name, path, speaker, session, *labels, span, recording))
    return utterances


def locate(directory: Path, entry: str) -> Path:
    """Find the file of a wav.scp entry, from the directory or, as Kaldi does, from here."""
    if decoder := _FLAC.fullmatch(entry):
        entry = decoder[1].strip("'\"")
    elif entry.endswith("|"):
        raise InputError(
            f"{directory / INDEX}: {shlex.quote(entry)} is a command, which voxveil does not run; "
            "list the audio file itself"
        )
    if "\0" in entry:
        raise InputError(f"{directory / INDEX}: {entry} cannot be a file's name")
    beside, here = directory / entry, Path(entry)
    if os.path.exists(beside) and os.path.exists(here) and not beside.samefile(here):
        raise InputError(f"{directory / INDEX}: {entry} could be {beside} or {here.absolute()}")
    # The last is for an output of ours that has been moved, or is read from elsewhere.
    places = here, beside, directory / "wav" / here.name if here.parent.name == "wav" else beside
    return next(filter(os.path.exists, places), beside)


def read_speakers(directory: Path) -> dict[str, set[str]]:
    """Return who speaks in each recording, as far as the directory tells."""
    if not (directory / "utt2spk").exists():
        return {}
    segments = directory / "segments"
    recordings = {row[0]: row[1] for row in read_rows(segments, 4)} if segments.exists() else {}
    speakers = defaultdict(set)
    for utterance, speaker in read_table(directory / "utt2spk").items():
        speakers[recordings.get(utterance, utterance)].add(speaker)
    return dict(speakers)


def format_table(table: Mapping[str, str]) -> bytes:
    """Return the content of a list, sorted as Kaldi needs it."""
    return "".join(f"{name} {table[name]}\n" for name in sorted(table)).encode()


def rewrite(path: Path, rename: Callable[[str, str], str]) -> bytes:
    """Return a list with each `speaker` and each other `id` renamed, and sorted again.

    Raises:
        InputError: An old id or a part of one could remain, other than among the words of `text`.
    """
    rows = list(_entries(path))
    lists = [path.with_name(name) for name in (INDEX, "segments", "utt2spk")]
    known = _ids(row for other in lists if other.exists() for row in _entries(other))
    old = {name.casefold() for name in known | _ids(rows)}
    old |= {part for name in old for part in re.findall(r"[^\W\d_]{2,}", name)}
    lines = []
    for row in rows:
        cells = []
        for kind, cell in row:
            if kind in ("id", "speaker"):
                cell = rename(kind, cell)
                remains = not old.isdisjoint([cell.casefold(), *cell.casefold().split("-")])
            elif kind == "text":  # After an id that is cut at a space, its rest would be a word.
                remains = bool(known) and row[0][1] not in known
            elif re.fullmatch(_VALUES[kind], cell, re.I):
                cell, remains = cell.replace(",", "."), False
            else:
                remains = kind != "emotion" or not cell.isalpha() or cell.casefold() in old
            if remains:
                raise InputError(
                    f"{path}: {cell[:40]!r} in the line of {row[0][1]} may hold a part of an id; "
                    "correct the line, or take the list out"
                )
            cells.append(cell)
        if path.name == "spk2utt":
            cells[1:] = sorted(cells[1:])
        lines.append(" ".join(cells).strip() + "\n")
    return "".join(sorted(lines)).encode()


def _entries(path: Path) -> Iterator[list[tuple[str, str]]]:
    """Yield each line of a list as pairs of a column's kind and its cell."""
    kinds = _COLUMNS.get(path.name, ["id", "text"])
    if path.name == "trials":
        labels = {True: "target", False: "nontarget"}
        rows = [[t.speaker, t.utterance, labels[t.target]] for t in read_trials(path)]
    else:
        rows = read_rows(path, len(kinds), least=None if "speaker" in kinds[1:] else 1)
    for row in rows:
        if path.name == "spk2utt":
            yield [("speaker", row[0]), *(("id", name) for name in row[1].split())]
        else:
            yield list(zip(kinds, row, strict=True))


def _ids(rows: Iterable[list[tuple[str, str]]]) -> set[str]:
    return {cell for row in rows for kind, cell in row if kind in ("id", "speaker")}
