"""From scores to error rates, and how low the lowest of them would be by chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from voxveil.auditing.results import Null
from voxveil.auditing.trials import ONE_UTTERANCE, Length, Trials
from voxveil.dsp import Floats
from voxveil.metrics.detection import eer
from voxveil.metrics.intervals import bootstrap

_PERMUTATIONS, _DRAWS = 499, 500
_FEWEST_TRIALS = 4


@dataclass(frozen=True)
class ScoreTable:
    """Scores with a row for each enrolled speaker and a column for each test.

    `listed` marks the trials. `owners` numbers each test's speaker: by row, or higher if they have
    none. NaN marks a pair that was not scored. `length` names how much speech a test is,
    and `seconds` is its mean.
    """

    scores: Floats
    listed: NDArray[np.bool_]
    owners: NDArray[np.int64]
    length: str = ONE_UTTERANCE
    seconds: float = 0

    @classmethod
    def of(cls, scores: Floats, trials: Trials, length: Length) -> Self:
        """Give scores their truth."""
        rows = trials.rows(trials.tests)
        strangers = np.unique([u.speaker for u in trials.tests], return_inverse=True)[1]
        owners = np.where(rows < 0, len(scores) + strangers, rows)[[g[0] for g in length.groups]]
        listed = np.stack([trials.tried[:, group].any(1) for group in length.groups], 1)
        return cls(scores, listed, owners, length.name, length.seconds)

    @property
    def pooled(self) -> bool:
        """Whether a test is several utterances."""
        return self.length != ONE_UTTERANCE

    @cached_property
    def pairs(self) -> tuple[NDArray[np.int64], ...]:
        """The row and the column of each trial that was scored."""
        return np.nonzero(self.listed & ~np.isnan(self.scores))

    @cached_property
    def labels(self) -> NDArray[np.bool_]:
        """Which of them are target trials."""
        return np.asarray(self.pairs[0] == self.owners[self.pairs[1]])

    @property
    def columns_by_owner(self) -> list[NDArray[np.int64]]:
        """Each tested speaker's columns."""
        return [np.flatnonzero(self.owners == owner) for owner in np.unique(self.owners)]

    @property
    def values(self) -> Floats:
        """Their scores."""
        return self.scores[self.pairs]

    @cached_property
    def balance(self) -> NDArray[np.float64]:
        """Weights that give each enrolled speaker the same share of both kinds of trial."""
        rows, labels = self.pairs[0], self.labels
        targets, others = (np.bincount(rows, kind)[rows] for kind in (labels, ~labels))
        return np.where(labels, others > 0, targets / others.clip(min=1))

    @property
    def usable(self) -> bool:
        """Whether there are enough trials of both kinds."""
        kinds = self.labels[self.balance > 0]
        return bool(min(kinds.sum(), (~kinds).sum()) >= _FEWEST_TRIALS)

    def eer(self) -> float:
        """Return the equal error rate."""
        return eer(self.values, self.labels)

    def interval(self) -> tuple[float, float]:
        """Return its 95% interval over speakers."""
        values, labels, (rows, columns) = self.values, self.labels, self.pairs
        return bootstrap(
            lambda weights: eer(values, labels, weights=weights),
            rows,
            self.owners[columns],
            draws=_DRAWS,
        )

    def averaged(self, count: int) -> "ScoreTable | None":
        """Average each speaker's scores in groups, if half of the speakers have that many."""
        own = self.columns_by_owner
        enough = [tests for tests in own if len(tests) >= count]
        if 2 * len(enough) < len(own):
            return None
        groups = np.concatenate([t[: len(t) // count * count].reshape(-1, count) for t in enough])
        listed, owners = np.asarray(self.listed[:, groups].any(2)), self.owners[groups[:, 0]]
        scores = self.scores[:, groups].mean(2)
        return ScoreTable(scores, listed, owners, f"{count} utterances", count * self.seconds)


def nulls(tables: Sequence[ScoreTable]) -> tuple[Null, dict[str, Null]]:
    """Compare the lowest error rate among the tables with those of permuted speakers.

    Return that for all of them, and for those of each length. The first table is of the shortest.

    A speaker only changes places with one who is tried against the same tests, directly or through
    others, so that sexes and folds stay apart. Trials are balanced: a speaker with more speech
    scores higher against anyone and also has more target trials, which would pass for a leak.
    """
    count, components = len(tables[0].scores), []
    for table in (table for table in tables if table.length == tables[0].length):
        shape = table.scores.shape
        links = sparse.csr_array((np.ones(len(table.labels)), table.pairs), shape=shape)
        components.append(sparse.csgraph.connected_components(links @ links.T)[1])
    strata = np.unique(components, axis=1, return_inverse=True)[1].ravel()
    rng, ranks = np.random.default_rng(0), strata.argsort(kind="stable").argsort()
    orders = [np.lexsort((rng.permutation(count), strata))[ranks] for _ in range(_PERMUTATIONS)]
    orders.insert(0, np.arange(count))
    rates = np.array([[_permuted_eer(table, rows) for table in tables] for rows in orders])

    def among(chosen: list[int]) -> Null:
        found, *chance = rates[:, chosen].min(1)
        median, low = np.quantile(chance, [0.5, 0.01]).tolist()
        as_good = np.sum(np.array(chance) <= found + 1e-12)
        return Null(median, low, float(1 + as_good) / (1 + _PERMUTATIONS))

    lengths: dict[str, list[int]] = {}
    for index, table in enumerate(tables):
        lengths.setdefault(table.length, []).append(index)
    return among(list(range(len(tables)))), {name: among(own) for name, own in lengths.items()}


def _permuted_eer(table: ScoreTable, rows: NDArray[np.int64]) -> float:
    scores = table.scores[rows[table.pairs[0]], table.pairs[1]]
    return eer(scores, table.labels, weights=table.balance)
