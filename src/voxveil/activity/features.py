"""From a stream of samples to windows of log mel-band energies, as in DCASE 2018 Task 5."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.mel import mel_filters
from voxveil.dsp.signal import frames, resample, spectra
from voxveil.engine import chunks
from voxveil.media.read import decode, probe

RATE, BANDS = 16_000, 40
FRAME_RATE = 50

_SIZE, _FFT, _LOWEST = 640, 1024, 50
_TILE = 32  # Frames at a time. They stay in the cache, and need no fresh pages of memory.
_HAMMING = np.hamming(_SIZE + 1)[:-1].astype(np.float32)
_FLOOR = np.float32(1e-9)  # About the rounding noise of 16 bits.
_SHORTEST = RATE  # A stream's last piece is dropped if it is shorter, unless it is the only one.


def energies(audio: Floats) -> Floats:
    """Return the energy in each band of a mono signal at 16 kHz, as (frames, bands)."""
    rows = frames(audio, _SIZE, RATE // FRAME_RATE)
    filters = mel_filters(RATE, _FFT, BANDS, _LOWEST)
    padded, result = np.zeros((_TILE, _FFT), np.float32), np.empty((len(rows), BANDS), np.float32)
    for start in range(0, len(rows), _TILE):
        tile = rows[start : start + _TILE]
        np.multiply(tile, _HAMMING, out=padded[: len(tile), :_SIZE])
        power = np.abs(spectra(padded)[: len(tile)])
        np.matmul(np.square(power, out=power), filters, out=result[start : start + _TILE])
    return result * np.float32(_FFT)


def logarithm(energy: Floats) -> Floats:
    """Return the network's input."""
    return np.asarray(np.log(energy + _FLOOR))


def windows(blocks: Iterable[Floats], rate: int, seconds: int) -> Iterator[tuple[Floats, float]]:
    """Yield each window's energies, as (channels, frames, bands), and its length in seconds.

    Blocks are (samples, channels), of any size. A short last window is repeated to full length.
    """
    count = seconds * FRAME_RATE + 1
    for index, piece in enumerate(chunks.windows(blocks, seconds * rate)):
        # A window at a time, so that the result cannot depend on the blocks.
        audio = resample(piece, rate, RATE)
        if not index:
            audio = np.pad(audio, ((0, max(_SIZE - len(audio), 0)), (0, 0)))
        if not index or len(audio) >= _SHORTEST:
            energy = np.stack([energies(channel) for channel in audio.T])
            yield energy.take(np.arange(count), axis=1, mode="wrap"), len(audio) / RATE


def file_windows(path: Path, seconds: int, warnings: set[str]) -> Iterator[tuple[Floats, float]]:
    """Yield the windows of a file's first track."""
    track = probe(path).tracks[0]
    return windows(decode(path, track, warnings), track.rate, seconds)
