"""What an attacker measures in a sequence of features, whatever they mean."""

import numpy as np
from numpy.typing import NDArray

from voxveil.auditing.observe import FRAMES, PERCENTILES, Observation
from voxveil.dsp import Floats

_COARSE = 32


def observe_sequence(frames: Floats, counts: NDArray[np.int64] | None = None) -> Observation:
    """Return the views of (frames, dimensions). `counts` says how often each code was used."""
    frames = np.pad(frames, ((0, max(2 - len(frames), 0)), (0, 0))).astype(np.float32)
    changes = np.diff(frames, axis=0)
    steps = np.sqrt(np.square(changes).mean(1))
    edges = np.linspace(0, frames.shape[1], min(frames.shape[1], _COARSE), False).astype(int)
    coarse = np.add.reduceat(frames - frames.mean(0), edges, axis=1)
    coarse /= coarse.std(0) + 1e-3
    together, after = coarse.T @ coarse / len(frames), coarse[1:].T @ coarse[:-1] / len(frames)
    views = {
        "statistics": np.append(frames.mean(0), frames.std(0)),
        "percentiles": np.percentile(frames, PERCENTILES, axis=0).ravel(),
        "changes": np.hstack(
            [changes.std(0), np.percentile(steps, PERCENTILES), (steps == 0).mean()]
        ),
        "correlations": together[np.triu_indices_from(together, 1)],
        "successions": after.ravel(),
    }
    if counts is not None:
        views["codes"] = np.sqrt(counts / len(frames))
    vectors = {name: view.astype(np.float32) for name, view in views.items()}
    return vectors | {FRAMES: frames.astype(np.float16)}
