"""VoiceMask (Qian et al. 2018): a random compound warp of the envelope, and another pitch."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats, warp
from voxveil.dsp.vocoder import ANGLES, Parameters
from voxveil.methods.baselines.vocoded import Vocoded

_ALPHA_RANGE, _BETA_RANGE, _DISTORTION_RANGE = (0.08, 0.1), (-2, 2), (0.32, 0.4)


@dataclass(frozen=True)
class Mask:
    """The two warps' factors, and the voice of the pool whose pitch is taken."""

    alpha: float
    beta: float
    target: int

    @property
    def sources(self) -> warp.Angles:
        """For each frequency, the one at which the old envelope is read."""
        return warp.quadratic(warp.bilinear(ANGLES, self.alpha), self.beta)

    @property
    def distortion(self) -> float:
        """The area between the warp and no warp."""
        return float(np.trapezoid(np.abs(self.sources - ANGLES), ANGLES))


class VoiceMask(Vocoded[Mask]):
    """One warp for all frames."""

    def draw(self, count: int, rng: Generator) -> list[Mask]:
        """Draw alpha, and then beta until the distortion is within its limits."""
        masks: list[Mask] = []
        for target in self.pool.draw(count, rng):
            alpha = rng.uniform(*_ALPHA_RANGE) * (1 if rng.random() < 0.5 else -1)
            mask = Mask(0, 0, target)
            while not _DISTORTION_RANGE[0] <= mask.distortion <= _DISTORTION_RANGE[1]:
                mask = Mask(alpha, rng.uniform(*_BETA_RANGE), target)
            masks.append(mask)
        return masks

    def change(self, source: Parameters, audio: Floats, voice: Mask) -> Parameters:
        """Warp the envelope and convert the pitch."""
        pitch = warp.convert_pitch(source.pitch, *self.pool.pitches[voice.target])
        return Parameters(pitch, warp.warp(source.envelope, ANGLES, voice.sources), source.noise)
