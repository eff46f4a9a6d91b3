"""Training, validation and test rows that share no session."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from voxveil.activity.training.store import Indices, Store
from voxveil.corpus.activities import Activities
from voxveil.errors import InputError

FOLDS = 4

_VALIDATION_PARTS = 6  # One part in so many.
_MIN_WINDOWS = 4


@dataclass(frozen=True)
class Split:
    """Rows of a store. Checkpoints are chosen on `validation`."""

    training: Indices
    validation: Indices
    test: Indices


def find_sessions(corpus: Activities, store: Store) -> Indices:
    """Number each row's session. An activity with too few is cut into stretches of time instead."""
    sessions = np.unique([e.session for e in corpus.examples], return_inverse=True)[1]
    sessions = sessions[store.examples]
    for label, name in enumerate(store.names):
        own = store.labels == label
        windows, order = np.unique(store.windows[own], return_inverse=True)
        if len(windows) < _MIN_WINDOWS:
            raise InputError(
                f"{corpus.root}: has too little of {name}; each activity needs "
                f"{_MIN_WINDOWS} clips, or {_MIN_WINDOWS * store.seconds} s"
            )
        if len(np.unique(sessions[own])) < FOLDS:
            sessions[own] = sessions.max() + 1 + order * 2 * FOLDS // len(windows)
    return np.unique(sessions, return_inverse=True)[1]


def shared_sessions(corpus: Activities, store: Store) -> list[str]:
    """Warn of the activities that `find_sessions` cuts by time."""
    seen = Counter(label for label, _ in {(e.label, e.session) for e in corpus.examples})
    return [
        f"{name} has under {FOLDS} sessions, so it is tested on sessions that it was trained on, "
        "which flatters its F1"
        for name in store.names
        if seen[name] < FOLDS
    ]


def whole(store: Store, sessions: Indices) -> Split:
    """Use every row for training or validation."""
    rows = np.arange(len(sessions))
    return _with_validation(store, sessions, rows, rows[:0], 0)


def fold_count(corpus: Activities) -> int:
    """Count the folds: the corpus's own, or ours."""
    return len(corpus.folds) or FOLDS


def fold(corpus: Activities, store: Store, sessions: Indices, number: int, seed: int) -> Split:
    """Return a fold, counted from 0. The seed only chooses the validation data."""
    if corpus.folds:
        rest, test = (np.flatnonzero(np.isin(store.examples, s)) for s in corpus.folds[number])
    else:
        parts = _deal(store.labels, sessions, FOLDS, 0)
        rest, test = np.flatnonzero(parts != number), np.flatnonzero(parts == number)
    split = _with_validation(store, sessions, rest, test, seed)
    if not len(split.validation) or len(np.unique(store.labels[split.training])) < len(store.names):
        raise InputError(f"{corpus.root}: fold {number + 1} has too few sessions to train on")
    return split


def _with_validation(
    store: Store, sessions: Indices, rest: Indices, test: Indices, seed: int
) -> Split:
    parts = _deal(store.labels[rest], sessions[rest], _VALIDATION_PARTS, seed)
    aside = parts == 1  # Not the first, which gets an activity's only session.
    return Split(rest[~aside], rest[aside], test)


def _deal(labels: Indices, sessions: Indices, parts: int, seed: int) -> Indices:
    """Give each session, in random order, to the part that has least of its activities."""
    sessions = np.unique(sessions, return_inverse=True)[1]
    sizes = np.zeros((sessions.max() + 1, labels.max() + 1))
    np.add.at(sizes, (sessions, labels), 1)
    sizes /= sizes.sum(0).clip(min=1)
    held, dealt = np.zeros((parts, sizes.shape[1])), np.zeros(len(sizes), np.int64)
    for session in np.random.default_rng(seed).permutation(len(sizes)):
        dealt[session] = (held @ sizes[session]).argmin()
        held[dealt[session]] += sizes[session]
    return dealt[sessions]
