"""Three activities that are easy to tell apart."""

import numpy as np

from tests.helpers import RATE

KINDS = ("=drip", "fan", "hiss")


def sound(kind, seconds=5, seed=0, rate=RATE):
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    noise = rng.standard_normal(len(time))
    audio = {
        "fan": np.sin(2 * np.pi * rng.uniform(90, 130) * time),
        "hiss": noise,
        "=drip": np.sin(2 * np.pi * rng.uniform(2800, 3400) * time) * np.exp(-(time % 0.5) * 90),
    }[kind]
    return (rng.uniform(0.02, 0.2) * (audio + 0.01 * noise)).astype(np.float32)
