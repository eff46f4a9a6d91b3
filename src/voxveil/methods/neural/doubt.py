"""Find the speech that would come out as fluent nonsense."""

import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.span import Span
from voxveil.dsp import Floats
from voxveil.dsp.signal import runs
from voxveil.methods.mapper import CAUSES, FRAME, POOLED
from voxveil.pretrained.whisper import RATE

if TYPE_CHECKING:
    from voxveil.pretrained.recognizer import Whisper

LANGUAGES = ("en", "de", "es", "fr")
"""Those in which the method has been measured."""

_STEP = POOLED * FRAME / RATE  # Seconds.
_WINDOW, _LEAST = 31, 15  # Steps that are judged together, and those of them that must be speech.
_RUINED = 1.0
_FOREIGN, _SPOKEN, _UNLIKELY = 0.0, 25, 0.02
_SAID = {
    "noise": "noise drowns the speech",
    "echo": "echo blurs the speech",
    "overlap": "several people talk at once",
}
_opening = threading.Lock()


def doubts(signs: Floats, speech: NDArray[np.bool_], mel: Floats) -> Iterator[Span]:
    """Yield spans, labelled with their cause. `speech` marks frames; see `mapper` for `signs`."""
    shares = np.add.reduceat(speech, np.arange(len(signs)) * POOLED) / POOLED
    damage, foreign, causes = signs[:, 0], signs[:, 1], signs[:, 2:]
    amount = _around(shares)
    ruined = (amount >= _LEAST) & (_around(shares * damage) > _RUINED * amount)
    for first, end in runs((_around(ruined) > 0) & (_around(shares, 5) > 0)):
        if ruined[first:end].any():
            cause = CAUSES[int((shares[first:end] @ causes[first:end]).argmax())]
            yield Span(first * _STEP, end * _STEP, _SAID[cause])
    if not ruined.any() and shares.sum() >= _SPOKEN and shares @ foreign > _FOREIGN * shares.sum():
        with _opening:
            listener = _listener()
        chances = listener.languages(mel)
        if sum(chances[language] for language in LANGUAGES) < _UNLIKELY:
            first, last = np.flatnonzero(shares)[[0, -1]].tolist()
            likeliest = max(chances, key=chances.__getitem__)
            cause = f"the language (perhaps {likeliest!r}) is none of {', '.join(LANGUAGES)}"
            yield Span(first * _STEP, (last + 1) * _STEP, cause)


def _around(values: NDArray[np.generic], size: int = _WINDOW) -> Floats:
    return np.convolve(np.pad(values, size // 2), np.ones(size, np.float32), "valid")


@cache
def _listener() -> "Whisper":
    """Loaded only once some speech does not sound English."""
    from voxveil.pretrained.recognizer import Whisper

    return Whisper(2)
