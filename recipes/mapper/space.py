"""The few directions in which a voice's prior varies.

Its scales are all but constant, and 20 directions hold over 99.9% of the variance of its means.
"""

import numpy as np

from recipes.mapper.dataset import Rendition
from voxveil.dsp import Floats
from voxveil.methods.neural.mapper import CODE
from voxveil.pretrained.piper import CHANNELS


class Space:
    """A prior's mean is `centre + code @ basis`, and its standard deviation is `scale`."""

    def __init__(self, renditions: list[Rendition]) -> None:
        priors = np.concatenate([rendition.prior[rendition.path] for rendition in renditions])
        self.centre, self.scale = priors[:, :CHANNELS].mean(0), np.exp(priors[:, CHANNELS:].mean(0))
        variances, directions = np.linalg.eigh(np.cov((priors[:, :CHANNELS] / self.scale).T))
        # Partly whitened, so that the loss does not attend to the largest directions alone.
        sizes, directions = variances[-CODE:] ** (1 / 6), directions[:, -CODE:]
        self.basis = np.ascontiguousarray((directions * sizes).T * self.scale, np.float32)
        self._inverse = (directions / sizes / self.scale[:, None]).astype(np.float32)

    def codes(self, prior: Floats) -> Floats:
        return (prior[:, :CHANNELS] - self.centre) @ self._inverse
