"""Plain folders of recordings."""

from collections.abc import Iterator
from pathlib import Path

from voxveil.corpus import kaldi
from voxveil.corpus.text import read_text
from voxveil.corpus.utterance import Corpus, Utterance, parse_sex
from voxveil.errors import InputError
from voxveil.media.formats import FORMATS, READ_ONLY
from voxveil.media.read import NotAudioError, probe

LISTS = frozenset(
    {".csv", ".ctm", ".lab", ".rttm", ".srt", ".stm", ".textgrid", ".tsv", ".txt", ".vtt"}
)
"""The endings of transcripts and speaker lists."""


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files in order, following links.

    A folder that is hidden, unreadable or inside itself is yielded in place of its content.
    """
    above = _above | {folder.resolve()}
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith(".") and entry.resolve() not in above:
            yield from walk(entry, above)
        else:
            yield entry


def speaker_of(relative: Path) -> str | None:
    """Name a file's speaker after the subfolder that it is in."""
    return relative.parts[0] if len(relative.parts) > 1 else None


def recordings(folder: Path) -> list[Path]:
    """Return the files that are recordings, or are named like one."""
    return [path for path in walk(folder) if _is_recording(path)]


def read_corpus(root: Path) -> Corpus:
    """Read a subfolder a speaker, in which a subfolder is a session, as in LibriSpeech."""
    texts: dict[str, str] = {}
    sexes, utterances = _librispeech_sexes(root), []
    for transcript in (path for path in walk(root) if path.name.endswith(".trans.txt")):
        texts |= kaldi.read_table(transcript, empty=True)
    for path in recordings(root):
        relative = path.relative_to(root)
        if (speaker := speaker_of(relative)) is None:
            raise InputError(f"{path}: has no speaker; put it in a subfolder for its speaker")
        name, beside = relative.with_suffix("").as_posix(), path.with_suffix(".txt")
        text = " ".join(read_text(beside).split()) if beside.exists() else texts.get(path.stem, "")
        session = "/".join(relative.parts[1:-1])
        utterances.append(
            Utterance(name, path, speaker, session, sexes.get(speaker, ""), text, recording=name)
        )
    return Corpus(root, tuple(utterances))


def _is_recording(path: Path) -> bool:
    if path.name.startswith(".") or path.suffix.lower() in LISTS:
        return False
    try:
        return path.suffix.lower() in FORMATS.keys() | READ_ONLY or bool(probe(path))
    except NotAudioError:
        return False


def _librispeech_sexes(root: Path) -> dict[str, str]:
    path = root.absolute().parent / "SPEAKERS.TXT"
    rows = [line.split("|") for line in read_text(path).splitlines()] if path.exists() else []
    return {row[0].strip(): parse_sex(row[1]) for row in rows if len(row) > 1}
