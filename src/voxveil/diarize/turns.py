"""Group windows into a known number of speakers, and join them into turns."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

from voxveil.diarize.windows import STEP, STEPS_IN_HOP, Windows
from voxveil.dsp import Floats
from voxveil.timeline import Segment, merge

_HOP = STEP * STEPS_IN_HOP
_WEIGHTS = (1, 1, 0.3)  # Of the views: embedding, cepstrum and pitch.
_LAG_WINDOWS = 6  # Windows this far apart share no sound, and mostly their speaker.
_MAX_CLUSTERED, _ROUNDS = 2000, 4
# In units of the usual distance between two windows of one speaker.
_SAME_SPEAKER_THRESHOLD, _SWITCH_PENALTY = 0.65, 1
_MAX_PAUSE_SECONDS = 0.8  # Within a turn.


def find_turns(chunks: Iterable[Windows], count: int) -> list[Segment]:
    """Return turns that are labelled 1, 2 and so on, in the order in which people first speak.

    There may be fewer than `count`: for one who hardly speaks, no other voice is split in two.
    """
    parts = list(chunks)
    times = np.array([time for part in parts for time in part.times])
    if not len(times):
        return []
    views = zip(*(views for part in parts for views in part.views), strict=True)
    scaled = [_scale(np.stack(view)) for view in views]
    weights = np.array(_WEIGHTS[: len(scaled)]) / np.linalg.norm(_WEIGHTS[: len(scaled)])
    vectors = np.hstack([weight * view for weight, view in zip(weights, scaled, strict=True)])
    known = vectors[:: len(vectors) // _MAX_CLUSTERED + 1]
    speakers = fcluster(ward(known), count, "maxclust") if len(known) > 1 else np.zeros(1, int)
    for _ in range(_ROUNDS):
        distances = cdist(vectors, _centres(known, speakers), "sqeuclidean")
        known, speakers = vectors, _smooth(-distances, np.diff(times))
    names: dict[int, str] = {}
    turns = []
    for speaker, run in groupby(
        zip(speakers.tolist(), times.tolist(), strict=True), lambda pair: pair[0]
    ):
        label = names.setdefault(speaker, str(len(names) + 1))
        hops = (Segment(max(time - _HOP / 2, 0), time + _HOP / 2) for _, time in run)
        turns += [
            Segment(span.start, span.end, speaker=label) for span in merge(hops, _MAX_PAUSE_SECONDS)
        ]
    return turns


def _scale(view: Floats) -> Floats:
    changes = np.square(view[_LAG_WINDOWS:] - view[:-_LAG_WINDOWS]).sum(1)
    return np.asarray(view / np.sqrt(np.median(changes) + 1e-9) if len(changes) else 0 * view)


def _centres(vectors: Floats, speakers: NDArray[np.int64]) -> Floats:
    """Return each group's mean, after joining groups that are one speaker."""
    groups = np.unique(speakers)
    centres = np.stack([vectors[speakers == group].mean(0) for group in groups])
    distances = cdist(centres, centres) + _SAME_SPEAKER_THRESHOLD * np.eye(len(groups))
    if distances.min() >= _SAME_SPEAKER_THRESHOLD:
        return centres
    one, other = groups[list(np.unravel_index(distances.argmin(), distances.shape))]
    return _centres(vectors, np.where(speakers == one, other, speakers))


def _smooth(scores: Floats, gaps: Floats) -> NDArray[np.int64]:
    """Find the best sequence of speakers. A change has a price, which is lower after a pause."""
    best, came = scores[0], []
    for row, gap in zip(scores[1:], gaps, strict=True):
        switched = best.max() - _SWITCH_PENALTY * min(_HOP / gap, 1)
        came.append(np.where(best >= switched, np.arange(len(row)), best.argmax()))
        best = np.maximum(best, switched) + row
    path = [int(best.argmax())]
    for origins in reversed(came):
        path.append(int(origins[path[-1]]))
    return np.array(path[::-1])
