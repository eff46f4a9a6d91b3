"""One training on one fold with one seed, and all that is measured of it. Both are cached."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from voxveil.activity.features import FRAME_RATE, logarithm
from voxveil.activity.model import Model
from voxveil.activity.study import attacks
from voxveil.activity.study.result import BRIEF, CLEAR, CLOSED_SET, NOISY, OPEN_SET
from voxveil.activity.training.fitting import fit
from voxveil.activity.training.places import without_gate
from voxveil.activity.training.presets import PRESETS, Preset
from voxveil.activity.training.speech import Speech
from voxveil.activity.training.splits import Split
from voxveil.activity.training.store import Indices, Store
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.dsp import Floats
from voxveil.metrics.information import information, information_bound
from voxveil.metrics.utility import tallies

PLAIN, GATED, LABEL = "plain", "gated", "label"
"""What is sent: the network's vector, the same behind the voice gate, or only its best label."""

_BATCH_SIZE, _NOISE_DRAWS, _SAMPLE_ROWS = 256, 5, 1000


@dataclass(frozen=True)
class Setting:
    """What all trials share. `corpus` is its digest; `repeats` is the attacks on each model."""

    corpus: str
    store: Store
    sessions: Indices
    attacked: Speech
    extra: Speech | None
    repeats: int


def run_trial(setting: Setting, split: Split, preset: Preset, seed: int) -> dict[str, Arrays]:
    """Return the measurements for each way of sending."""
    extra = setting.extra if preset.gather or preset.adversary else None
    name = digest(setting.corpus, preset, seed, split.training.tobytes(), extra and extra.digest)

    def train() -> Arrays:
        model, f1 = fit(setting.store, split, preset, seed=seed, speech=extra)
        return model.weights | {"labels": np.array(model.labels), "validation_f1": np.array(f1)}

    def measure(sent: str) -> Arrays:
        weights = cached(name, train)
        labels, f1 = tuple(weights.pop("labels").tolist()), weights.pop("validation_f1")
        model = Model(labels, setting.store.seconds, weights)
        rng = np.random.default_rng([seed, int(split.test[0])])
        return _measure(setting, split, preset, _sender(model, sent), rng) | {"validation_f1": f1}

    code = code_digest("activity/study/attacks.py", "activity/study/trial.py", "auditing")
    speech = setting.attacked.digest, setting.attacked.sexes, setting.repeats
    ways = [PLAIN]
    if preset.beta is None:
        ways.append(LABEL)
    elif preset.gate:
        ways.append(GATED)
    return {way: cached(digest(name, way, speech, code), partial(measure, way)) for way in ways}


