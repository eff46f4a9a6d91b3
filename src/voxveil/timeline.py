"""Stretches of time, and the two clocks of a conversion. All times are in seconds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxveil.errors import UsageError


@dataclass(frozen=True, order=True)
class Segment:
    """A stretch of a recording: a word, a speaker's turn, a secret, or unclear speech.

    `kind` is a secret's kind, or why speech is unclear. What is not known is empty.

    >>> Segment(1, 2, text="yes").shifted(0.5).end
    2.5
    """

    start: float
    end: float
    kind: str = ""
    text: str = ""
    speaker: str = ""
    confidence: float = 1

    @property
    def middle(self) -> float:
        """The time halfway through."""
        return (self.start + self.end) / 2

    def shifted(self, seconds: float) -> Self:
        """Return the same stretch, so much later."""
        return replace(self, start=self.start + seconds, end=self.end + seconds)


@dataclass(frozen=True)
class TimeMap:
    """Rising pairs of times, one in the input's clock and one in the output's.

    Between two pairs time is stretched evenly. Before the first and after the last, both clocks
    run at one pace, so `TimeMap()` is the identity. A map gives back the speaker's rhythm, and
    must stay as private as the original.

    >>> slow_start = TimeMap((0, 1), (0, 2))
    >>> float(slow_start.forward(0.5)), float(slow_start.back(3))
    (1.0, 2.0)

    Raises:
        UsageError: If the times are not pairs of finite numbers, or do not rise.
    """

    inputs: Sequence[float] = (0.0,)
    outputs: Sequence[float] = (0.0,)

    def __post_init__(self) -> None:
        if not 0 < len(self.inputs) == len(self.outputs):
            raise UsageError("a time map needs an output time for each input time")
        for name in ("inputs", "outputs"):
            times = np.asarray(getattr(self, name), float)
            if not np.isfinite(times).all() or (np.diff(times) <= 0).any():
                raise UsageError("the times of a time map must be finite, and must rise")
            object.__setattr__(self, name, tuple(times.tolist()))

    @property
    def is_identity(self) -> bool:
        """Whether both clocks are one."""
        return self.inputs == self.outputs

    def forward(self, times: ArrayLike) -> Any:
        """Return where a time of the input, or each of an array of them, is in the output."""
        return _carry(times, self.inputs, self.outputs)

    def back(self, times: ArrayLike) -> Any:
        """Return where a time of the output, or each of an array of them, was in the input."""
        return _carry(times, self.outputs, self.inputs)

    def to_output(self, segment: Segment) -> Segment:
        """Take a segment `forward`."""
        start, end = self.forward([segment.start, segment.end]).tolist()
        return replace(segment, start=start, end=end)

    def to_input(self, segment: Segment) -> Segment:
        """Take a segment `back`."""
        start, end = self.back([segment.start, segment.end]).tolist()
        return replace(segment, start=start, end=end)


def _carry(times: ArrayLike, here: Sequence[float], there: Sequence[float]) -> Any:
    # By the clocks' difference, so that the identity is exact.
    return np.add(times, np.interp(np.asarray(times, float), here, np.subtract(there, here)))


@dataclass(frozen=True)
class Conversion:
    """Converted sound, and how its clock follows the input's.

    `words` are those that the method heard, if it reads any, and `unclear` is the speech that it
    could not carry. Both are timed by the input's clock.
    """

    audio: NDArray[np.float32]
    time_map: TimeMap = field(default_factory=TimeMap)
    words: Sequence[Segment] = ()
    unclear: Sequence[Segment] = ()


def concatenate(blocks: Sequence[Conversion]) -> Conversion:
    """Join the blocks of a stream, each of whose maps begins where the one before ends."""
    pairs = {
        a: b for c in blocks for a, b in zip(c.time_map.inputs, c.time_map.outputs, strict=True)
    }
    return Conversion(
        np.concatenate([block.audio for block in blocks]),
        TimeMap(list(pairs), list(pairs.values())),
        [word for block in blocks for word in block.words],
        [segment for block in blocks for segment in block.unclear],
    )


def merge(segments: Iterable[Segment], gap: float = 0) -> list[Segment]:
    """Sort segments, and join those that are at most `gap` apart. Only their times are kept."""
    merged: list[Segment] = []
    for segment in sorted(segments):
        if merged and segment.start <= merged[-1].end + gap:
            merged[-1] = Segment(merged[-1].start, max(merged[-1].end, segment.end))
        else:
            merged.append(Segment(segment.start, segment.end))
    return merged


def clock(seconds: float) -> str:
    """Write a time for a message, as in 1:23.5."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    whole = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{whole}:{tenths / 10:04.1f}"
