"""Voices that listeners can tell apart."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from voxveil.keys import Key
from voxveil.methods import Method

_TRIES = 48


def contrast(method: Method[Any], voice: Any, others: Iterable[Any]) -> float:
    """Return 1 if the voice is clearly none of the others, and less the nearer it is to one."""
    measure = getattr(method, "contrast", lambda one, other: repr(one) != repr(other))
    return min((min(float(measure(voice, other)), 1) for other in others), default=1)


def pick(method: Method[Any], key: Key, others: Sequence[Any]) -> Any:
    """Return the first of the key's voices that stands out from the others, or else the best."""
    best, highest = None, -1.0
    for attempt in range(_TRIES):
        (voice,) = method.draw(1, key.rng(f"voices {attempt}" if attempt else "voices"))
        if (found := contrast(method, voice, others)) > highest:
            best, highest = voice, found
        if found == 1:
            break
    return best


def cast_people(
    method: Method[Any], key_of: Callable[[str], Key], groups: Iterable[Sequence[str]]
) -> dict[str, Any]:
    """Give each person one voice, unlike those of earlier people who share a group with them."""
    met: dict[str, list[Sequence[str]]] = defaultdict(list)
    for group in groups:
        for person in group:
            met[person].append(group)
    voices: dict[str, Any] = {}
    for person, own in met.items():
        earlier = {other for group in own for other in group if other in voices}
        voices[person] = pick(method, key_of(person), [voices[other] for other in earlier])
    return voices
