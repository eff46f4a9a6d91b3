"""Give synthetic speech the melody and the stresses of another, but not its mean pitch."""

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, frames, ramp, resample
from voxveil.dsp.vocoder import HOP, RATE, track

_MAX_LOG_PITCH = np.log(2)  # The farthest that the pitch goes from the voice's own middle.
_MAX_LOG_GAIN = 0.7  # The most that a syllable's amplitude changes, as a logarithm.
_SYLLABLE_WINDOW = np.hanning(31) / np.hanning(31).sum()
_UNVOICED_HERTZ = 200  # Marks a second where there is no pitch.


def follow(speech: Floats, source: Floats, rate: int) -> Floats:
    """Move the pitch by overlapping and adding its periods (Moulines and Charpentier 1990)."""
    narrow = [resample(audio, rate, RATE) for audio in (speech, source)]
    own, wanted = map(track, narrow)
    if not own.any() or not wanted.any():
        return speech
    steps, voiced = np.arange(len(own)), np.flatnonzero(wanted)
    melody = np.log(wanted[voiced] / np.median(wanted[voiced])).clip(
        -_MAX_LOG_PITCH, _MAX_LOG_PITCH
    )
    hertz = np.median(own[own > 0]) * np.exp(np.interp(steps, voiced, melody))
    moved = _overlap(speech, rate, own, np.where(own > 0, hertz, 0))
    stress = _loudness(narrow[1]) - _loudness(resample(moved, rate, RATE))
    stress = (stress - np.median(stress[own[: len(stress)] > 0])).clip(
        -_MAX_LOG_GAIN, _MAX_LOG_GAIN
    )
    gains = np.interp(np.arange(len(speech)) * RATE / rate / HOP, steps[: len(stress)], stress)
    return np.asarray(moved * np.exp(gains), np.float32)


def _loudness(audio: Floats) -> Floats:
    power = np.square(frames(audio, 2 * HOP, HOP)).mean(1)
    smooth = np.convolve(np.pad(power, len(_SYLLABLE_WINDOW) // 2), _SYLLABLE_WINDOW, "valid")
    return np.asarray(np.log(smooth + 1e-4 * power.mean() + 1e-20) / 2)


def _overlap(speech: Floats, rate: int, own: Floats, wanted: Floats) -> Floats:
    def period(hertz: Floats, place: float) -> float:
        return float(rate / (hertz[round(place * RATE / rate / HOP)] or _UNVOICED_HERTZ))

    reach = rate // 40
    padded = np.pad(speech, 2 * reach)
    strength = padded * np.sign(np.power(speech, 3).sum())
    marks = [0]
    while (mark := marks[-1] + round(step := period(own, marks[-1]))) < len(speech):
        if step != rate / _UNVOICED_HERTZ:  # Stay on the pulses of the glottis.
            near = int(step / 6)
            mark += int(strength[2 * reach + mark - near :][: 2 * near + 1].argmax()) - near
        marks.append(min(mark, len(speech) - 1))
    places, output, time = np.array(marks), np.zeros_like(padded), 0.0
    while time < len(speech):
        index = int(np.searchsorted(places[:-1], time - period(own, time) / 2))
        if not wanted[round(time * RATE / rate / HOP)]:
            index = int(np.searchsorted(places[:-1], time))
            time = max(time, marks[index])
        half, new = period(own, marks[index]), period(wanted, time)
        size = min(round(min(half, 1.5 * new)), reach)
        window = np.concatenate([rise := ramp(size), rise[::-1]])
        taken, put = (2 * reach - size + round(place) for place in (marks[index], time))
        output[put : put + 2 * size] += window * padded[taken : taken + 2 * size]
        time += new
    return fit(output[2 * reach :], len(speech))
