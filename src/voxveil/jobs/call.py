"""The options of `anonymize`, checked against each other."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voxveil.corpus.span import Span
from voxveil.engine.strategy import Strategy
from voxveil.errors import UsageError
from voxveil.jobs import annotating
from voxveil.jobs.orders import Recipe
from voxveil.methods import Method

KEEPABLE = ("picture", "lists", "intonation")


@dataclass(frozen=True)
class Call:
    """`private` is None for a single file, which has no manifest."""

    source: Path
    target: Path
    method: str | Method[Any]
    strategy: Strategy
    recipe: Recipe
    key: Path | None
    turns: Path | None
    table: Path | None
    mute: Sequence[Path | Span]
    words: Sequence[Path]
    review: Path | None
    private: Path | None
    lists: bool
    rename: bool
    force: bool
    scheduler: str | None

    @property
    def hides_words(self) -> bool:
        """Whether a transcript would give away what the audio no longer does."""
        return bool(self.mute) or self.recipe.redact is not None

    @property
    def inputs(self) -> list[Path]:
        """The files besides the recordings that the call reads."""
        named = (self.turns, self.table, *self.words, *self.mute, self.recipe.verifier)
        return [
            file
            for path in named
            if isinstance(path, Path) and os.path.exists(path)
            for file in annotating.files_of(path)
        ]

    @property
    def secrets(self) -> list[Path]:
        """What must stay out of the output folder."""
        named = (self.key, self.review, self.private, self.table, *self.words, *self.mute)
        return [path for path in (*named, self.rename and self.turns) if isinstance(path, Path)]


def split_names(names: str | Collection[str]) -> list[str]:
    """Take `a,b`, or a list of such."""
    return ",".join([names] if isinstance(names, str) else names).lower().replace(",", " ").split()


def parse_keep(keep: str | Collection[str]) -> set[str]:
    """Check what is to be kept."""
    kept = set(split_names(keep))
    if unknown := kept.difference(KEEPABLE):
        raise UsageError(f"cannot keep {min(unknown)!r}; choose from {', '.join(KEEPABLE)}")
    return kept


def parse_strategy(strategy: str | None, table: object) -> Strategy:
    """A speaker table means `perm`."""
    chosen = Strategy.named(strategy or ("rand" if table is None else "perm"))
    if table is not None and chosen is not Strategy.PERM:
        raise UsageError(f"--speaker-table keeps each person's voice, which {chosen} does not do")
    return chosen


def private_folder(target: Path) -> Path:
    """Return the usual place of a folder's manifest: beside it."""
    whole = Path(os.path.abspath(target))  # noqa: PTH100
    return whole.parent / f"{whole.name}.private"
