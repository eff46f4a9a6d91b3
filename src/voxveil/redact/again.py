"""Listen to the converted speech too, and mute what the first reading missed."""

from collections.abc import Iterable, Iterator

import numpy as np

from voxveil.corpus.span import Span
from voxveil.dsp import Floats
from voxveil.engine.chunks import Chunk
from voxveil.engine.muting import mute
from voxveil.engine.runner import Engine
from voxveil.redact.finder import Finder, sounding
from voxveil.redact.request import Request

_AUDIBLE = 0.3  # Seconds of sound in a span. Less is the recogniser's guess at a muted word.
_QUIET = 0.03


def listen_again(
    blocks: Iterable[Floats],
    rate: int,
    request: Request,
    engine: Engine,
    found: list[Span],
    *,
    tone: bool,
) -> Iterator[Floats]:
    """Pass on a stream in which the known secrets are silent, and add new ones to `found`."""
    finder = Finder(request, converted=True)

    def check(chunk: Chunk) -> tuple[Floats, list[Span]]:
        spans = finder.find([finder.read(chunk, rate)])
        start = chunk.start + chunk.before
        peaks, new = np.abs(chunk.own).max(1), []
        for span in spans:
            first, end = (max(round(time * rate) - start, 0) for time in (span.start, span.end))
            if sounding(peaks[first:end], rate, _QUIET * peaks.max()) > _AUDIBLE:
                new.append(span)
        return next(mute([chunk.own], new, rate, tone=tone, start=start)), new

    for block, new in engine.map(check, blocks, rate):
        found += new
        yield block
