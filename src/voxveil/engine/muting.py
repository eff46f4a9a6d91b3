"""Take spans out of a stream, and keep its timing."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxveil.dsp import Floats
from voxveil.timeline import Conversion, Segment, TimeMap, merge

FILLS = ("silence", "tone")

_FADE_SECONDS = 0.005  # Outside the span.
_TONE_HERTZ, _TONE_LEVEL = 1000, 0.06


class Muter:
    """Replaces spans, which are timed by the input's clock, with silence or a tone."""

    def __init__(self, spans: Iterable[Segment], rate: int, *, tone: bool = False) -> None:
        self._limits = np.array([(s.start, s.end) for s in merge(spans)]).reshape(-1, 2)
        self._rate, self._tone = rate, tone

    def inputs(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Mute a stream of (frames, channels) from its start."""
        start, same_clock = 0, TimeMap()
        for block in blocks:
            yield self._mute(block, start, same_clock)
            start += len(block)

    def output(self, block: Conversion) -> Floats:
        """Mute a block of output, which begins where its map does."""
        start = round(block.time_map.outputs[0] * self._rate)
        return self._mute(block.audio, start, block.time_map)

    def _mute(self, block: Floats, start: int, time_map: TimeMap) -> Floats:
        if not len(self._limits):
            return block
        rate, fade = self._rate, _FADE_SECONDS * self._rate
        since, until = time_map.back(
            [(start - fade - 1) / rate, (start + len(block) + fade + 1) / rate]
        )
        near = slice(self._limits[:, 1].searchsorted(since), self._limits[:, 0].searchsorted(until))
        frames = np.arange(start, start + len(block))[:, None]
        for first, end in time_map.forward(self._limits[near]) * rate:
            outside = np.maximum(np.floor(first) - frames, frames + 1 - np.ceil(end)) / fade
            block = block * outside.clip(0, 1).astype(np.float32)
            if self._tone:
                wave = _TONE_LEVEL * np.sin(2 * np.pi * _TONE_HERTZ / rate * frames)
                block = block + (wave * (-outside).clip(0, 1)).astype(np.float32)
        return block
