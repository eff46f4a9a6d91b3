"""Group windows into a known number of speakers, and join them into turns."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.span import Span, merge
from voxveil.diarize.windows import STEP, STEPS_IN_HOP, Windows
from voxveil.dsp import Floats
from voxveil.metrics.similarity import unit

_HOP = STEP * STEPS_IN_HOP
_WEIGHTS = (1, 1, 0.7)  # Of the views: embedding, cepstrum and pitch.
_SAMPLE = 2000
_STARTS, _ROUNDS = 12, 15
_SWITCH = 1.5
_PAUSE = 0.8  # Seconds that a turn may hold.


def find_turns(chunks: Iterable[Windows], count: int) -> list[Span]:
    """Return turns that are labelled 1, 2 and so on, in the order in which people first speak."""
    parts = list(chunks)
    times = np.array([time for part in parts for time in part.times])
    if not len(times):
        return []
    views = zip(*(views for part in parts for views in part.views), strict=True)
    centred = [view - view.mean(0) for view in map(np.stack, views)]
    vectors = unit(
        np.hstack(
            [
                w * v / (np.sqrt(np.square(v).sum(1).mean()) + 1e-9)
                for w, v in zip(_WEIGHTS, centred, strict=False)
            ]
        )
    )
    centres = _cluster(vectors[:: len(vectors) // _SAMPLE + 1], count)
    for _ in range(3):
        owners = _smooth(vectors @ centres.T, np.diff(times))
        centres = _centres(vectors, owners, centres)
    names: dict[int, str] = {}
    turns = []
    for owner, run in groupby(
        zip(owners.tolist(), times.tolist(), strict=True), lambda pair: pair[0]
    ):
        label = names.setdefault(owner, str(len(names) + 1))
        hops = (Span(max(time - _HOP / 2, 0), time + _HOP / 2) for _, time in run)
        turns += [Span(span.start, span.end, label) for span in merge(hops, _PAUSE)]
    return turns


def _cluster(vectors: Floats, count: int) -> Floats:
    """Spherical k-means, from several spread-out starts."""
    rng, tried = np.random.default_rng(0), []
    for _ in range(_STARTS):
        centres = vectors[rng.integers(len(vectors), size=1)]
        while len(centres) < count:
            far = np.square(1 - (vectors @ centres.T).max(1).astype(float)) + 1e-12
            centres = np.vstack([centres, rng.choice(vectors, p=far / far.sum())])
        for _ in range(_ROUNDS):
            centres = _centres(vectors, (vectors @ centres.T).argmax(1), centres)
        tried.append(centres)
    return max(tried, key=lambda centres: float((vectors @ centres.T).max(1).sum()))


def _centres(vectors: Floats, owners: NDArray[np.int64], old: Floats) -> Floats:
    sums = 1e-6 * old
    np.add.at(sums, owners, vectors)
    return unit(sums)


def _smooth(scores: Floats, gaps: Floats) -> NDArray[np.int64]:
    """Find the best sequence of speakers. A change has a price, which is lower after a pause."""
    best, came = scores[0], []
    for row, gap in zip(scores[1:], gaps, strict=True):
        switched = best.max() - _SWITCH * min(_HOP / gap, 1)
        came.append(np.where(best >= switched, np.arange(len(row)), best.argmax()))
        best = np.maximum(best, switched) + row
    path = [int(best.argmax())]
    for origins in reversed(came):
        path.append(int(origins[path[-1]]))
    return np.array(path[::-1])
