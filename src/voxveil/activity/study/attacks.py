"""What an eavesdropper learns from the vectors of speech. It has the model, and labelled speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from voxveil.activity.training.store import Indices
from voxveil.auditing.attackers import cross_validated
from voxveil.auditing.backends import Backend
from voxveil.auditing.features import FeatureSet
from voxveil.dsp import Floats
from voxveil.learn.identifier import identify
from voxveil.metrics.utility import tallies

GROUP, AVERAGED = 6, 30
FEWEST_WINDOWS = 10

_TRAINING_AVERAGES = 40  # Averages of each speaker to learn from.
_TEST_AVERAGES = 12


@dataclass(frozen=True)
class Intercept:
    """The windows of speech, as the Gaussians from which a sensor would draw their vectors."""

    mean: Floats
    deviation: Floats
    quantize: Callable[[Floats], np.ndarray]
    rng: Generator

    def vectors(self, rows: Indices) -> Floats:
        """Draw a new vector for each of the windows."""
        noise = self.rng.standard_normal((*rows.shape, self.mean.shape[1]), np.float32)
        return self.quantize(self.mean[rows] + self.deviation[rows] * noise).astype(np.float32)

    def averages(self, rows: Indices, size: int, count: int) -> Floats:
        """Return means and spreads of 30 vectors, each time from `size` of the windows in turn."""
        chosen = [np.resize(self.rng.permutation(rows)[:size], AVERAGED) for _ in range(count)]
        vectors = self.vectors(np.array(chosen))
        return np.concatenate([vectors.mean(1), vectors.std(1)], 1)


@dataclass(frozen=True)
class Pools:
    """For each speaker, windows to learn from, to stop on, and a fifth to be tested on."""

    training: list[Indices]
    validation: list[Indices]
    test: list[Indices]

    @classmethod
    def deal(cls, speakers: Indices, rng: Generator) -> "Pools":
        """Split each speaker's windows at random."""
        own = [rng.permutation(np.flatnonzero(speakers == s)) for s in np.unique(speakers)]
        parts = [np.split(rows, [len(rows) * 7 // 10, len(rows) * 8 // 10]) for rows in own]
        return cls(*map(list, zip(*parts, strict=True)))


def balanced(sexes: Sequence[str]) -> bool:
    """Say whether groups can have three women and three men."""
    return min(map(sexes.count, "fm")) >= GROUP // 2


def deal_groups(sexes: Sequence[str], rng: Generator) -> Indices:
    """Return as many groups of six speakers as there can be."""
    kinds = [np.arange(len(sexes))]
    if balanced(sexes):
        kinds = [np.flatnonzero(np.array(sexes) == sex) for sex in "fm"]
    size = GROUP // len(kinds)
    count = min(map(len, kinds)) // size
    return np.hstack([rng.permutation(k)[: count * size].reshape(count, size) for k in kinds])


def closed_set(
    seen: Intercept, pools: Pools, groups: Indices, *, averaged: bool, rate: float, epochs: int
) -> Indices:
    """Name the speaker within each group, by the paper's network and by the audit's PLDA.

    Return tallies, as (those two attackers, speakers, 2).
    """

    def draw(pool: list[Indices], count: int) -> Floats:
        if averaged:
            drawn = [seen.averages(pool[s], len(pools.test[s]), count) for s in groups.flat]
            return np.reshape(drawn, (*groups.shape, count, -1))
        longest = max(map(len, pool))
        return seen.vectors(np.array([np.resize(rows, longest) for rows in pool])[groups])

    known = np.concatenate(
        [draw(pools.training, _TRAINING_AVERAGES) for _ in range(1 if averaged else 4)], 2
    )
    validation, tests = draw(pools.validation, _TEST_AVERAGES), draw(pools.test, _TEST_AVERAGES)

    def epoch() -> Floats:
        return known if averaged else draw(pools.training, _TRAINING_AVERAGES)

    by_network = identify(epoch, validation, tests, rate=rate, epochs=epochs)
    by_plda = list(map(_plda, known, tests))
    truth = np.broadcast_to(groups[..., None], by_network.shape)
    guesses = (groups[np.arange(len(groups))[:, None, None], g] for g in (by_network, by_plda))
    return np.stack([tallies(truth, guess, len(pools.test)) for guess in guesses])


def open_set(seen: Intercept, pools: Pools, order: list[int], *, averaged: bool) -> Floats | None:
    """Verify speakers whom the attacker never heard in training; see `cross_validated`.

    Return scores, as (enrolled speakers, two tests of each), or None with too few speakers.
    """

    def extract(pool: list[Indices], count: int) -> FeatureSet:
        drawn = [
            seen.averages(rows, len(test), count)
            if averaged
            else seen.vectors(np.resize(rows, count))
            for rows, test in zip(pool, pools.test, strict=True)
        ]
        names = [f"{speaker:06}" for speaker in range(len(pool)) for _ in range(count)]
        return FeatureSet([{"vector": vector} for vector in np.concatenate(drawn)], names)

    known = extract(pools.training, _TRAINING_AVERAGES)
    names = [f"{speaker:06}" for speaker in order]
    return cross_validated(known, extract(pools.test, 2), names)


def _plda(known: Floats, tests: Floats) -> Indices:
    rows = np.repeat(np.arange(GROUP), known.shape[1])
    enrolled, tried = (side.reshape(-1, side.shape[2]) for side in (known, tests))
    scores = Backend(enrolled, rows).score(enrolled, rows, tried)["plda"]
    return np.asarray(scores.argmax(0).reshape(GROUP, -1))
