"""The attacker who trains an x-vector network on the released speech."""

import numpy as np

from voxveil.auditing.attackers import Observed, Scorer
from voxveil.auditing.observe import FRAMES
from voxveil.dsp import Floats
from voxveil.learn.xvector import train_xvector
from voxveil.metrics.similarity import cosine

_STEPS_AN_EXAMPLE, _MOST_STEPS = 1.5, 1200


def train(training: Observed) -> Scorer | None:
    """Learn the speakers from sequences of frames, if there are any."""
    if FRAMES not in training.observations[0]:
        return None
    steps = min(round(_STEPS_AN_EXAMPLE * len(training.speakers)) + 50, _MOST_STEPS)
    embed = train_xvector(
        [o[FRAMES] for o in training.observations], training.speakers, steps=steps
    )

    def score(enrolled: Observed, tests: Observed) -> Floats:
        left, right = (
            np.stack([embed(o[FRAMES]) for o in side.observations]) for side in (enrolled, tests)
        )
        return cosine(left, enrolled.rows, right, centre=True)

    return score
