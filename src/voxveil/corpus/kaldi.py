"""Kaldi data directories."""

import filecmp
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from voxveil.corpus.text import LARGEST_LIST, cells, parse_span, read_text
from voxveil.corpus.trials import read_trials
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError

INDEX = "wav.scp"
LISTS = frozenset(
    {"enrolls", "reco2dur", "segments", "spk2gender", "spk2utt", "text", "trials"}
    | {"utt2dur", "utt2emo", "utt2spk"}
)
"""The files that describe the speech. Others, such as feats.scp, may lead to the voice."""

# What the first columns of each list name, if that is not one recording or utterance.
_COLUMNS = {"segments": ["id", "id"], "spk2gender": ["speaker"], "spk2utt": ["speaker"]}
_COLUMNS |= {"trials": ["speaker", "id"], "utt2spk": ["id", "speaker"]}

_ONE_VALUE = {"spk2gender", "utt2emo", "utt2spk"}  # A further cell would become a part of it.

# How Kaldi's own recipes list FLAC files. We read the file, and do not run the command.
_FLAC = re.compile(r"(?:\S*/)?flac(?:\s+-[cds]+)+\s+([^|;&<>`$]+?)\s*\|")


def read_rows(path: Path, columns: int, *, least: int | None = None) -> list[list[str]]:
    """Split each line that is not empty. The last column takes the rest of the line."""
    rows, lines = [], read_text(path, LARGEST_LIST).split("\n")
    separator = _separator(path, [line for line in lines if line.strip()], columns)
    for number, line in enumerate(lines, start=1):
        if row := _split(path, line, separator, columns):
            if len(row) < (least or columns):
                raise InputError(f"{path}: line {number} needs {columns} fields between spaces")
            if path.name in _ONE_VALUE and set(row[-1]) & {"\t", separator}:
                raise InputError(f"{path}: line {number} has more than {columns} cells")
            rows.append(row + [""] * (columns - len(row)))
    return rows


def _separator(path: Path, lines: list[str], columns: int) -> str | None:
    """Return a spreadsheet's separator, if one stands before any space in every line."""
    for mark in ";,":
        if all(mark in line.split(maxsplit=1)[0] for line in lines):
            short = path.name == "text" or any(
                len(re.split(r"(?<!,)\s+", line.strip())) < columns for line in lines
            )
            return mark if mark == ";" or short else None
    return None


def _split(path: Path, line: str, separator: str | None, columns: int) -> list[str]:
    if not separator and line.startswith('"'):
        line = "\t".join(cells(line, "\t", path))
    if not separator:
        return line.strip().split(maxsplit=columns - 1) if line.strip(" \t;,") else []
    row = cells(line, separator, path)
    return row if len(row) <= columns else [*row[: columns - 1], separator.join(row[columns - 1 :])]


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
    return here if os.path.exists(here) else beside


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
    """Return a list with each `speaker` and each other `id` renamed, and sorted again."""
    kinds, lines = _COLUMNS.get(path.name, ["id"]), []
    for *names, rest in read_rows(path, len(kinds) + 1, least=len(kinds)):
        if path.name == "spk2utt":
            rest = " ".join(sorted(rename("id", name) for name in rest.split()))
        elif rest and path.name in ("enrolls", "utt2spk"):
            raise InputError(f"{path}: has more than {len(kinds)} fields after {names[0]}")
        lines.append(" ".join([*map(rename, kinds, names), rest]).strip() + "\n")
    return "".join(sorted(lines)).encode()
