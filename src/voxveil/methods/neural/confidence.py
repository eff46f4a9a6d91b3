"""Find the speech that would come out as fluent nonsense."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.methods.neural.mapper import CAUSES, POOLED
from voxveil.pretrained.whisper import FRAME, RATE
from voxveil.timeline import Segment

LANGUAGES = ("en", "de", "es", "fr")
"""Those in which the method has been measured."""

_STEP_SECONDS = POOLED * FRAME / RATE
# Speech is ruined where its damage passes the first, by a sum of the second. Pauses count against.
_DAMAGE_THRESHOLD, _EXCESS_THRESHOLD, _PAUSE_PENALTY = 0.3, 1.5, 0.005
# Whisper is asked for the language if the mean logit of another one passes the first, over so many
# steps of speech. It is refused if the known ones together are less likely than the last.
_FOREIGN_THRESHOLD, _MIN_STEPS, _LANGUAGE_THRESHOLD = 0.0, 25, 0.05
_MESSAGES = {
    "noise": "noise drowns the speech",
    "echo": "echo blurs the speech",
    "overlap": "several people talk at once",
}


def unclear_segments(quality: Floats, speech: NDArray[np.bool_], mel: Floats) -> Iterator[Segment]:
    """Yield segments whose kind is the cause. `speech` marks frames; `mapper` gives `quality`."""
    shares = np.add.reduceat(speech, np.arange(len(quality)) * POOLED) / POOLED
    damage, foreign, causes = quality[:, 0], quality[:, 1], quality[:, 2:]
    for first, end in _excesses(shares * (damage - _DAMAGE_THRESHOLD) - _PAUSE_PENALTY, 0):
        cause = CAUSES[int((shares[first:end] @ causes[first:end]).argmax())]
        yield Segment(first * _STEP_SECONDS, end * _STEP_SECONDS, _MESSAGES[cause])
        shares[first:end] = 0
    if shares.sum() >= _MIN_STEPS and shares @ foreign > _FOREIGN_THRESHOLD * shares.sum():
        from voxveil.pretrained import recognizer  # Slow to load, and English never needs it.

        probabilities = recognizer.shared().languages(mel)
        if sum(probabilities[language] for language in LANGUAGES) < _LANGUAGE_THRESHOLD:
            first, last = np.flatnonzero(shares)[[0, -1]].tolist()
            likeliest = max(probabilities, key=probabilities.__getitem__)
            cause = f"the language (perhaps {likeliest!r}) is none of {', '.join(LANGUAGES)}"
            yield Segment(first * _STEP_SECONDS, (last + 1) * _STEP_SECONDS, cause)


def is_ruined(quality: Floats) -> bool:
    """Tell whether speech of this quality is ruined on the whole, however short it is."""
    return bool(quality[:, 0].mean() > _DAMAGE_THRESHOLD)


def _excesses(values: NDArray[np.float64], start: int) -> Iterator[tuple[int, int]]:
    """Yield the stretch with the largest sum if that is enough, and likewise on either side."""
    sums = np.append(0, values.cumsum())
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    first = int(sums[: end + 1].argmin())
    if sums[end] - sums[first] > _EXCESS_THRESHOLD:
        yield from _excesses(values[:first], start)
        yield start + first, start + end
        yield from _excesses(values[end:], start + end)
