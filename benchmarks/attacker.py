"""The audit's retrained attacker beside a simple one, on the same draws and training speech.

The simple one whitens CAM++'s embedding, its last pooled statistics and filterbank statistics by
the shrunk covariance within speakers, keeps 100 directions of each, and scores them by one cosine.

    python -m benchmarks.attacker ../shared/data/kaldi/eval --train CORPUS [--train CORPUS]
"""

import argparse
import os
from pathlib import Path

import numpy as np
from scipy import linalg
from sklearn.covariance import ledoit_wolf

from benchmarks import campplus
from voxveil.auditing import run
from voxveil.auditing.dataset import load_dataset
from voxveil.auditing.report.text import percent
from voxveil.auditing.runner import Runner
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.systems import MethodSystem
from voxveil.engine.voices import Strategy
from voxveil.metrics.similarity import cosine, means
from voxveil.pretrained.verifier import Verifier


def simple(training, enrolled, tests) -> np.ndarray:
    sides = [[], []]
    for view in ("embedding", "layer 5", "spectrum"):
        vectors, rows = training.stack(view).astype(float), training.rows
        scale = vectors.std(0) + 1e-6
        centres = means(vectors / scale, rows)
        within = ledoit_wolf(vectors / scale - centres[rows])[0]
        directions = linalg.eigh(np.cov(centres.T), within)[1][:, -100:]
        projected = [side.stack(view) / scale @ directions for side in (enrolled, tests)]
        centre = np.vstack(projected).mean(0)
        for parts, side in zip(sides, projected, strict=True):
            parts.append((side - centre) / np.linalg.norm(side - centre, axis=1, keepdims=True))
    return cosine(np.hstack(sides[0]), enrolled.rows, np.hstack(sides[1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--train", type=Path, action="append", required=True)
    arguments = parser.parse_args()
    dataset = load_dataset(arguments.corpus, arguments.train, run.TRAINING_MINUTES)
    runner = Runner(dataset, Verifier(campplus.exported()), False, os.cpu_count(), lambda *_: None)
    releases = {"Original": dataset.unprotected()}
    for name in ("mcadams", "neural"):
        releases[name] = MethodSystem(name, Strategy.RAND).release(dataset)
    print("| EER, retrained | Simple attacker | The audit's fusion |\n|---|---|---|")
    for name, release in releases.items():
        parts = map(runner.features, (release.training, release.own, release.tests))
        tables = (
            ScoreTable.of(simple(*parts), dataset.trials),
            runner.attack(release)["fusion", "retrained"],
        )
        print(f"| {name} | {' | '.join(percent(t.eer(), t.interval()) for t in tables)} |")


if __name__ == "__main__":
    main()
