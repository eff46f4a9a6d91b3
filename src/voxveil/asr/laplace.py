"""The differentially private layer (Shamsabadi et al. 2023), and what it guarantees."""

import math
from dataclasses import dataclass

import numpy as np

from voxveil.dsp import Floats
from voxveil.keys import secret_uniforms

SENSITIVITY = 2
"""The largest L1 distance between two results of `bound`."""

_MIN_USEFUL_EER = 0.01


def bound(vectors: Floats) -> Floats:
    """Scale each row to an L1 norm of 1. A row of zeros, or one that is not finite, becomes 0."""
    finite = np.where(np.isfinite(vectors).all(1, keepdims=True), vectors, 0).astype(np.float64)
    return np.asarray(finite / np.abs(finite).sum(1, keepdims=True).clip(min=1e-300))


def privatize(vectors: Floats, epsilon: float) -> Floats:
    """Make each row epsilon-differentially private, with noise from the operating system."""
    first, second = secret_uniforms((2, *vectors.shape))
    noise = SENSITIVITY / epsilon * np.log(first / second)
    return np.asarray(bound(vectors) + noise, np.float32)


@dataclass(frozen=True)
class Guarantee:
    """Epsilon for one frame and for a whole recording, whose number of frames is not covered."""

    frame: float
    recording: float

    @classmethod
    def of(cls, epsilon: float | None, frames: float) -> "Guarantee | None":
        """Add up the frames. Each depends on all of the speech, so none comes free."""
        return None if epsilon is None else cls(epsilon, epsilon * frames)

    @property
    def least_eer(self) -> float:
        """The equal error rate below which no attacker can get, given equally many frames."""
        return math.exp(-self.recording) / (1 + math.exp(-self.recording))

    def __str__(self) -> str:
        worth = (
            "That guarantees nothing."
            if self.least_eer < _MIN_USEFUL_EER
            else f"No attacker's EER can be under {math.floor(100 * self.least_eer)}%, "
            "unless the number of frames gives the speaker away."
        )
        return (
            f"Epsilon is {self.frame:g} a frame and {self.recording:g} for the recording. {worth}"
        )
