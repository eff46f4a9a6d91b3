"""Find the speech that would come out as fluent nonsense."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.methods.mapper import CAUSES, FRAME, POOLED
from voxveil.pretrained.whisper import RATE
from voxveil.timeline import Segment

LANGUAGES = ("en", "de", "es", "fr")
"""Those in which the method has been measured."""

_STEP = POOLED * FRAME / RATE  # Seconds.
# Speech is ruined where its damage passes the first, by a sum of the second. Pauses count against.
_RUINED, _EVIDENCE, _PAUSE = 0.3, 1.5, 0.005
_FOREIGN, _SPOKEN, _UNLIKELY = 0.0, 25, 0.05
_SAID = {
    "noise": "noise drowns the speech",
    "echo": "echo blurs the speech",
    "overlap": "several people talk at once",
}


def doubts(signs: Floats, speech: NDArray[np.bool_], mel: Floats) -> Iterator[Segment]:
    """Yield spans, labelled with their cause. `speech` marks frames; see `mapper` for `signs`."""
    shares = np.add.reduceat(speech, np.arange(len(signs)) * POOLED) / POOLED
    damage, foreign, causes = signs[:, 0], signs[:, 1], signs[:, 2:]
    for first, end in _excesses(shares * (damage - _RUINED) - _PAUSE, 0):
        cause = CAUSES[int((shares[first:end] @ causes[first:end]).argmax())]
        yield Segment(first * _STEP, end * _STEP, _SAID[cause])
        shares[first:end] = 0
    if shares.sum() >= _SPOKEN and shares @ foreign > _FOREIGN * shares.sum():
        from voxveil.pretrained import recognizer  # Slow to load, and English never needs it.

        chances = recognizer.shared().languages(mel)
        if sum(chances[language] for language in LANGUAGES) < _UNLIKELY:
            first, last = np.flatnonzero(shares)[[0, -1]].tolist()
            likeliest = max(chances, key=chances.__getitem__)
            cause = f"the language (perhaps {likeliest!r}) is none of {', '.join(LANGUAGES)}"
            yield Segment(first * _STEP, (last + 1) * _STEP, cause)


def is_ruined(signs: Floats) -> bool:
    """Tell whether speech with these signs is ruined on the whole, however short it is."""
    return bool(signs[:, 0].mean() > _RUINED)


def _excesses(values: NDArray[np.float64], start: int) -> Iterator[tuple[int, int]]:
    """Yield the stretch with the largest sum if that is enough, and likewise on either side."""
    sums = np.append(0, values.cumsum())
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    first = int(sums[: end + 1].argmin())
    if sums[end] - sums[first] > _EVIDENCE:
        yield from _excesses(values[:first], start)
        yield start + first, start + end
        yield from _excesses(values[end:], start + end)
