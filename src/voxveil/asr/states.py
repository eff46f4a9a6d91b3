"""wav2vec2's frozen work on a corpus, kept in the cache so that it is done once."""

import numpy as np

from voxveil.asr.encoding import Encoding
from voxveil.asr.model import Model
from voxveil.cache import Arrays, cache_folder, cached, code_digest, digest
from voxveil.engine.clips import Clip
from voxveil.pretrained import wav2vec2


def hear(clip: Clip, layer: int) -> Arrays:
    """Return the `states` after a layer, and the `logits` that the other layers make of them."""

    def make() -> Arrays:
        states = wav2vec2.front(layer)(clip.load())
        logits = wav2vec2.back(layer)(states)
        return {"states": states.astype(np.float16), "logits": logits.astype(np.float16)}

    name = digest(clip.digest, layer, code_digest("pretrained/wav2vec2.py", "pretrained/graph.py"))
    return cached(name, make, cache_folder("asr"))


def encoded(clip: Clip, model: Model) -> Encoding:
    """Return what the model sends for a clip."""
    states = hear(clip, model.bottleneck.layer)["states"]
    return Encoding(model.identity, model.narrow(states.astype(np.float32)))
