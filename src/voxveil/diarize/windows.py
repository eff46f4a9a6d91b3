"""Short windows of speech, and a vector for each that tells voices apart."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from voxveil.cache import once
from voxveil.dsp import Floats, vocoder
from voxveil.dsp.bands import BANDS
from voxveil.dsp.signal import resample
from voxveil.engine.channels import mix
from voxveil.engine.chunks import Chunk
from voxveil.errors import needs_extra
from voxveil.methods.baselines import acoustic

STEP, STEPS_IN_HOP = 0.01, 25

_RATE = 16_000
_HALF_WINDOW_STEPS, _MIN_SPEECH_STEPS = 70, 25
_CEPSTRA = 20

_Steps = NDArray[np.int64]
_Viewer = Callable[[_Steps, _Steps, _Steps], list[Floats]]
"""Takes a window's steps, those of speech and the voiced ones."""


@dataclass(frozen=True)
class Windows:
    """Each window's middle in seconds, and its views."""

    times: list[float]
    views: list[list[Floats]]


def describe(chunk: Chunk, rate: int, verifier: Path | None) -> Windows:
    """Describe the windows whose middle is in the chunk's own part, and is speech."""
    audio = resample(mix(chunk.audio, rate)[0], rate, _RATE)
    parameters = vocoder.analyse(audio)
    voiced = ndimage.binary_opening(parameters.pitch > 0, np.ones(4, bool))
    speech = ndimage.maximum_filter1d(voiced, 21)
    view = _own_views(parameters) if verifier is None else _verifier(verifier)(audio)
    first, end = (round(n / rate / STEP) for n in (chunk.before, len(chunk.audio) - chunk.after))
    found, steps = Windows([], []), np.arange(len(speech))
    for middle in range(first + STEPS_IN_HOP // 2, min(end, len(speech)), STEPS_IN_HOP):
        near = steps[max(middle - _HALF_WINDOW_STEPS, 0) : middle + _HALF_WINDOW_STEPS]
        spoken, sung = near[speech[near]], near[voiced[near]]
        centred = speech[max(middle - STEPS_IN_HOP, 0) : middle + STEPS_IN_HOP].any()
        if centred and len(spoken) >= _MIN_SPEECH_STEPS and len(sung):
            found.times.append(chunk.start / rate + middle * STEP)
            found.views.append(view(near, spoken, sung))
    return found


def _own_views(parameters: vocoder.Parameters) -> _Viewer:
    features = acoustic.spectral(parameters)
    shapes = acoustic.SCALE * features.reshape(-1, BANDS + 1)[:, :BANDS]
    cepstra = fft.dct(shapes, norm="ortho")[:, 1:_CEPSTRA]
    return lambda _, spoken, sung: [
        acoustic.run("speaker", features=features[spoken[::2] // 2][None]).ravel(),
        cepstra[sung].mean(0),
        np.log(np.median(parameters.pitch[sung], keepdims=True)),
    ]


@once
def _verifier(path: Path) -> Callable[[Floats], _Viewer]:
    with needs_extra("audit"):
        from voxveil.pretrained.verifier import Verifier
    model = Verifier(path)

    def on(audio: Floats) -> _Viewer:
        bands = model.filterbank(np.pad(audio, (0, 400)))
        return lambda near, *_: model.describe(bands.take(near, 0, mode="clip"))[:1]

    return on
