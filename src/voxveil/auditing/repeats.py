"""Find audio that occurs twice, even if it was cut, made louder or encoded again.

The fingerprints follow Haitsma and Kalker, "A highly robust audio fingerprinting system", 2002.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from voxveil.auditing.features import FRAMES, FeatureSet
from voxveil.dsp import Floats

_BITS, _BANDS_A_BIT = 32, 2
_SMOOTHED_FRAMES = 12
_FEWEST_MATCHES = 6  # Different fingerprints that two clips share at one delay.


def find_repeats(suspects: FeatureSet, known: FeatureSet) -> list[int]:
    """Return the places of those `suspects` that share a stretch of sound with one of `known`."""
    prints, times, start = [], [], 0
    for item in known.items:
        values, frames = _fingerprints(item[FRAMES])
        prints.append(values)
        times.append(start + frames)
        start += len(item[FRAMES])
    index, firsts = np.unique(np.concatenate(prints), return_index=True)
    heard_at, repeats = np.concatenate(times)[firsts], []
    for place, item in enumerate(suspects.items):
        values, frames = _fingerprints(item[FRAMES])
        nearest = np.searchsorted(index, values).clip(max=len(index) - 1)
        delays = np.sort((heard_at[nearest] - frames)[index[nearest] == values])
        # The frames of two cuts need not line up, so neighbouring delays count together.
        matches = np.searchsorted(delays, delays + 2, "right") - np.arange(len(delays))
        if matches.max(initial=0) >= _FEWEST_MATCHES:
            repeats.append(place)
    return repeats


def _fingerprints(bands: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the different ones, and their frames. A bit says if a spectral slope rises."""
    used = bands[:, : (_BITS + 1) * _BANDS_A_BIT].astype(np.float32)
    coarse = used.reshape(len(bands), _BITS + 1, _BANDS_A_BIT).mean(2)
    slopes = ndimage.uniform_filter1d(np.diff(coarse), _SMOOTHED_FRAMES, axis=0)
    rises = slopes[_SMOOTHED_FRAMES:] > slopes[:-_SMOOTHED_FRAMES]
    return np.unique(rises @ (1 << np.arange(_BITS)), return_index=True)
