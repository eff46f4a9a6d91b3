"""Stretches of time in a recording."""

from collections.abc import Iterable
from dataclasses import dataclass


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
