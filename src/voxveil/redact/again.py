"""Listen to the converted speech too, and mute what the first reading missed."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxveil.corpus.span import Span
from voxveil.dsp import Floats
from voxveil.engine.chunks import Chunk
from voxveil.engine.muting import mute
from voxveil.engine.runner import Engine
from voxveil.redact.finder import Finder

_AUDIBLE = 0.3  # Seconds of sound in a span. Less is the recogniser's guess at a muted word.
_STEP, _QUIET = 0.02, 0.03


def listen_again(
    blocks: Iterable[Floats],
    rate: int,
    finder: Finder,
    engine: Engine,
    found: list[Span],
    *,
    tone: bool,
) -> Iterator[Floats]:
    """Pass on a stream in which the known secrets are silent, and add new ones to `found`."""

    def check(chunk: Chunk) -> tuple[Floats, list[Span]]:
        spans = finder.find([finder.read(chunk, rate, check_language=False)])
        start = chunk.start + chunk.before
        new = [span for span in spans if _sounding(chunk.own, start / rate, span, rate) > _AUDIBLE]
        return next(mute([chunk.own], new, rate, tone=tone, start=start)), new

    for block, new in engine.map(check, blocks, rate):
        found += new
        yield block


def _sounding(audio: Floats, start: float, span: Span, rate: int) -> float:
    size = round(_STEP * rate)
    levels = np.maximum.reduceat(np.abs(audio).max(1), np.arange(0, len(audio), size))
    first, end = (max(round((time - start) / _STEP), 0) for time in (span.start, span.end))
    return float(_STEP * np.sum(levels[first:end] > _QUIET * levels.max()))
