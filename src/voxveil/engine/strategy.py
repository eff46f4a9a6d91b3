"""Who gets which pseudo-voice."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Self
from unicodedata import normalize

from voxveil.errors import UsageError
from voxveil.keys import Key


class Strategy(StrEnum):
    """One voice for everybody, one a speaker, or one a recording."""

    CONST = "const"
    PERM = "perm"
    RAND = "rand"

    @classmethod
    def named(cls, name: str) -> Self:
        """Return the strategy of that name."""
        try:
            return cls(name)
        except ValueError:
            choices = ", ".join(cls)
            raise UsageError(f"there is no strategy {name!r}; choose from {choices}") from None


@dataclass(frozen=True)
class Cast:
    """All that decides one recording's voices. Nothing in it leads back to the user's key.

    `people` gives labels their voices. Other voices come from `key`, only one of them if `single`.
    """

    key: Key
    single: bool = False
    people: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Casting:
    """A strategy, and the key from which its voices come."""

    strategy: Strategy
    key: Key

    @classmethod
    def open(cls, strategy: Strategy, key_file: Path | None) -> Self:
        """Use the key file, or else a key that lasts as long as this object."""
        return cls(strategy, Key() if key_file is None else Key.open(key_file))

    def cast(self, speaker: str | None) -> Cast:
        """Return the cast of a recording without turns."""
        return Cast(self.key_for(speaker), self.strategy is Strategy.CONST)

    def key_for(self, speaker: str | None) -> Key:
        """Return the key that decides one recording's voices."""
        if self.strategy is Strategy.RAND:
            return Key()
        if self.strategy is Strategy.CONST:
            return self.key.derive("const")
        if not speaker:
            raise UsageError("the strategy perm needs a speaker id")
        # File systems differ in how they store an accent in a folder's name.
        return self.key.derive(f"perm {normalize('NFC', speaker)}")
