"""The attacker who trains an x-vector network on the released speech."""

import numpy as np

from voxveil.auditing.attackers import Scorer
from voxveil.auditing.features import FRAMES, FeatureSet
from voxveil.dsp import Floats
from voxveil.learn.xvector import train_xvector
from voxveil.metrics.similarity import cosine

_STEPS_AN_EXAMPLE, _MOST_STEPS = 1.5, 1200


def train(training: FeatureSet) -> Scorer | None:
    """Learn the speakers from sequences of frames, if there are any."""
    if FRAMES not in training.items[0]:
        return None
    steps = min(round(_STEPS_AN_EXAMPLE * len(training.speakers)) + 50, _MOST_STEPS)
    embed = train_xvector([o[FRAMES] for o in training.items], training.speakers, steps=steps)

    def score(enrolled: FeatureSet, tests: FeatureSet) -> Floats:
        left, right = (
            np.stack([embed(o[FRAMES]) for o in side.items]) for side in (enrolled, tests)
        )
        return cosine(left, enrolled.rows, right, centre=True)

    return score
