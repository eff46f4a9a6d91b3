"""The leak guard: find the input's waveform in an output.

Both signals are first flattened in time and frequency, so that only their phase is left. Level and
filtering then make no difference, and the same words in another voice no longer look alike.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from voxveil.dsp import Floats
from voxveil.dsp.signal import fast_size, frames, hann, overlap_add, spectra, waves

THRESHOLD = 16.0
"""A correlation this many standard deviations from chance is a leak."""

_NEAR_COPY = 0.9
_FRAME = 0.032
_STRETCH = 0.25
_BANDS = (600, 1500, 4000, np.inf)  # From 0 Hz. A leak of the pitch alone drowns in a wide one.
_FLOOR = 1e-5  # Below this share of the strongest cell lie only rounding errors.
_OFFSET_BINS = 2  # They hold a constant offset, and no voice. Any two offsets look alike.


def resemblance(source: Floats, output: Floats, rate: int) -> tuple[float, float]:
    """Return the strongest match in standard deviations, and its time in the output.

    The whole output is searched at every delay, and each stretch of it at short delays.
    A stretch is too short to be judged by a narrow band.
    """
    if not source.any() or not output.any():
        return 0.0, 0.0
    source, output = _flatten(source, rate), _flatten(output, rate)
    shares = [min(2 * hertz / rate, 1) for hertz in _BANDS]
    whole = _peaks(source[None], output[None], fast_size(2 * len(source)), shares)[0]
    size = 1 << round(np.log2(_STRETCH * rate))
    around = sliding_window_view(np.pad(source, (size // 2, 2 * size)), 2 * size)[:: size // 2]
    stretches = sliding_window_view(np.pad(output, (0, size)), size)[:: size // 2]
    local = _peaks(around[: len(stretches)], stretches, 2 * size, shares[-2:])
    return float(max(whole, local.max())), float(local.argmax() * size / 2 / rate)


def find_leak(source: Floats, output: Floats, rate: int, *, keeps_excitation: bool) -> float | None:
    """Return the time at which the source comes through, if it does.

    A method that only moves formants resembles its input by design; from it, only a copy is a leak.
    """
    if not keeps_excitation:
        match, time = resemblance(source, output, rate)
        return None if match < THRESHOLD else time
    source, output = _flatten(source, rate), _flatten(output, rate)
    (match,) = _peaks(source[None], output[None], fast_size(len(source)), [1])
    return None if match < max(THRESHOLD, _NEAR_COPY * np.sqrt(np.square(source).sum())) else 0.0


def _flatten(audio: Floats, rate: int) -> Floats:
    """Give each cell of the spectrogram that is not empty a power of 1."""
    size = 1 << round(np.log2(_FRAME * rate))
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