@dataclass(frozen=True)
class _Sender:
    describe: Callable[[Floats], tuple[Floats, Floats]]
    quantize: Callable[[Floats], np.ndarray]
    probabilities: Callable[[np.ndarray], Floats]

    def intercept(
        self, read: Callable[[Indices], Floats], rows: Indices, rng: np.random.Generator
    ) -> attacks.Intercept:
        parts = np.array_split(rows, len(rows) // _BATCH_SIZE + 1)
        batches = (self.describe(read(part)) for part in parts)
        mean, deviation = map(np.concatenate, zip(*batches, strict=True))
        return attacks.Intercept(mean, deviation, self.quantize, rng)


def _sender(model: Model, sent: str) -> _Sender:
    model = model if sent == GATED else without_gate(model)
    if sent != LABEL:
        return _Sender(model.describe, model.quantize, model.probabilities)

    def describe(logs: Floats) -> tuple[Floats, Floats]:
        marks = np.eye(len(model.labels), dtype=np.float32)
        chosen = marks[model.logits(model.describe(logs)[0]).argmax(1)]
        return chosen, np.zeros_like(chosen)

    return _Sender(describe, np.asarray, np.asarray)


def _measure(
    setting: Setting, split: Split, preset: Preset, sender: _Sender, rng: np.random.Generator
) -> Arrays:
    store, speech = setting.store, setting.attacked
    everything = np.arange(len(speech.logs))
    noises = rng.choice(split.test, len(everything))
    sounds = sender.intercept(store.read, split.test, rng)

    def hear(condition: str, rows: Indices) -> Floats:
        logs = speech.logs[rows].astype(np.float32)
        return logs if condition == CLEAR else _mix(logs, store.read(noises[rows]), condition, rng)

    heard = {s: sender.intercept(partial(hear, s), everything, rng) for s in (CLEAR, NOISY, BRIEF)}
    found = {"activity": _activity(setting, split.test, sender, sounds)}
    if sounds.deviation.all():
        found["bits"] = np.array([_bits(sounds), _bits(heard[CLEAR])])
    repeats = [_attack(heard, speech, preset, rng) for _ in range(setting.repeats)]
    return found | {name: np.stack([repeat[name] for repeat in repeats]) for name in repeats[0]}


def _activity(setting: Setting, rows: Indices, sender: _Sender, seen: attacks.Intercept) -> Indices:
    """Tally each session's windows. A window's channels are sensors whose outputs are averaged."""
    store, classes = setting.store, len(setting.store.names)
    _, firsts, windows = np.unique(store.windows[rows], return_index=True, return_inverse=True)
    truth, sessions = store.labels[rows[firsts]], setting.sessions[rows[firsts]]
    counts = np.zeros((setting.sessions.max() + 1, classes, 2), np.int64)
    for _ in range(_NOISE_DRAWS):
        probabilities = sender.probabilities(seen.vectors(np.arange(len(rows))))
        votes = np.zeros((len(firsts), probabilities.shape[1]))
        np.add.at(votes, windows, probabilities)
        guess = votes.argmax(1)
        for session in np.unique(sessions):
            own = sessions == session
            counts[session] += tallies(truth[own], guess[own], classes + 1)[:classes]
    return counts


def _attack(
    heard: dict[str, attacks.Intercept], speech: Speech, preset: Preset, rng: np.random.Generator
) -> Arrays:
    pools, groups = attacks.Pools.deal(speech.speakers, rng), attacks.deal_groups(speech.sexes, rng)
    found: Arrays = {}
    for name, (averaged, condition) in CLOSED_SET.items():
        # The paper's slow attacker serves only for the paper's own attack.
        own = PRESETS["default"] if averaged else preset
        found[name] = attacks.closed_set(
            heard[condition],
            pools,
            groups,
            averaged=averaged,
            rate=own.attack_rate,
            epochs=own.attack_epochs,
        )
    order = sorted(rng.permutation(len(speech.sexes)).tolist(), key=speech.sexes.__getitem__)
    for name, averaged in OPEN_SET.items():
        if (scores := attacks.open_set(heard[CLEAR], pools, order, averaged=averaged)) is not None:
            found[name] = scores
    return found


def _mix(speech: Floats, sounds: Floats, condition: str, rng: np.random.Generator) -> Floats:
    """Bury the speech in the sounds, or keep one second of it a little above them."""
    spoken, other = np.exp(speech), np.exp(sounds)
    count, frames, _ = speech.shape
    decibels = rng.uniform(-10, 0, (count, 1, 1))
    other *= spoken.mean((1, 2), keepdims=True) / other.mean((1, 2), keepdims=True)
    if condition == BRIEF:
        decibels += 10
        since = np.arange(frames) - rng.integers(frames - FRAME_RATE, size=(count, 1))
        spoken[(since < 0) | (since >= FRAME_RATE)] = 0
    return logarithm((spoken + other / 10 ** (decibels / 10)).astype(np.float32))


def _bits(seen: attacks.Intercept) -> tuple[float, float]:
    rows = slice(None, None, len(seen.mean) // _SAMPLE_ROWS + 1)
    sample = seen.mean[rows], seen.deviation[rows]
    return information_bound(*sample), information(*sample)
