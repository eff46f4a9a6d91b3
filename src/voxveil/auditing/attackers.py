"""The attackers. They see features only, whether of speech or of what a sensor sends."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name

import numpy as np
from scipy.optimize import nnls

from voxveil.auditing.backends import Backend
from voxveil.auditing.features import EMBEDDING, RHYTHM, FeatureSet
from voxveil.dsp import Floats
from voxveil.metrics.similarity import cosine

Scores = dict[str, Floats]
"""Each attacker's scores, with a row for each enrolled speaker and a column for each test."""

COSINE, CENTRED, FUSION = "verifier", "verifier, centred", "fusion"
FEWEST_FOR_FOLDS = 12

ATTACKERS = {
    "x-vector": "voxveil.auditing.xvector:train",
}
"""Attackers that train a model of their own. Each is shown in a report, and joins the fusion.

One takes the training speech as a `FeatureSet`, and returns a `Scorer`, or None if it cannot.
"""

_SHOWN = {f"{EMBEDDING} lda": "verifier, LDA", f"{EMBEDDING} plda": "verifier, PLDA"}
_SHOWN |= {f"{RHYTHM} lda": "rhythm"}
_FEWEST_HELD_OUT = 4


Scorer = Callable[[FeatureSet, FeatureSet], Floats]
"""Takes the enrolments and the tests, and returns one table."""


def pretrained(enrolled: FeatureSet, tests: FeatureSet) -> Scores:
    """Score with what needs no training: the verifier if there is one, and else the spectrum."""
    if EMBEDDING in tests.items[0]:
        sides = enrolled.stack(EMBEDDING), enrolled.rows, tests.stack(EMBEDDING)
        name, scores = CENTRED, {COSINE: cosine(*sides)}
    else:
        feature = tests.names[0]
        scale = tests.stack(feature).std(0) + 1e-6
        sides = enrolled.stack(feature) / scale, enrolled.rows, tests.stack(feature) / scale
        name, scores = f"{feature}, centred", {}
    centred = cosine(*sides, centre=True)
    # A tool that picks the voice farthest from the speaker's gives them away by low scores.
    return scores | {name: centred, name.replace("centred", "negated"): -centred}


class Retrained:
    """Back ends for every feature, the `ATTACKERS`, and their fusion, all fitted on `training`.

    The fusion's weights come from a quarter of the training speakers, who are at first set aside.
    """

    def __init__(self, training: FeatureSet, *, network: bool) -> None:
        rows = training.rows
        repeated = np.flatnonzero(np.bincount(rows) > 1)
        held_out = np.isin(rows, repeated[::4] if len(repeated) >= 4 * _FEWEST_HELD_OUT else [])
        rest = training.only(~held_out)
        trained = {name: resolve_name(place)(rest) for name, place in ATTACKERS.items() if network}
        self._scorers: dict[str, Scorer] = {name: one for name, one in trained.items() if one}
        self._weights = None
        if held_out.any():
            self._fit(rest)
            self._weights = self._weigh(training.only(held_out))
        self._fit(training)

    def score(self, enrolled: FeatureSet, tests: FeatureSet) -> Scores:
        """Return the scores of the attackers that a report shows."""
        parts = self._parts(enrolled, tests)
        fused = np.average([normalize(table) for table in parts.values()], 0, self._weights)
        shown = {title: parts[name] for name, title in _SHOWN.items() if name in parts}
        return (
            shown
            | {name: parts[name] for name in self._scorers}
            | {FUSION: fused.astype(np.float32)}
        )

    def _fit(self, training: FeatureSet) -> None:
        self._backends = {
            name: Backend(training.stack(name), training.speakers) for name in training.names
        }

    def _parts(self, enrolled: FeatureSet, tests: FeatureSet) -> Scores:
        parts: Scores = {}
        for name, backend in self._backends.items():
            sides = enrolled.stack(name), enrolled.rows, tests.stack(name)
            parts |= {f"{name} {kind}": table for kind, table in backend.score(*sides).items()}
        return parts | {name: scorer(enrolled, tests) for name, scorer in self._scorers.items()}

    def _weigh(self, held_out: FeatureSet) -> Floats:
        """Enrol each speaker's first half, try the rest, and find the best mix of the scores."""
        rows = held_out.rows
        order = np.array([(rows[:index] == row).sum() for index, row in enumerate(rows)])
        first = order < np.bincount(rows)[rows] // 2
        parts = self._parts(held_out.only(first), held_out.only(~first))
        scores = np.stack([normalize(table).ravel() for table in parts.values()], 1)
        truth = (np.arange(rows.max() + 1)[:, None] == rows[~first]).ravel()
        gaps = scores[truth].mean(0) - scores[~truth].mean(0)
        spread = (np.cov(scores[truth].T) + np.cov(scores[~truth].T)) / 2
        factor = np.linalg.cholesky(
            spread + (0.3 * spread.diagonal().mean() + 1e-6) * np.eye(len(gaps))
        )
        weights = nnls(factor.T, np.linalg.solve(factor, gaps))[0]
        return np.asarray(weights + 1e-6, np.float32)


def cross_validated(enrolled: FeatureSet, tests: FeatureSet, order: Sequence[str]) -> Floats | None:
    """Return the fusion's scores on speakers whom it has not heard, or None if they are too few.

    `order` lists the speakers, to be dealt into folds. A fold's speakers are compared only with
    each other, by an attacker who was trained on the other folds' enrolments. Other pairs are NaN.
    """
    if len(order) < FEWEST_FOR_FOLDS:
        return None
    speakers = np.unique(enrolled.speakers)
    folds = 3 if len(order) >= 2 * FEWEST_FOR_FOLDS else 2
    scores = np.full((len(speakers), len(tests.speakers)), np.nan, np.float32)
    for fold in (order[index::folds] for index in range(folds)):
        inside, columns = np.isin(enrolled.speakers, fold), np.isin(tests.speakers, fold)
        attacker = Retrained(enrolled.only(~inside), network=False)
        found = attacker.score(enrolled.only(inside), tests.only(columns))
        scores[np.ix_(np.isin(speakers, fold), columns)] = found[FUSION]
    return scores


def normalize(table: Floats) -> Floats:
    """Put each speaker's and each test's scores on one scale, without using the truth."""
    by_row, by_column = (
        (table - table.mean(axis, keepdims=True)) / (table.std(axis, keepdims=True) + 1e-9)
        for axis in (1, 0)
    )
    return np.asarray((by_row + by_column) / 2)
