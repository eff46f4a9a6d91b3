"""Give a model its voice gate: the detector, and for each activity one place for all voices."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from safetensors.numpy import load_file

from voxveil.activity import voice
from voxveil.activity.model import Model
from voxveil.activity.training.store import Indices
from voxveil.dsp import Floats

_MIN_TALK_SHARE = 0.75
_SPEECH_OFFSET = 12  # Deviations from 0 to the place of the added activity.


def with_gate(model: Model, logs: Floats, labels: Indices, spoken: Collection[str] | None) -> Model:
    """Find the places from training windows. Talk may only go to the `spoken` activities.

    By default those are the ones that are nearly all talk. If there is none, `speech` is added.
    """
    detector = load_file(voice.WEIGHTS)
    talk = np.concatenate([voice.listen(part, detector)[1] for part in np.array_split(logs, 8)])
    shares = np.array([talk[labels == label].mean() for label in range(len(model.labels))])
    voiced = shares > _MIN_TALK_SHARE if spoken is None else np.isin(model.labels, list(spoken))
    mean, deviation = model.describe(logs)
    logits = model.logits(mean)
    # The place is where the windows lie of which the classifier is surest.
    margins = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    surest = np.argsort(-margins, 0)[: max(len(logs) // len(model.labels) // 4, 1)]
    places = {
        "places.mean": mean[surest].mean(0),
        "places.deviation": deviation[surest].mean(0),
        "places.voiced": voiced.astype(np.float32),
    }
    model = replace(model, weights=model.weights | detector | places)
    return model if voiced.any() else _with_speech(model)


def without_gate(model: Model) -> Model:
    """Return the bottleneck alone."""
    kept = {name: w for name, w in model.weights.items() if not name.startswith("places.")}
    return replace(model, weights=kept)


def _with_speech(model: Model) -> Model:
    """Add a label, and a dimension that is pure noise except at that label's place."""
    layers = ("mu", "sigma", "hidden", "output", "places", "step")
    weights = dict(model.weights)
    for name, weight in model.weights.items():
        if name in ("mu.weight", "sigma.weight"):  # Their inputs do not grow.
            weights[name] = np.pad(weight, [(0, 0), (0, 1)])
        elif name.startswith(layers):
            weights[name] = np.pad(weight, (0, 1))
    weights["step"][-1] = _SPEECH_OFFSET / 64
    weights["places.mean"][-1, -1] = _SPEECH_OFFSET
    weights["places.deviation"][-1] = weights["places.deviation"][:, -1] = 1
    weights["places.voiced"][-1] = 1
    weights["hidden.weight"][-1, -1], weights["hidden.bias"][-1] = 1, 1 - _SPEECH_OFFSET / 2
    weights["output.weight"][-1, -1], weights["output.bias"][-1] = 1000, -1000
    name = "speech"
    while name in model.labels:
        name = f"detected {name}"
    return Model((*model.labels, name), model.seconds, weights)
