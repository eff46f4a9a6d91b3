"""What the user wants to have redacted."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from voxveil.corpus.text import read_text
from voxveil.errors import InputError, UsageError

KINDS = ("names", "places", "organisations", "numbers", "emails")
MOST_TERMS = 10_000

_OTHER_NAMES = {"organizations": "organisations", "e-mails": "emails", "orgs": "organisations"}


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
    cells = (cell.strip(' "') for cell in re.split(r"[\n,;\t]", read_text(path)))
    terms = tuple(dict.fromkeys(cell for cell in cells if re.search(r"[^\W_]", cell)))
    if not 0 < len(terms) <= MOST_TERMS:
        raise InputError(f"{path}: has {len(terms)} words or phrases, and needs 1 to {MOST_TERMS}")
    return terms
