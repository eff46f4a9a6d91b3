"""Pseudo-speaker assignment: who gets which voice."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self
from unicodedata import normalize

from voxveil.errors import UsageError, check_choice
from voxveil.keys import Key
from voxveil.methods import Method

_MAX_DRAWS = 48


class Strategy(StrEnum):
    """One voice for everybody, one a speaker, or one a recording."""

    CONST = "const"
    PERM = "perm"
    RAND = "rand"

    @classmethod
    def named(cls, name: str) -> Self:
        """Return the strategy of that name."""
        check_choice("strategy", name, list(cls))
        return cls(name)


@dataclass(frozen=True)
class Voices:
    """All that decides one recording's voices. Nothing in it leads back to the user's key.

    `people` gives labels their voices. Other voices come from `key`, only one of them if `single`.
    """

    key: Key = field(default_factory=Key)
    single: bool = False
    people: Mapping[str, Any] = field(default_factory=dict)

    def of_labels(self, method: Method[Any], labels: Sequence[str]) -> list[Any]:
        """Return a voice for each label, each unlike the others."""
        known = {label: self.people[label] for label in labels if label in self.people}
        for index, label in enumerate(labels):
            if label not in known:
                known[label] = _pick(method, self.key.derive(f"turn {index}"), known.values())
        return [known[label] for label in labels]


@dataclass(frozen=True)
class Assignment:
    """A strategy, and the key from which its voices come."""

    strategy: Strategy
    key: Key

    def voices(self, speaker: str | None) -> Voices:
        """Return the voices of a recording of that speaker."""
        return Voices(self._key_for(speaker), self.strategy is Strategy.CONST)

    def people(self, method: Method[Any], groups: Iterable[Sequence[str]]) -> dict[str, Any]:
        """Give each person one voice, unlike those of the earlier people in their groups."""
        met: dict[str, list[Sequence[str]]] = defaultdict(list)
        for group in groups:
            for person in group:
                met[person].append(group)
        voices: dict[str, Any] = {}
        for person, own in met.items():
            earlier = {other for group in own for other in group if other in voices}
            voices[person] = _pick(method, self._key_for(person), [voices[o] for o in earlier])
        return voices

    def _key_for(self, speaker: str | None) -> Key:
        if self.strategy is Strategy.RAND:
            return Key()
        if self.strategy is Strategy.CONST:
            return self.key.derive("const")
        if not speaker:
            raise UsageError("the strategy perm needs a speaker id")
        # File systems differ in how they store an accent in a folder's name.
        return self.key.derive(f"perm {normalize('NFC', speaker)}")


def _pick(method: Method[Any], key: Key, others: Collection[Any]) -> Any:
    """Return the first of the key's voices that stands out from the others, or else the best."""
    best, highest = None, -1.0
    for attempt in range(_MAX_DRAWS):
        (voice,) = method.draw(1, key.rng(f"voices {attempt}" if attempt else "voices"))
        contrast = min([1, *(method.contrast(voice, other) for other in others)])
        if contrast > highest:
            best, highest = voice, contrast
        if contrast == 1:
            break
    return best
