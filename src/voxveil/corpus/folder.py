"""Plain folders of recordings."""

from collections.abc import Iterator
from pathlib import Path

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
