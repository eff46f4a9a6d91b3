"""Who has the floor in each step of a chunk. Every step gets a voice, labelled or not."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.span import Span
from voxveil.dsp import Floats
from voxveil.dsp.signal import runs, widen
from voxveil.engine.chunks import Chunk

Owners = NDArray[np.int64]
"""The number of a voice for each step."""

STEPS = 100
"""In a second."""

_REACH = 0.5  # Seconds from a turn for which unlabelled sound is still taken to be its speaker's.
_CONTEXT = 40  # Steps that a voice hears on either side of its own.
_SMOOTHING, _LOUDER = 31, 2  # Steps, and a ratio of powers.


def steps(chunk: Chunk, rate: int) -> int:
    """Count a chunk's steps."""
    return -(-len(chunk.audio) * STEPS // rate)


class Turns:
    """Voices are numbered like `labels`, and the next one is for what no turn is near."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.labels = list(dict.fromkeys(span.label for span in sorted(spans)))
        # Where turns overlap, the longer one keeps the floor.
        longest = sorted(spans, key=lambda span: span.start - span.end)
        numbers = {label: number for number, label in enumerate(self.labels)}
        self._starts, self._ends = np.array([(s.start, s.end) for s in longest]).reshape(-1, 2).T
        self._owners = np.array([numbers[span.label] for span in longest], np.int64)

    def owners(self, chunk: Chunk, rate: int) -> Owners:
        """Give each step to the nearest turn."""
        times = chunk.start / rate + (np.arange(steps(chunk, rate))[:, None] + 0.5) / STEPS
        near = (self._ends > times[0] - _REACH) & (self._starts < times[-1] + _REACH)
        distances = np.maximum(self._starts[near] - times, times - self._ends[near]).clip(min=0)
        nearest = np.column_stack([distances, np.full(len(times), _REACH)]).argmin(1)
        return np.asarray(np.append(self._owners[near], len(self.labels))[nearest])


def loudest_channel(chunk: Chunk, rate: int) -> Owners:
    """Give each step to the channel that was last clearly the loudest: its talker's microphone."""
    count = steps(chunk, rate)
    powers = np.add.reduceat(np.square(chunk.audio), np.arange(count) * rate // STEPS)
    window = np.hanning(_SMOOTHING)
    smooth = np.stack(
        [np.convolve(power, window)[_SMOOTHING // 2 :][:count] for power in powers.T], 1
    )
    ranked = np.sort(np.pad(smooth, ((0, 0), (1, 0))), 1)
    clear = np.flatnonzero(ranked[:, -1] > _LOUDER * ranked[:, -2])
    if not len(clear):
        return np.full(count, powers.sum(0).argmax())
    latest = (clear.searchsorted(np.arange(count), "right") - 1).clip(min=0)
    return np.asarray(smooth.argmax(1)[clear[latest]])


def pieces(owners: Owners, length: int, rate: int) -> Iterator[tuple[int, slice, Floats]]:
    """Yield a voice, samples for it to convert, and its share of each. The shares add up to 1."""
    middles = (np.arange(len(owners)) + 0.5) * rate / STEPS
    for owner in np.unique(owners).tolist():
        own = owners == owner
        for first, end in runs(widen(own, _CONTEXT)):
            span = slice(first * rate // STEPS, min(-(-end * rate // STEPS), length))
            shares = np.interp(np.arange(span.start, span.stop), middles, own)
            yield owner, span, shares.astype(np.float32)
