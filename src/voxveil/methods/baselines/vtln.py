"""Conversion by vocal tract length normalization (Sündermann and Ney 2003)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats, warp
from voxveil.dsp.bands import CENTRES, k_means, nearest, to_bands
from voxveil.dsp.signal import smooth
from voxveil.dsp.vocoder import ANGLES, Parameters
from voxveil.errors import UsageError
from voxveil.methods.baselines.pool import CLASSES
from voxveil.methods.baselines.vocoded import Vocoded

GAMMAS = np.arange(-12, 11, 2) / 100

_BAND_KERNEL = (np.array([1, 4, 6, 4, 1]) / 16).astype(np.float32)
_DEPARTURE_PENALTY = 30  # On the square of a class's distance from the common warp.
_GLIDE_FRAMES = 7  # Frames over which one class's warp passes into the next one's.


class Vtln(Vocoded[int]):
    """A warp for each of `classes` phonetic classes, towards a voice of the pool."""

    def __init__(self, *, classes: int | str = 8, pool: str | None = None) -> None:
        if str(classes) not in map(str, range(1, CLASSES + 1)):
            raise UsageError(f"classes must be a whole number from 1 to {CLASSES}, not {classes}")
        super().__init__(pool=pool)
        self.classes = int(classes)

    def change(self, source: Parameters, audio: Floats, voice: int) -> Parameters:
        """Find the classes, warp each frame as its class asks, and convert the pitch."""
        shapes, voiced = outlines(source), source.pitch > 0
        own = k_means(shapes[voiced] if voiced.any() else shapes, self.classes)
        theirs = k_means(self.pool.classes[voice], self.classes)
        gammas = fit_warps(own, theirs)[nearest(shapes, own)]
        glide = sliding_window_view(np.pad(gammas, _GLIDE_FRAMES // 2, "edge"), _GLIDE_FRAMES)
        gammas = glide.mean(1).round(2)
        envelope = np.empty_like(source.envelope)
        for gamma in np.unique(gammas):
            rows = gammas == gamma
            envelope[rows] = warp.warp(source.envelope[rows], ANGLES, warp.power(ANGLES, gamma))
        pitch = warp.convert_pitch(source.pitch, *self.pool.pitches[voice])
        return Parameters(pitch, envelope, source.noise)


def outlines(parameters: Parameters) -> Floats:
    """Return each frame's shape around its own mean, which is what classes are made of."""
    shapes = to_bands(parameters.envelope)[0]
    return np.asarray(shapes - shapes.mean(1, keepdims=True))


def fit_warps(own: Floats, theirs: Floats) -> warp.Angles:
    """Pair each class with the target's nearest, and return the gamma that brings it closest.

    Pairs are found under the best common warp, from which a class departs only for a clear gain:
    unrelated speech gives unlike classes, and a free fit would turn one vowel into another.
    """
    # Smoothed, or interpolation alone would bring every warp closer than none.
    own, theirs = (np.stack([smooth(row, _BAND_KERNEL) for row in side]) for side in (own, theirs))
    warped = np.stack([warp.warp(own, CENTRES, warp.power(CENTRES, gamma)) for gamma in GAMMAS])
    gaps = warped[:, :, None] - theirs
    # Less the mean gap, which is mostly that between two microphones.
    distances = (gaps - gaps.mean((1, 2), keepdims=True)).var(3)
    common = distances.min(2).sum(1).argmin()
    paired = distances[:, np.arange(len(own)), distances[common].argmin(1)]
    departures = np.square(GAMMAS - GAMMAS[common])[:, None]
    return np.asarray(GAMMAS[(paired * (1 + _DEPARTURE_PENALTY * departures)).argmin(0)])
