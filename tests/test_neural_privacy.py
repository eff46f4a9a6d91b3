"""`neural` hides who is speaking from CAM++, a verifier that had no part in its training.

This is a floor on four synthetic speakers. The audit's stronger attackers find more.
"""

from importlib.util import find_spec

import numpy as np
import pytest
import torch

import voxveil
from benchmarks import campplus
from tests.helpers import RATE, say
from voxveil.pretrained.verifier import filterbank

SPEAKERS = ("rms", "awb", "slt", "kal16")
SENTENCES = (
    "The train was late again, so we walked to the harbour.",
    "Nobody in the office knew who had taken the keys.",
    "She put the letter back and closed the drawer.",
)


def linkability(enrolments, tests):
    """How often two sentences of one speaker are more alike than those of two. Chance is 0.5."""
    scores = np.einsum("asd,btd->abst", enrolments, tests)[..., ~np.eye(len(SENTENCES), dtype=bool)]
    same = np.eye(len(SPEAKERS), dtype=bool)
    return np.mean(scores[same].reshape(-1, 1) > scores[~same].ravel())


@pytest.mark.skipif(not find_spec("senko"), reason="pip install --no-deps senko==0.2.2")
def test_a_verifier_finds_speakers_in_clear_and_in_mcadams_but_not_in_neural(fixed):
    network = campplus.network()

    def embed(audio, method):
        if method:
            audio = voxveil.anonymize_array(audio, RATE, method=method, **fixed)
        bands = torch.from_numpy(filterbank(audio))
        with torch.no_grad():
            return torch.nn.functional.normalize(network((bands - bands.mean(0))[None]))[0].numpy()

    clips = [[say(sentence, speaker) for sentence in SENTENCES] for speaker in SPEAKERS]
    clear, mcadams, neural = (
        np.array([[embed(clip, method) for clip in own] for own in clips])
        for method in (None, "mcadams", "neural")
    )
    assert linkability(clear, clear) > 0.99
    assert linkability(clear, mcadams) > 0.75
    assert linkability(mcadams, mcadams) > 0.9
    assert linkability(clear, neural) < 0.7
    assert linkability(neural, neural) < 0.7
