"""pyannote's segmentation 3.0 (Plaquet and Bredin 2023): who speaks in each frame of 17 ms.

Audio is mono at `RATE`, of any length and level. Frame `i` covers the samples from `i * HOP` to
`(i + 1) * HOP`. The model hears 10 s at a time, and tells up to three people apart within them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, rms
from voxveil.pretrained.hub import Pin, fetch
from voxveil.pretrained.runtime import Flexible

WEIGHTS = Pin(
    "onnx-community/pyannote-segmentation-3.0",
    "733a93b6473d019a773298e08cefa686894b1854",
    "onnx/model.onnx",
    5_986_908,
    "057ee564753071c0b09b5b611648b50ac188d50846bff5f01e9f7bbf1591ea25",
)
RATE, HOP = 16_000, 270
WINDOW_FRAMES = 589

_RECEPTIVE_FIELD = 991  # Samples that one frame depends on, before the recurrent layers.
# Who speaks in each of the model's classes: nobody, one of three people, or a pair.
_CLASSES = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)


@dataclass(frozen=True)
class Window:
    """What the model hears from frame `first` on. `classes` are probabilities, a row a frame."""

    first: int
    classes: Floats

    @property
    def frames(self) -> slice:
        """The frames of the recording that it covers."""
        return slice(self.first, self.first + len(self.classes))

    @property
    def activity(self) -> Floats:
        """The probability that each person speaks, as (frames, 3). Their order is this window's."""
        return self.classes @ _CLASSES

    @property
    def speech(self) -> Floats:
        """The probability that anybody speaks in each frame."""
        return 1 - self.classes[:, 0]


def windows(audio: Floats, *, step: int = WINDOW_FRAMES // 4) -> Iterator[Window]:
    """Yield windows that cover the audio, start at most `step` frames apart, and end with it."""
    count = -(-len(audio) // HOP)
    last = max(count - WINDOW_FRAMES, 0)
    margin = (_RECEPTIVE_FIELD - HOP) // 2
    for first in np.linspace(0, last, -(-last // step) + 1).round().astype(int).tolist():
        start, size = first * HOP - margin, min(count, WINDOW_FRAMES)
        heard = np.pad(
            audio[max(start, 0) :][: WINDOW_FRAMES * HOP + 2 * margin + 1], (max(-start, 0), 0)
        )
        heard = fit(heard, (WINDOW_FRAMES - 1) * HOP + _RECEPTIVE_FIELD)
        if level := rms(heard):
            (logs,) = _model().run(input_values=heard[None, None] / np.float32(level))
            yield Window(first, np.exp(logs[0, :size]))
        else:
            yield Window(first, np.eye(len(_CLASSES), dtype=np.float32)[np.zeros(size, int)])


def speech_probability(heard: Iterable[Window]) -> Floats:
    """Join a recording's windows into a probability for each frame. Their middles count most."""
    heard = list(heard)
    sums, weights = np.zeros((2, heard[-1].frames.stop), np.float32)
    for window in heard:
        taper = np.hamming(len(window.classes))
        sums[window.frames] += taper * window.speech
        weights[window.frames] += taper
    return np.asarray(sums / weights)


@once
def _model() -> Flexible:
    return Flexible(fetch(WEIGHTS))
