"""Stretches of time in a recording, and times as people type them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from voxveil.errors import InputError

_LATEST = 10**7  # Seconds.
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)"
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_UNITS = {
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?|'|\u2032|\u2019": 60,
    "s|secs?|seconds?|\"|''|\u2033|\u201d": 1,
    "ms|msecs?": 0.001,
}
_WITH_UNITS = re.compile("".join(rf"(?:({_NUMBER})\s*(?:{names})\s*)?" for names in _UNITS))


@dataclass(frozen=True, order=True)
class Span:
    """Seconds from the start. Of the rest, what is not known is empty; `speaker` is the tier's.

    A span that is not `marked` is a tier's empty space.
    """

    start: float
    end: float
    label: str = ""
    tier: str = ""
    recording: str = ""
    speaker: str = ""
    marked: bool = True


def parse_time(text: str, place: object) -> float:
    """Read `83.5`, `83,5`, `1:23.5`, `0:01:23,500` or `1 min 23.5 s`. `place` is for messages."""
    typed = text.strip().lower()[:64]
    # 1m23 and 1h02 leave out their last unit.
    typed = re.sub(r"(h\s*\d+)$", r"\1m", re.sub(rf"((?:m|min|')\s*{_NUMBER})$", r"\1s", typed))
    if re.fullmatch(rf"{_NUMBER}(?:e[+-]?\d\d?)?", typed):
        parts: Iterable[str] = ("", "", typed)
    elif typed and (found := _CLOCK.fullmatch(typed) or _WITH_UNITS.fullmatch(typed)):
        parts = found.groups("")
    else:
        raise InputError(f"{place}: {text[:40]!r} is not a time such as 83.5, 1:23.5 or 1m23s")
    sizes = zip(parts, _UNITS.values(), strict=False)
    seconds = sum(float(part.replace(",", ".")) * unit for part, unit in sizes if part)
    if seconds > _LATEST:
        raise InputError(f"{place}: {text[:40]!r} is later than any recording ends")
    return round(seconds, 9)


def clock(seconds: float) -> str:
    """Write a time for a message."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return (
        f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    ) + f":{tenths / 10:04.1f}"


def merge(spans: Iterable[Span], gap: float = 0) -> list[Span]:
    """Sort spans, and join those that are at most `gap` apart. Labels are dropped."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end + gap:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(Span(span.start, span.end))
    return merged
