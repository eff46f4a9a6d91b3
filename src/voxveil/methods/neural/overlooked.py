"""Find the speech that the mapper takes for silence, such as a one-word answer."""

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, runs
from voxveil.pretrained import segmentation
from voxveil.pretrained.whisper import FRAME

_SPEECH_THRESHOLD, _MIN_FRAMES = 0.5, 5
# Decibels below the speech that was found. The first is for sound apart from it, and the second
# for sound in its pauses, which is mostly breath.
_RANGE_DECIBELS, _PAUSE_RANGE_DECIBELS = 40, 15


def overlooked(audio: Floats, found: NDArray[np.bool_]) -> list[tuple[int, int, float]]:
    """Return the runs of frames outside `found` that may be speech, and each one's top probability.

    `audio` is at 16 kHz. The segmentation model runs only if there is sound to ask it about.
    """
    frames = fit(audio, len(found) * FRAME).reshape(-1, FRAME)
    power = frames.var(1)
    level = power[found].mean() if found.any() else 0

    def audible(powers: Floats, decibels: float) -> bool:
        return bool(np.sum(powers > level * 10 ** (-decibels / 10)) >= _MIN_FRAMES)

    if not audible(power[~found], _RANGE_DECIBELS):
        return []
    probability = _speech_probability(frames)
    heard = probability > _SPEECH_THRESHOLD
    apart, pauses = np.zeros((2, len(found)), bool)
    for first, end in runs(heard):
        apart[first:end] = not found[first:end].any()
    for first, end in runs(heard & ~found & ~apart):
        pauses[first:end] = audible(power[first:end], _PAUSE_RANGE_DECIBELS)
    if pauses.any():
        # The model takes the pauses of a turn for speech, so let it hear them without the turn.
        probability[pauses] = _speech_probability(frames * ~found[:, None])[pauses]
    return [
        (first, end, float(probability[first:end].max()))
        for first, end in runs((apart | pauses) & (probability > _SPEECH_THRESHOLD))
        if end - first >= _MIN_FRAMES
    ]


def _speech_probability(frames: Floats) -> Floats:
    windows = segmentation.windows(frames.ravel(), step=segmentation.WINDOW_FRAMES)
    middles = (np.arange(len(frames)) * FRAME + FRAME // 2) // segmentation.HOP
    return segmentation.speech_probability(windows)[middles]
