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

_FRAME_SAMPLES, _FFT_SIZE, _LOWEST_HZ = 640, 1024, 50
_TILE_FRAMES = 32  # Frames at a time. They stay in the cache, and need no fresh pages of memory.
_HAMMING = np.hamming(_FRAME_SAMPLES + 1)[:-1].astype(np.float32)
_MIN_ENERGY = np.float32(1e-9)  # About the rounding noise of 16 bits.
_MIN_LAST_SAMPLES = RATE  # A shorter last piece is dropped, unless it is the only one.


def energies(audio: Floats) -> Floats:
    """Return the energy in each band of a mono signal at 16 kHz, as (frames, bands)."""
    rows = frames(audio, _FRAME_SAMPLES, RATE // FRAME_RATE)
    filters = mel_filters(RATE, _FFT_SIZE, BANDS, _LOWEST_HZ)
    padded = np.zeros((_TILE_FRAMES, _FFT_SIZE), np.float32)
    result = np.empty((len(rows), BANDS), np.float32)
    for start in range(0, len(rows), _TILE_FRAMES):
        tile = rows[start : start + _TILE_FRAMES]
        np.multiply(tile, _HAMMING, out=padded[: len(tile), :_FRAME_SAMPLES])
        power = np.abs(spectra(padded)[: len(tile)])
        np.matmul(np.square(power, out=power), filters, out=result[start : start + _TILE_FRAMES])
    return result * np.float32(_FFT_SIZE)


def logarithm(energy: Floats) -> Floats:
    """Return the network's input."""
    return np.asarray(np.log(energy + _MIN_ENERGY))


def windows(blocks: Iterable[Floats], rate: int, seconds: int) -> Iterator[tuple[Floats, float]]:
    """Yield each window's energies, as (channels, frames, bands), and its length in seconds.

    Blocks are (samples, channels), of any size. A short last window is repeated to full length.
    """
    count = seconds * FRAME_RATE + 1
    for index, piece in enumerate(chunks.windows(blocks, seconds * rate)):
        # A window at a time, so that the result cannot depend on the blocks.
        audio = resample(piece, rate, RATE)
        if not index:
            audio = np.pad(audio, ((0, max(_FRAME_SAMPLES - len(audio), 0)), (0, 0)))
        if not index or len(audio) >= _MIN_LAST_SAMPLES:
            energy = np.stack([energies(channel) for channel in audio.T])
            yield energy.take(np.arange(count), axis=1, mode="wrap"), len(audio) / RATE


def file_windows(path: Path, seconds: int, warnings: set[str]) -> Iterator[tuple[Floats, float]]:
    """Yield the windows of a file's first track."""
    track = probe(path).tracks[0]
    return windows(decode(path, track, warnings), track.rate, seconds)
