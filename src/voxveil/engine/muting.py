"""Take spans out of a stream, and keep its timing."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxveil.corpus.span import Span, merge
from voxveil.dsp import Floats

FILLS = ("silence", "tone")

_FADE = 0.005  # Seconds, outside the span.
_HERTZ, _LEVEL = 1000, 0.06


def mute(
    blocks: Iterable[Floats],
    spans: Iterable[Span],
    rate: int,
    *,
    tone: bool = False,
    start: int = 0,
) -> Iterator[Floats]:
    """Replace each span with silence or a tone. The first block begins at frame `start`."""
    limits = np.array([(s.start, s.end) for s in merge(spans)]).reshape(-1, 2) * rate
    firsts, ends, fade = np.floor(limits[:, 0]), np.ceil(limits[:, 1]), _FADE * rate
    if not len(limits):
        yield from blocks
    for block in blocks if len(limits) else ():
        near = slice(
            ends.searchsorted(start - fade), firsts.searchsorted(start + len(block) + fade)
        )
        frames = np.arange(start, start + len(block))[:, None]
        for first, end in zip(firsts[near], ends[near], strict=True):
            outside = np.maximum(first - frames, frames + 1 - end) / fade
            block = block * outside.clip(0, 1).astype(np.float32)
            if tone:
                wave = _LEVEL * np.sin(2 * np.pi * _HERTZ / rate * frames)
                block = block + (wave * (-outside).clip(0, 1)).astype(np.float32)
        start += len(block)
        yield block
