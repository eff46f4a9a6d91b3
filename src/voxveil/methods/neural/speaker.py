"""A base voice, which says the mapper's codes."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.dsp.signal import frames, hann, overlap_add, smooth, spectra, waves
from voxveil.pretrained import piper
from voxveil.pretrained.runtime import Flexible

if TYPE_CHECKING:
    from onnx import ModelProto

_TEMPERATURE = 0.15
_CONTRAST = 1.08
_GAUSSIAN = np.exp(-0.5 * np.square(np.arange(-6, 7) / 2))
_BLUR_KERNEL = (_GAUSSIAN / _GAUSSIAN.sum()).astype(np.float32)

_FFT_SIZE = 2 * piper.HOP
_WINDOW = np.sqrt(hann(_FFT_SIZE))
HERTZ = np.fft.rfftfreq(_FFT_SIZE, 1 / piper.RATE)
_HISS_FACTOR = 3  # Sound this many times as strong as the hiss is halved.
_SILENT_FRAMES = 40  # Frames of silence that the hiss is measured on.


class Speaker:
    """`space` has rows for the prior's scale, its centre, and each code's direction."""

    def __init__(self, graph: Flexible, space: Floats, silence: Floats, example: Floats) -> None:
        self._graph, self._space, self.spread = graph, space, example.std(0)
        quiet = self._cells(np.tile(silence, (_SILENT_FRAMES, 1)), _noise(_SILENT_FRAMES))
        self._hiss = _HISS_FACTOR * np.square(
            np.abs(quiet[_SILENT_FRAMES // 4 : -_SILENT_FRAMES // 4])
        ).mean(0)

    def say(
        self, codes: Floats, rng: Generator, gains: Floats | float = 1, texture: Floats | float = 0
    ) -> Floats:
        """Give `piper.HOP` samples a row, without the hiss of 8 bits.

        `gains` apply at `HERTZ`, and `texture` is added to the prior's noise.
        """
        cells = self._cells(codes, _noise(len(codes), rng) + texture)
        power = np.square(np.abs(cells))
        cells *= gains * power / (power + self._hiss)
        return overlap_add(waves(cells) * _WINDOW, piper.HOP)[piper.HOP : -piper.HOP]

    def _cells(self, codes: Floats, noise: Floats) -> Floats:
        (speech,) = self._graph.run(prior=_prior(self._space, codes, noise)[None])
        return np.asarray(spectra(frames(speech, _FFT_SIZE, piper.HOP) * _WINDOW))


def build(base: str, space: Floats, example: Floats) -> "ModelProto":
    """Return the voice's graph, for codes like the example."""
    return piper.build(base, _prior(space, sharpen(example), _noise(len(example))))


def sharpen(codes: Floats, extra: float = 0) -> Floats:
    """Restore the quick changes, such as stops, which the mapper blurs where it is unsure."""
    blurred = np.stack([smooth(code, _BLUR_KERNEL) for code in codes.T], 1)
    return np.asarray(_CONTRAST * codes + (1 + extra) * (codes - blurred))


def pace(codes: Floats, slowness: float = 1) -> Floats:
    """Turn a row for each 10 ms into a row for each of the voice's frames."""
    step, rows = 100 * piper.HOP / (piper.RATE * slowness), np.arange(len(codes))
    times = np.arange(0, len(codes), step, dtype=np.float32) + (step - 1) / 2
    return np.stack([np.interp(times, rows, code) for code in codes.T], 1, dtype=np.float32)


def _noise(count: int, rng: Generator | int = 0) -> Floats:
    shape = count, piper.CHANNELS
    return _TEMPERATURE * np.random.default_rng(rng).standard_normal(shape, np.float32)


def _prior(space: Floats, codes: Floats, noise: Floats) -> Floats:
    return np.asarray(space[1] + np.einsum("tk,kc->tc", codes, space[2:]) + space[0] * noise)
