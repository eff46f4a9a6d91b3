"""The leak guard: find the input's waveform in an output.

Both signals are first flattened in time and frequency, so that only their phase is left. Level and
filtering then make no difference, and the same words in another voice no longer look alike.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats
from voxveil.dsp.signal import fast_size, frames, hann, overlap_add, spectra, waves
from voxveil.errors import LeakError
from voxveil.timeline import Conversion, TimeMap

THRESHOLD = 16.0
"""A correlation this many standard deviations from chance is a leak."""

_COPY_THRESHOLD = 0.9  # Of the correlation that a copy has.
_FRAME_SECONDS = 0.032
_STRETCH_SECONDS = 0.25
_BANDS = (600, 1500, 4000, np.inf)  # From 0 Hz. A leak of the pitch alone drowns in a wide one.
_FLOOR = 1e-5  # Below this share of the strongest cell lie only rounding errors.
_OFFSET_BINS = 2  # They hold a constant offset, and no voice. Any two offsets look alike.


def check(
    source: Floats, output: Conversion, rate: int, start: int, *, keeps_excitation: bool
) -> None:
    """Raise `LeakError` if the source, which begins at frame `start`, comes through.

    A method that only moves formants resembles its input by design; from it, only a copy is a leak.
    """
    audio, time_map = output.audio, output.time_map
    first, end = np.rint(time_map.forward([0, len(source) / rate]) * rate)
    if first or audio.shape != (end,) or not end or not np.isfinite(audio).all():
        raise LeakError("the method's output cannot be checked, so nothing was written")
    views = [(source, time_map)]
    if not time_map.is_identity:  # The source may also have been played at the map's pace.
        places = time_map.back(np.arange(len(audio)) / rate) * rate
        played = np.interp(places, np.arange(len(source)), source).astype(np.float32)
        views.append((played, TimeMap()))
    for heard, own_map in views:
        if keeps_excitation:
            leaks, time = _is_copy(heard, audio, rate), 0.0
        else:
            match, time = resemblance(heard, Conversion(audio, own_map), rate)
            leaks = match >= THRESHOLD
        if leaks:
            near = start / rate + time_map.back(time)
            raise LeakError(
                f"the original sound came through near {near:.1f} s, so nothing was written"
            )


def resemblance(source: Floats, output: Conversion, rate: int) -> tuple[float, float]:
    """Return the strongest match in standard deviations, and its time in the output.

    The whole output is searched at every delay, and each stretch of it at short delays from where
    the time map points. A stretch is too short to be judged by a narrow band.
    """
    if not source.any() or not output.audio.any():
        return 0.0, 0.0
    source, audio = _flatten(source, rate), _flatten(output.audio, rate)
    shares = [min(2 * hertz / rate, 1) for hertz in _BANDS]
    whole = _peaks(source[None], audio[None], fast_size(len(source) + len(audio)), shares)[0]
    size = 1 << round(np.log2(_STRETCH_SECONDS * rate))
    stretches = sliding_window_view(np.pad(audio, (0, size)), size)[:: size // 2]
    middles = output.time_map.back((1 + np.arange(len(stretches))) * size / 2 / rate) * rate
    around = sliding_window_view(np.pad(source, (size, 2 * size)), 2 * size)
    nearest = np.rint(middles).astype(int).clip(max=len(around) - 1)
    local = _peaks(around[nearest], stretches, 2 * size, shares[-2:])
    return float(max(whole, local.max())), float(local.argmax() * size / 2 / rate)


def _is_copy(source: Floats, output: Floats, rate: int) -> bool:
    source, output = _flatten(source, rate), _flatten(output, rate)
    (match,) = _peaks(source[None], output[None], fast_size(max(len(source), len(output))), [1])
    return bool(match >= max(THRESHOLD, _COPY_THRESHOLD * np.sqrt(np.square(source).sum())))


def _flatten(audio: Floats, rate: int) -> Floats:
    """Give each cell of the spectrogram that is not empty a power of 1."""
    size = 1 << round(np.log2(_FRAME_SECONDS * rate))
    window = hann(size)
    cells = spectra(frames(np.pad(audio, (0, size)), size, size // 2) * window)
    cells[:, :_OFFSET_BINS] = 0
    magnitudes = np.abs(cells)
    cells *= 1 / (magnitudes + (_FLOOR * magnitudes.max() + 1e-30))
    joined = overlap_add(waves(cells) * np.sqrt(window), size // 2)
    # Clipped, because any two clicks look alike.
    flat: Floats = joined[size // 2 :][: len(audio)].clip(-2, 2)
    return flat


def _peaks(sources: Floats, outputs: Floats, size: int, shares: list[float]) -> Floats:
    """Return each row's largest correlation in any band, over the spread that chance gives it."""
    cells = spectra(outputs, size)
    products = spectra(sources, size) * cells.conj()
    peaks = np.zeros(len(outputs), np.float32)
    for bins in {round(share * size / 2) for share in shares}:
        points = min(fast_size(4 * bins), size)
        highest = np.abs(waves(products[:, :bins], points)).max(1) * points**0.5
        energies = 2 * np.square(np.abs(cells[:, :bins])).sum(1)
        peaks = np.maximum(peaks, highest / np.sqrt(energies + 1))
    return peaks
