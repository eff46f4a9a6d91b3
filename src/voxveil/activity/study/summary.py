"""From all folds' and seeds' measurements to a point with intervals."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from voxveil.activity.study.attacks import balanced
from voxveil.activity.study.result import CLOSED_SET, OPEN_SET, Bits, Figure, Point
from voxveil.activity.study.trial import Setting
from voxveil.activity.training.store import Indices
from voxveil.auditing.statistics import ScoreTable
from voxveil.cache import Arrays
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import f1

_BOOTSTRAP_DRAWS = 500


def summarize(
    design: str,
    beta: float | None,
    trials: Sequence[Arrays],
    reference: Sequence[Arrays],
    setting: Setting,
) -> Point:
    """Pool the tallies of all trials. Intervals resample sessions, or for attacks speakers."""
    own, theirs = (np.sum([t["activity"] for t in side], 0) for side in (trials, reference))
    tested = np.flatnonzero(theirs.any((1, 2)))
    own, theirs = own[tested].astype(float), theirs[tested].astype(float)

    def macro(counts: np.ndarray, weights: Indices) -> float:
        scores = f1(np.tensordot(weights, counts, 1))
        return np.nan if np.isnan(scores).all() else float(np.nanmean(scores))

    def over_sessions(measure: Callable[[Indices], float]) -> Figure:
        return _figure(measure, len(tested))

    attacks = {name: _closed_set(trials, name) for name in CLOSED_SET}
    bits = np.mean([t["bits"] for t in trials], 0) if "bits" in trials[0] else None
    return Point(
        design,
        beta,
        over_sessions(lambda weights: macro(own, weights)),
        over_sessions(lambda weights: macro(theirs, weights) - macro(own, weights)),
        {
            name: over_sessions(partial(macro, own[:, [label]]))
            for label, name in enumerate(setting.store.names)
            if own[:, label].any()
        },
        float(np.mean([t["validation_f1"] for t in trials])),
        {name: max(found, key=lambda figure: figure.value) for name, found in attacks.items()},
        attacks["single"][0],
        {n: _open_set(trials, n, setting.attacked.sexes) for n in OPEN_SET if n in trials[0]},
        None if bits is None else Bits(*bits.flat[[0, 1, 3]].tolist()),
    )


def _closed_set(trials: Sequence[Arrays], name: str) -> list[Figure]:
    """Pool before dividing: one run's F1 is below chance if the attacker repeats one answer."""
    scores = f1(np.sum([t[name] for t in trials], (0, 1)))
    scores = scores[:, ~np.isnan(scores).any(0)]
    return [_figure(partial(_mean, own), len(own)) for own in scores]


def _mean(values: np.ndarray, weights: Indices) -> float:
    return float(np.average(values, weights=weights))


def _open_set(trials: Sequence[Arrays], name: str, sexes: Sequence[str]) -> Figure:
    repeats = [scores for trial in trials for scores in trial[name]]
    speakers = np.tile(np.arange(len(sexes)).repeat(2), len(repeats))
    kinds = np.array(sexes if balanced(sexes) else [""] * len(sexes))
    table = ScoreTable(np.hstack(repeats), kinds[:, None] == kinds[speakers], speakers)
    return Figure(table.eer(), table.interval())


def _figure(measure: Callable[[Indices], float], count: int) -> Figure:
    interval = bootstrap(measure, np.arange(count), draws=_BOOTSTRAP_DRAWS)
    return Figure(measure(np.ones(count, np.int64)), interval)
