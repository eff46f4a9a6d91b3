"""Levels, rates and frames of a mono signal."""

from typing import Any

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from voxveil.dsp import Floats

Spectra = NDArray[np.complex64]


def rms(audio: Floats) -> float:
    """Return the root mean square, or 0 for no samples."""
    return float(np.sqrt(np.mean(np.square(audio), dtype=np.float64))) if audio.size else 0.0


def resample(audio: Floats, rate: float, new_rate: float) -> Floats:
    """Resample along the first axis, without delay."""
    return audio if rate == new_rate else soxr.resample(audio, rate, new_rate)


def fit(audio: Floats, length: int) -> Floats:
    """Cut the end off, or add zeros to it."""
    return np.pad(audio[:length], (0, max(0, length - len(audio))))


def hann(size: int) -> Floats:
    """Return the periodic Hann window."""
    return np.hanning(size + 1)[:-1].astype(np.float32)


def frames(audio: Floats, size: int, hop: int) -> Floats:
    """View the signal as overlapping rows, row `i` centred on sample ``i * hop``."""
    return sliding_window_view(np.pad(audio, size // 2, mode="reflect"), size)[::hop]


def spectra(rows: Floats, size: int | None = None) -> Spectra:
    """Transform along the last axis, after padding to `size`, and keep the energy.

    NumPy is several times slower in single precision with another scaling, or if it pads itself.
    """
    if size is not None and size != rows.shape[-1]:
        rows = _padded(rows, size)
    return np.asarray(np.fft.rfft(rows, norm="ortho"))


def waves(cells: Spectra | Floats, size: int | None = None) -> Floats:
    """Undo `spectra`."""
    if size is not None and cells.shape[-1] <= size // 2:
        cells = _padded(cells, size // 2 + 1)
    return np.asarray(np.fft.irfft(cells, size, norm="ortho"))


def _padded(rows: NDArray[Any], size: int) -> NDArray[Any]:
    padded = np.zeros((*rows.shape[:-1], size), rows.dtype)
    padded[..., : rows.shape[-1]] = rows[..., :size]
    return padded


def overlap_add(rows: Floats, hop: int) -> Floats:
    """Add up rows of a whole number of hops, row `i` starting at sample ``i * hop``."""
    parts = rows.shape[1] // hop
    total = np.zeros((len(rows) + parts - 1, hop), rows.dtype)
    for part in range(parts):
        total[part : part + len(rows)] += rows[:, part * hop : (part + 1) * hop]
    return total.ravel()


def like(audio: Floats, audio_rate: int, original: Floats, rate: int) -> Floats:
    """Give converted sound the original's rate, length and level, short of clipping."""
    output = fit(resample(audio, audio_rate, rate), len(original))
    if not (level := rms(output)):
        return np.zeros_like(original)
    return output * np.float32(
        min(rms(original - original.mean()) / level, 0.99 / np.abs(output).max())
    )


def ramp(size: int) -> Floats:
    """Rise smoothly from 0 to 1. A ramp and its mirror image add up to 1."""
    return np.square(np.sin(np.pi / 2 * (np.arange(size, dtype=np.float32) + 0.5) / max(size, 1)))


def smooth(values: Floats, kernel: Floats) -> Floats:
    """Convolve with a kernel of odd length, centred. The values at the ends are held."""
    return np.asarray(np.convolve(np.pad(values, len(kernel) // 2, "edge"), kernel, "valid"))


def runs(marked: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return where each run of true values starts and ends."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def widen(marked: NDArray[np.bool_], reach: int) -> NDArray[np.bool_]:
    """Also mark all that is within `reach` of a mark."""
    return np.convolve(np.pad(marked, reach), np.ones(2 * reach + 1), "valid") > 0


def fast_size(least: int) -> int:
    """Return a size of at least `least` for which the FFT is quick."""
    return min(odd << ((least - 1) // odd).bit_length() for odd in (1, 3, 5, 9, 15))
