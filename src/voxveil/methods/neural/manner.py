"""A random manner of speaking, to stand in front of what the codes keep of the speaker's own.

One is drawn for a whole recording, so that an attacker cannot average it away.
"""

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.methods.mapper import CODE
from voxveil.pretrained.piper import CHANNELS

# In deviations of each code: an offset, each code's effect on the others, and on itself.
_OFFSET, _MIXING, _VIGOUR = 0.15, 0.03, 0.08
_CRISPNESS = 0.6
_STRONGEST, _WAVES, _TEXTURE = 12, 32, 0.28


class Manner:
    """`spread` is each code's standard deviation, which rises from the first to the last."""

    def __init__(self, spread: Floats, rng: Generator) -> None:
        self._spread = spread
        self._offset = _OFFSET * rng.standard_normal(CODE, np.float32)
        self._mixing = _MIXING * rng.standard_normal((CODE, CODE), np.float32)
        self._mixing += (1 + _VIGOUR * rng.normal()) * np.eye(CODE, dtype=np.float32)
        self.crispness = rng.uniform(-_CRISPNESS, _CRISPNESS)
        self._waves = rng.standard_normal((_STRONGEST, _WAVES), np.float32) / 4
        self._phases = 2 * np.pi * rng.random(_WAVES, np.float32)
        self._textures = rng.standard_normal((_WAVES, CHANNELS), np.float32)

    def colour(self, codes: Floats) -> Floats:
        """Change how the sounds are pronounced."""
        mixed = np.einsum("tk,kc->tc", codes / self._spread, self._mixing)
        return np.asarray((mixed + self._offset) * self._spread)

    def texture(self, codes: Floats) -> Floats:
        """Return a smooth function of the sound, for the prior's noise: pitch, breath, stress."""
        angles = np.einsum("tk,kw->tw", (codes / self._spread)[:, -_STRONGEST:], self._waves)
        waves = np.cos(angles + self._phases) * (_TEXTURE * (2 / _WAVES) ** 0.5)
        return np.asarray(np.einsum("tw,wc->tc", waves, self._textures))
