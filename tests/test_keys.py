import os
import random

import numpy as np
from scipy import stats

from voxveil.keys import Key, secret_gaussians


def test_protective_randomness_follows_the_system_and_no_seed(monkeypatch):
    def draw():
        random.seed(0)
        np.random.seed(0)
        return Key().rng("voices").random(), secret_gaussians((1,)).item()

    assert not set(draw()) & set(draw())
    for module, name in ((os, "urandom"), (random, "_urandom")):
        monkeypatch.setattr(module, name, lambda size: np.random.default_rng(0).bytes(size))
    assert draw() == draw()
    assert stats.kstest(secret_gaussians((5000,)), "norm").pvalue > 0.01
