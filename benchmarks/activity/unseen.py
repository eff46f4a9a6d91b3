"""Can a hub learn an activity that the sensor was never trained on?

python -m benchmarks.activity.unseen ../shared/data/household

Each activity but the spoken one is left out in turn. The hub then learns all of them from what the
sensor sends for the training recordings, and is tested on the fold's others.
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from voxveil.activity.training import splits
from voxveil.activity.training.fitting import fit
from voxveil.activity.training.presets import PRESETS
from voxveil.activity.training.store import Store
from voxveil.corpus.activities import read_activities
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import f1, tallies

SPOKEN = "social_activity"


def trial(store: Store, sessions: np.ndarray, split: splits.Split, label: int) -> np.ndarray:
    """Return the unseen activity's tallies, as (sessions, vectors or labels, 2)."""
    names, labels = store.names[:label] + store.names[label + 1 :], store.labels
    blind = replace(store, names=names, labels=labels - (labels > label))
    known = (rows[labels[rows] != label] for rows in (split.training, split.validation))
    model, _ = fit(blind, splits.Split(*known, split.test), PRESETS["default"], seed=label)
    taught, tested = np.append(split.training, split.validation).repeat(4), split.test
    vectors = [model.encode(store.read(rows)) for rows in (taught, tested)]
    marks = [np.eye(len(model.labels))[model.probabilities(v).argmax(1)] for v in vectors]
    counts = np.zeros((sessions.max() + 1, 2, 2))
    for way, (first, second) in enumerate([vectors, marks]):
        even = np.full(len(store.names), 1 / len(store.names))
        hub = LinearDiscriminantAnalysis("lsqr", 0.05, even).fit(first, labels[taught])
        for row, guess in zip(tested, hub.predict(second), strict=True):
            counts[sessions[row], way] += tallies(labels[row], guess, len(store.names))[label]
    return counts


def main(path: Path) -> None:
    corpus = read_activities(path)
    with tempfile.TemporaryDirectory() as folder:
        store = Store.build(corpus, Path(folder), lambda *_: None)
        sessions = splits.find_sessions(corpus, store)
        labels = [number for number, name in enumerate(store.names) if name != SPOKEN]
        folds = [
            splits.fold(corpus, store, sessions, n, 0) for n in range(splits.fold_count(corpus))
        ]
        tasks = (delayed(trial)(store, sessions, f, k) for k, f in product(labels, folds))
        found = np.array(Parallel(-1)(tasks))
    counts = found.reshape(len(labels), len(folds), *found.shape[1:]).sum(1)

    def score(mix: list[int], weights: np.ndarray) -> float:
        return 100 * np.nanmean(f1(np.tensordot(weights, counts, (0, 1))), 0) @ mix

    everyone = np.arange(counts.shape[1])
    for name, mix in {"vectors": [1, 0], "labels": [0, 1], "difference": [1, -1]}.items():
        low, high = bootstrap(partial(score, mix), everyone)
        print(f"{name}: {score(mix, everyone * 0 + 1):.1f} ({low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
