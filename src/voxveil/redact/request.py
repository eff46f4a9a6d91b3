"""What the user wants to have redacted."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from voxveil.corpus.text import read_text
from voxveil.errors import InputError, UsageError

KINDS = ("names", "places", "organisations", "numbers", "emails")
MOST_TERMS = 10_000

_OTHER_NAMES = {"organizations": "organisations", "e-mails": "emails", "orgs": "organisations"}
_LIST_MARK = re.compile(
    r"""^[-*+\u2022\u2013\s]*(
        \[[ xX]?\]                                # A box to tick.
        | [(#]?\d{1,4}\.(?!\d) | \#\d+
        | (\((?!0))?\d\d?[):](?!\d)               # But (02) is an area code.
        | \d{1,3}\s[-\u2013]\s(?=\D)              # But 12 - 34 is one number.
        | ([a-z]|[ivx]+)(\)|\.\s)
    )?""",
    re.VERBOSE,
)
_BRACKETS = re.compile(r"[(\[](?!\d+[)\]])([^()\[\]]*)[)\]]")
_NOTE_MARK = re.compile(r"\s(?:-+>?|[\u2013\u2014\u2192#]|//)\s|:\s|=>?|\s#")
_CELL_MARK = re.compile(r"[,;\t|]|/(?!\d)")


@dataclass(frozen=True)
class Request:
    """Some of `KINDS`, and the user's own words. `english` vouches for the language."""

    kinds: tuple[str, ...]
    terms: tuple[str, ...] = ()
    english: bool = False

    @classmethod
    def parse(
        cls, kinds: Collection[str], words: Sequence[Path], language: str | None
    ) -> Self | None:
        """Check the options. Return None if nothing is asked for."""
        plural = {
            _OTHER_NAMES.get(name, name) for name in (f"{k.removesuffix('s')}s" for k in kinds)
        }
        if unknown := plural.difference(KINDS, ["alls", "words"]):
            raise UsageError(
                f"cannot redact {min(unknown)!r}; choose from {', '.join(KINDS)}, or all"
            )
        if "words" in plural and not words:
            raise UsageError("to redact your own words, name their file with --words")
        if language is not None and language.lower() not in ("en", "english"):
            raise UsageError(
                f"--redact finds secrets only in English, not in {language}; use --mute"
            )
        if not plural and not words:
            return None
        chosen = tuple(kind for kind in KINDS if plural & {kind, "alls"})
        return cls(
            chosen, tuple(t for path in words for t in _read_terms(path)), language is not None
        )


def _read_terms(path: Path) -> tuple[str, ...]:
    """Take every cell of every line, without the list's numbers and without notes."""
    lines = [line.strip(' \t"') for line in read_text(path).splitlines() if re.search(r"\w", line)]
    numbered = _numbered_lines(lines)
    entries = (
        re.sub(r"^\d+" if index in numbered else _LIST_MARK, "", line)
        for index, line in enumerate(lines)
    )
    cells = (cell.strip(' ".') for entry in entries for cell in _without_notes(entry))
    terms = tuple(dict.fromkeys(cell for cell in cells if re.search(r"[^\W_]", cell)))
    if not 0 < len(terms) <= MOST_TERMS:
        raise InputError(f"{path}: has {len(terms)} words or phrases, and needs 1 to {MOST_TERMS}")
    return terms


def _numbered_lines(lines: list[str]) -> set[int]:
    """Return the lines that count up from 1, which "10 Downing Street" does not."""
    found = {i: n[1] for i, line in enumerate(lines) if (n := re.match(r"(\d+)[\s,;]+\S", line))}
    counted = list(found.values()) == [str(number + 1) for number in range(len(found))]
    return set(found) if counted and len(found) > 1 else set()


def _without_notes(entry: str) -> Iterator[str]:
    """Split an entry. A note with a capital or a digit may be a secret too, and is kept."""
    notes = _BRACKETS.findall(entry)
    for cell in _CELL_MARK.split(_BRACKETS.sub(" ", entry)):
        first, *rest = _NOTE_MARK.split(cell)
        notes += rest
        yield " ".join(first.split())
    # Only after a name does a note in small letters stand out as one. "Names:" is no name.
    named = entry.strip()[:1].isupper() and ":" not in entry
    for note in notes:
        if not named or note != note.lower() or re.search(r"[\d@]", note):
            yield from _CELL_MARK.split(note)
