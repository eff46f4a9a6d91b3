"""The active speaker in each step of a chunk. Every step gets a voice, labelled or not."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import runs, widen
from voxveil.engine.chunks import Chunk
from voxveil.timeline import Segment

Speakers = NDArray[np.int64]
"""The number of a voice for each step."""

STEPS = 100
"""In a second."""

_COLLAR_SECONDS = 0.5  # Unlabelled sound this near to a turn is still taken to be its speaker's.
_CONTEXT_STEPS = 40  # What a voice hears on either side of its own.
_SMOOTHING_STEPS, _DOMINANT_POWER_RATIO = 31, 2


def steps(chunk: Chunk, rate: int) -> int:
    """Count a chunk's steps."""
    return -(-len(chunk.audio) * STEPS // rate)


class Turns:
    """Voices are numbered like `labels`, and the next one is for what no turn is near."""

    def __init__(self, turns: Sequence[Segment]) -> None:
        self.labels = list(dict.fromkeys(turn.speaker for turn in sorted(turns)))
        # Where turns overlap, the longer one is the active one.
        longest = sorted(turns, key=lambda turn: turn.start - turn.end)
        numbers = {label: number for number, label in enumerate(self.labels)}
        self._starts, self._ends = np.array([(s.start, s.end) for s in longest]).reshape(-1, 2).T
        self._speakers = np.array([numbers[turn.speaker] for turn in longest], np.int64)

    def active(self, chunk: Chunk, rate: int) -> Speakers:
        """Give each step to the nearest turn."""
        times = chunk.start / rate + (np.arange(steps(chunk, rate))[:, None] + 0.5) / STEPS
        near = (self._ends > times[0] - _COLLAR_SECONDS) & (
            self._starts < times[-1] + _COLLAR_SECONDS
        )
        distances = np.maximum(self._starts[near] - times, times - self._ends[near]).clip(min=0)
        nearest = np.column_stack([distances, np.full(len(times), _COLLAR_SECONDS)]).argmin(1)
        return np.asarray(np.append(self._speakers[near], len(self.labels))[nearest])


def smooth_power(chunk: Chunk, rate: int) -> NDArray[np.float64]:
    """Return each channel's power around each step, as (steps, channels)."""
    count, window = steps(chunk, rate), np.hanning(_SMOOTHING_STEPS)
    powers = np.add.reduceat(np.square(chunk.audio), np.arange(count) * rate // STEPS)
    return np.stack([np.convolve(p, window)[_SMOOTHING_STEPS // 2 :][:count] for p in powers.T], 1)


def loudest_channel(chunk: Chunk, rate: int) -> Speakers:
    """Give each step to the channel that was last clearly the loudest: its talker's microphone."""
    count, smooth = steps(chunk, rate), smooth_power(chunk, rate)
    ranked = np.sort(np.pad(smooth, ((0, 0), (1, 0))), 1)
    clear = np.flatnonzero(ranked[:, -1] > _DOMINANT_POWER_RATIO * ranked[:, -2])
    if not len(clear):
        return np.full(count, np.square(chunk.audio).sum(0).argmax())
    latest = (clear.searchsorted(np.arange(count), "right") - 1).clip(min=0)
    return np.asarray(smooth.argmax(1)[clear[latest]])


def pieces(speakers: Speakers, length: int, rate: int) -> Iterator[tuple[int, slice, Floats]]:
    """Yield a voice, samples for it to convert, and its share of each. The shares add up to 1."""
    middles = (np.arange(len(speakers)) + 0.5) * rate / STEPS
    for speaker in np.unique(speakers).tolist():
        own = speakers == speaker
        for first, end in runs(widen(own, _CONTEXT_STEPS)):
            span = slice(first * rate // STEPS, min(-(-end * rate // STEPS), length))
            shares = np.interp(np.arange(span.start, span.stop), middles, own)
            yield speaker, span, shares.astype(np.float32)
