"""Style perturbation: a random way of speaking, to mask what is left of the speaker's own.

One is drawn for a whole recording, so that an attacker cannot average it away.
"""

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.methods.neural.mapper import CODE
from voxveil.pretrained.piper import CHANNELS

# In deviations of each code: an offset, each code's effect on the others, and on itself.
_OFFSET_DEVIATION, _MIXING_DEVIATION, _SCALE_DEVIATION = 0.15, 0.03, 0.08
_MAX_SHARPENING = 0.6
# The texture is a sum of random waves over the codes that vary most.
_TEXTURE_CODES, _TEXTURE_WAVES, _TEXTURE_DEVIATION = 12, 32, 0.28


class StylePerturbation:
    """`spread` is each code's standard deviation, which rises from the first to the last."""

    def __init__(self, spread: Floats, rng: Generator) -> None:
        self._spread = spread
        self._offset = _OFFSET_DEVIATION * rng.standard_normal(CODE, np.float32)
        self._mixing = _MIXING_DEVIATION * rng.standard_normal((CODE, CODE), np.float32)
        self._mixing += (1 + _SCALE_DEVIATION * rng.normal()) * np.eye(CODE, dtype=np.float32)
        self.sharpening = rng.uniform(-_MAX_SHARPENING, _MAX_SHARPENING)
        self._waves = rng.standard_normal((_TEXTURE_CODES, _TEXTURE_WAVES), np.float32) / 4
        self._phases = 2 * np.pi * rng.random(_TEXTURE_WAVES, np.float32)
        self._textures = rng.standard_normal((_TEXTURE_WAVES, CHANNELS), np.float32)

    def perturb(self, codes: Floats) -> Floats:
        """Change how the sounds are pronounced."""
        mixed = np.einsum("tk,kc->tc", codes / self._spread, self._mixing)
        return np.asarray((mixed + self._offset) * self._spread)

    def texture(self, codes: Floats) -> Floats:
        """Return a smooth function of the sound, for the prior's noise: pitch, breath, stress."""
        angles = np.einsum("tk,kw->tw", (codes / self._spread)[:, -_TEXTURE_CODES:], self._waves)
        waves = np.cos(angles + self._phases) * (_TEXTURE_DEVIATION * (2 / _TEXTURE_WAVES) ** 0.5)
        return np.asarray(np.einsum("tw,wc->tc", waves, self._textures))
