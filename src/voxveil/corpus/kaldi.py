"""Kaldi data directories."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from voxveil.errors import InputError

INDEX = "wav.scp"
LISTS = frozenset(
    {"enrolls", "reco2dur", "segments", "spk2gender", "spk2utt", "text", "trials"}
    | {"utt2dur", "utt2emo", "utt2spk"}
)
"""The files that describe the speech. Others, such as feats.scp, may lead to the voice."""

# How Kaldi's own recipes list FLAC files. We read the file, and do not run the command.
_FLAC = re.compile(r"(?:\S*/)?flac(?:\s+-[cds]+)+\s+([^|;&<>`$]+?)\s*\|")


@dataclass(frozen=True)
class Trial:
    """An enrolled speaker, an utterance, and whether it is theirs."""

    speaker: str
    utterance: str
    target: bool


def read_rows(path: Path, columns: int, *, least: int | None = None) -> list[list[str]]:
    """Split each line that is not empty. The last column takes the rest of the line."""
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    rows = []
    for number, line in enumerate(lines, start=1):
        if row := line.strip().split(maxsplit=columns - 1):
            if len(row) < (least or columns):
                raise InputError(f"{path}: line {number} needs {columns} fields between spaces")
            rows.append(row + [""] * (columns - len(row)))
    return rows


def read_table(path: Path, *, empty: bool = False) -> dict[str, str]:
    """Read a list that gives each id one value, which with `empty` may be missing."""
    table: dict[str, str] = {}
    for name, value in read_rows(path, 2, least=1 if empty else 2):
        if table.setdefault(name, value) != value:
            raise InputError(f"{path}: lists {name} twice, with different values")
    return table


def read_trials(path: Path) -> list[Trial]:
    """Read a trial list."""
    trials = []
    for speaker, utterance, label in read_rows(path, 3):
        if label.lower() not in ("target", "nontarget"):
            raise InputError(f"{path}: {label!r} is neither target nor nontarget")
        trials.append(Trial(speaker, utterance, label.lower() == "target"))
    return trials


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
