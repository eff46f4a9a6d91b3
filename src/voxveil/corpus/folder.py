"""Plain folders of recordings."""

import os
from collections.abc import Iterator
from pathlib import Path

from voxveil.corpus import kaldi
from voxveil.corpus.text import read_text
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError
from voxveil.media.formats import FORMATS, READ_ONLY
from voxveil.media.read import NotAudioError, probe
from voxveil.storage import identity

LISTS = frozenset(
    {".csv", ".ctm", ".eaf", ".lab", ".rttm", ".srt", ".stm", ".textgrid", ".tsv", ".txt", ".vtt"}
)
"""The endings of transcripts and speaker lists."""


def walk(folder: Path, *, without: Path | None = None) -> Iterator[Path]:
    """Yield the files in order, following links, and leave out the subfolder `without`.

    A folder that is hidden, unreadable or inside itself is yielded in place of its content.
    """
    return _walk(folder, frozenset(), without and identity(without))


def _walk(folder: Path, above: frozenset[object], without: object) -> Iterator[Path]:
    above |= {identity(folder)}
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        path = folder / entry.name
        is_folder = os.path.isdir(path) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
        if not is_folder or entry.name.startswith(".") or identity(path) in above:
            yield path
        elif identity(path) != without:
            yield from _walk(path, above, without)


def speaker_of(relative: str) -> str | None:
    """Name a file's speaker after the subfolder that it is in."""
    return relative.partition("/")[0] if "/" in relative else None


def recordings(folder: Path) -> list[Path]:
    """Return the files that are recordings, or are named like one."""
    return [path for path in walk(folder) if is_recording(path)]


def read_corpus(root: Path) -> Corpus:
    """Read a subfolder a speaker, in which a subfolder is a session, as in LibriSpeech."""
    texts: dict[str, str] = {}
    sexes, utterances = _librispeech_sexes(root), []
    for transcript in (path for path in walk(root) if path.name.endswith(".trans.txt")):
        texts |= kaldi.read_table(transcript, empty=True)
    for path in recordings(root):
        relative = path.relative_to(root)
        if (speaker := speaker_of(relative.as_posix())) is None:
            raise InputError(f"{path}: has no speaker; put it in a subfolder for its speaker")
        name, beside = relative.with_suffix("").as_posix(), path.with_suffix(".txt")
        text = " ".join(read_text(beside).split()) if beside.exists() else texts.get(path.stem, "")
        session = "/".join(relative.parts[1:-1])
        utterances.append(
            Utterance(name, path, speaker, session, sexes.get(speaker, ""), text, recording=name)
        )
    return Corpus(root, tuple(utterances))


def is_recording(path: Path) -> bool:
    """Tell whether a file is a recording, or is named like one."""
    ending = path.suffix.lower()
    if path.name.startswith(".") or ending in LISTS:
        return False
    try:
        return ending in FORMATS or ending in READ_ONLY or bool(probe(path))
    except NotAudioError:
        return False


def _librispeech_sexes(root: Path) -> dict[str, str]:
    path = root.absolute().parent / "SPEAKERS.TXT"
    rows = [line.split("|") for line in read_text(path).splitlines()] if path.exists() else []
    return {row[0].strip(): parse_sex(row[1]) for row in rows if len(row) > 1}
