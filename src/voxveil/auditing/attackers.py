"""The attackers. They see observations only, so they take features as readily as speech."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from voxveil.auditing.backends import Backend
from voxveil.auditing.observe import EMBEDDING, FRAMES, RHYTHM, Observation
from voxveil.dsp import Floats
from voxveil.metrics.similarity import Rows, cosine

Tables = dict[str, Floats]
"""Each attacker's scores, with a row for each enrolled speaker and a column for each test."""

COSINE, CENTRED, FUSION = "verifier", "verifier, centred", "fusion"
FEWEST_FOR_FOLDS = 12

ATTACKERS = {
    "x-vector": "voxveil.auditing.xvector:train",
}
"""Attackers that train a model of their own. Each is shown in a report, and joins the fusion.

One takes the training speech as `Observed`, and returns a `Scorer`, or None if it cannot use that.
"""

_SHOWN = {f"{EMBEDDING} lda": "verifier, LDA", f"{EMBEDDING} plda": "verifier, PLDA"}
_SHOWN |= {f"{RHYTHM} lda": "rhythm"}
_FEWEST_ASIDE = 4


@dataclass(frozen=True)
class Observed:
    """Observations, and whose each one is."""

    observations: Sequence[Observation]
    speakers: Sequence[str]

    @property
    def rows(self) -> Rows:
        """Each observation's speaker as a number, in the order of the sorted names."""
        return np.unique(self.speakers, return_inverse=True)[1]

    @property
    def views(self) -> list[str]:
        """The vectors' names, or if there are none that of the frames."""
        return [name for name in self.observations[0] if name != FRAMES] or [FRAMES]

    def view(self, name: str) -> Floats:
        """Stack one view. That of the frames is their means and spreads."""
        if name == FRAMES:
            sequences = (np.atleast_2d(o[name]).astype(np.float32) for o in self.observations)
            return np.stack([np.append(frames.mean(0), frames.std(0)) for frames in sequences])
        return np.stack([observation[name] for observation in self.observations])

    def only(self, chosen: ArrayLike) -> "Observed":
        """Keep the marked observations."""
        kept = np.flatnonzero(chosen).tolist()
        return Observed([self.observations[i] for i in kept], [self.speakers[i] for i in kept])


Scorer = Callable[[Observed, Observed], Floats]
"""Takes the enrolments and the tests, and returns one table."""


def pretrained(enrolled: Observed, tests: Observed) -> Tables:
    """Score with what needs no training: the verifier if there is one, and else the spectrum."""
    if EMBEDDING not in tests.observations[0]:
        view = next(iter(tests.views))
        scale = tests.view(view).std(0) + 1e-6
        sides = enrolled.view(view) / scale, enrolled.rows, tests.view(view) / scale
        return {f"{view}, centred": cosine(*sides, centre=True)}
    sides = enrolled.view(EMBEDDING), enrolled.rows, tests.view(EMBEDDING)
    return {COSINE: cosine(*sides), CENTRED: cosine(*sides, centre=True)}


class Retrained:
    """Back ends for every view, the `ATTACKERS`, and their fusion, all fitted on `training`.

    The fusion's weights come from a quarter of the training speakers, who are at first set aside.
    """

    def __init__(self, training: Observed, *, network: bool) -> None:
        rows = training.rows
        repeated = np.flatnonzero(np.bincount(rows) > 1)
        aside = np.isin(rows, repeated[::4] if len(repeated) >= 4 * _FEWEST_ASIDE else [])
        rest = training.only(~aside)
        trained = {name: resolve_name(place)(rest) for name, place in ATTACKERS.items() if network}
        self._scorers: dict[str, Scorer] = {name: one for name, one in trained.items() if one}
        self._weights = None
        if aside.any():
            self._fit(rest)
            self._weights = self._weigh(training.only(aside))
        self._fit(training)

    def score(self, enrolled: Observed, tests: Observed) -> Tables:
        """Return the scores of the attackers that a report shows."""
        parts = self._parts(enrolled, tests)
        fused = np.average([_normalize(table) for table in parts.values()], 0, self._weights)
        shown = {title: parts[name] for name, title in _SHOWN.items() if name in parts}
        return (
            shown
            | {name: parts[name] for name in self._scorers}
            | {FUSION: fused.astype(np.float32)}
        )

    def _fit(self, training: Observed) -> None:
        self._backends = {
            name: Backend(training.view(name), training.speakers) for name in training.views
        }

    def _parts(self, enrolled: Observed, tests: Observed) -> Tables:
        parts: Tables = {}
        for name, backend in self._backends.items():
            sides = enrolled.view(name), enrolled.rows, tests.view(name)
            parts |= {f"{name} {kind}": table for kind, table in backend.score(*sides).items()}
        return parts | {name: scorer(enrolled, tests) for name, scorer in self._scorers.items()}

    def _weigh(self, aside: Observed) -> Floats:
        """Enrol each speaker's first half, try the rest, and find the best mix of the scores."""
        rows = aside.rows
        order = np.array([(rows[:index] == row).sum() for index, row in enumerate(rows)])
        first = order < np.bincount(rows)[rows] // 2
        parts = self._parts(aside.only(first), aside.only(~first))
        scores = np.stack([_normalize(table).ravel() for table in parts.values()], 1)
        truth = (np.arange(rows.max() + 1)[:, None] == rows[~first]).ravel()
        gaps = scores[truth].mean(0) - scores[~truth].mean(0)
        spread = (np.cov(scores[truth].T) + np.cov(scores[~truth].T)) / 2
        factor = np.linalg.cholesky(
            spread + (0.3 * spread.diagonal().mean() + 1e-6) * np.eye(len(gaps))
        )
        weights = nnls(factor.T, np.linalg.solve(factor, gaps))[0]
        return np.asarray(weights + 1e-6, np.float32)


def retrained(
    enrolments: dict[str, Observed],
    tests: Observed,
    training: Observed,
    *,
    order: Sequence[str] | None,
    network: bool,
) -> dict[str, Tables]:
    """Attack with each set of enrolments.

    If `training` holds the audited speakers, `order` lists them, to be dealt into folds. A fold's
    speakers are compared only with each other, by an attacker who has heard none of them. Other
    pairs are NaN.
    """
    if order is None:
        attacker = Retrained(training, network=network)
        return {name: attacker.score(enrolled, tests) for name, enrolled in enrolments.items()}
    if len(order) < FEWEST_FOR_FOLDS:
        return {}
    speakers = np.unique(next(iter(enrolments.values())).speakers)
    folds = 3 if len(order) >= 2 * FEWEST_FOR_FOLDS else 2
    results: dict[str, Tables] = {name: {} for name in enrolments}
    for fold in (order[index::folds] for index in range(folds)):
        attacker = Retrained(training.only(~np.isin(training.speakers, fold)), network=network)
        rows, columns = np.isin(speakers, fold), np.isin(tests.speakers, fold)
        for name, enrolled in enrolments.items():
            scored = attacker.score(
                enrolled.only(np.isin(enrolled.speakers, fold)), tests.only(columns)
            )
            for key, part in scored.items():
                empty = np.full((len(rows), len(columns)), np.nan, np.float32)
                results[name].setdefault(key, empty)[np.ix_(rows, columns)] = part
    return results


def _normalize(table: Floats) -> Floats:
    """Put each speaker's and each test's scores on one scale, without using the truth."""
    by_row, by_column = (
        (table - table.mean(axis, keepdims=True)) / (table.std(axis, keepdims=True) + 1e-9)
        for axis in (1, 0)
    )
    return np.asarray((by_row + by_column) / 2)
