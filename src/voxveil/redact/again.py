"""Read the converted speech too, for secrets that the first reading missed."""

import numpy as np

from voxveil.engine.chunks import split
from voxveil.redact.finder import Finder, sounding
from voxveil.redact.request import Request
from voxveil.timeline import Conversion, Segment

_MIN_SOUND_SECONDS = 0.3  # A span with less is the recogniser's guess at a muted word.
_SILENCE_THRESHOLD = 0.03  # Of the peak.


def find_missed(request: Request, block: Conversion, rate: int) -> list[Segment]:
    """Return the secrets that can be heard in a block of output, timed by the input's clock."""
    finder, peaks, missed = Finder(request, converted=True), np.abs(block.audio).max(1), []
    for span in finder.find(finder.read(chunk, rate) for chunk in split([block.audio], rate)):
        inside = peaks[round(span.start * rate) : round(span.end * rate)]
        if sounding(inside, rate, _SILENCE_THRESHOLD * peaks.max()) > _MIN_SOUND_SECONDS:
            missed.append(block.time_map.to_input(span.shifted(block.time_map.outputs[0])))
    return missed
