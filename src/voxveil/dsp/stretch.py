"""Change the pace of a signal and keep its pitch, by WSOLA (Verhelst and Roelands 1993)."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import hann, overlap_add

_HOP_SECONDS, _TOLERANCE_SECONDS = 0.015, 0.008


def stretch(audio: Floats, places: NDArray[np.float64], rate: int) -> Floats:
    """Return a sample for each of `places`, which says near which sample of `audio` it lies."""
    if not len(places):
        return audio[:0]
    hop, tolerance = round(_HOP_SECONDS * rate), round(_TOLERANCE_SECONDS * rate)
    margin = 4 * hop
    padded = np.pad(audio, margin)
    middles = np.append(places[::hop], places[::hop][-1] + hop).clip(0, len(audio) + hop)
    wanted = np.rint(middles).astype(int) + margin - hop
    grains, start = np.empty((len(wanted), 2 * hop), np.float32), wanted[0] - hop
    for index, near in enumerate(wanted):
        start += hop  # The sound goes on untouched for as long as it keeps up.
        if abs(start - near) > tolerance:
            choices = padded[near - tolerance : near + tolerance + hop]
            start = near - tolerance + np.correlate(choices, padded[start : start + hop]).argmax()
        grains[index] = padded[start : start + 2 * hop]
    return overlap_add(grains * hann(2 * hop), hop)[hop : hop + len(places)]
