"""The McAdams transform (Patino et al. 2021), the VoicePrivacy challenge's baseline."""

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, hann, like, overlap_add, resample
from voxveil.methods.base import BROKEN, Method
from voxveil.timeline import Conversion

_RATE, _HOP = 16_000, 160
_COEFFICIENT_RANGE = (0.5, 0.9)


class McAdams(Method[float]):
    """Moves the formants, and keeps pitch and excitation. A voice is the exponent."""

    keeps_excitation, weakness = True, BROKEN

    def prepare(self) -> None:
        """Nothing is needed."""

    def draw(self, count: int, rng: Generator) -> list[float]:
        """Draw exponents, each far from the one before."""
        first, (low, high) = rng.random(), _COEFFICIENT_RANGE
        return [low + (high - low) * ((first + 0.382 * index) % 1) for index in range(count)]

    def convert(self, audio: Floats, rate: int, voice: float, rng: Generator) -> Conversion:
        """Raise the angle of each pole of each frame's all-pole model to the power `voice`."""
        from voxveil.dsp.poles import move_poles  # The compiler is slow to load.

        window = np.sqrt(hann(2 * _HOP))
        padded = np.pad(resample(audio, rate, _RATE), (0, 2 * _HOP))
        rows = move_poles(frames(padded, 2 * _HOP, _HOP) * window, float(voice))
        return Conversion(like(overlap_add(rows * window, _HOP)[_HOP:], _RATE, audio, rate))
