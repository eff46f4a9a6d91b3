"""A source-filter vocoder at 16 kHz, after WORLD (Morise et al. 2016), for all frames at once.

Speech becomes pitch, a spectral envelope and band aperiodicity, each 10 ms. No phase is kept.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.dsp.pitch import pitch
from voxveil.dsp.signal import fit, frames, hann, overlap_add, spectra, waves

RATE, HOP = 16_000, 160
BINS = 2 * HOP + 1
ANGLES = np.linspace(0, np.pi, BINS)
"""The envelope's frequencies."""
EDGES = (0, 1000, 2000, 4000)
"""Where the bands of aperiodicity start, in hertz."""

_FFT_SIZE, _SHORT_FFT_SIZE = 768, 4 * HOP
_TABLED_PITCHES = np.geomspace(64, 500, 96)  # Those for which windows are tabled.
_UNVOICED_HZ = 170  # The pitch whose window unvoiced frames get.
_DC_WINDOW = 128  # Samples over which the mean is taken out.
_EMPHASIS = 0.9
_TILT = np.log(np.abs(1 - _EMPHASIS * np.exp(1j * ANGLES)) ** 2).astype(np.float32)
_MIN_POWER = 1e-20


@dataclass(frozen=True)
class Parameters:
    """A row a frame: hertz or 0, the log power at `ANGLES`, and each band's share of noise."""

    pitch: Floats
    envelope: Floats
    noise: Floats


def analyse(audio: Floats) -> Parameters:
    """Describe the sound, scaled to a peak of 1. The envelope is CheapTrick's (Morise 2015)."""
    audio, rows = _framed(audio)
    hertz = _track(audio, rows)
    nominal = np.where(hertz > 0, hertz, _UNVOICED_HZ)
    steps = np.searchsorted(_TABLED_PITCHES[:-1], nominal)
    windows, smoothers, lifters = _tables()
    power = np.square(np.abs(spectra(rows * windows[steps])))
    smooth = spectra(waves(power) * smoothers[steps]).real
    floor = 1e-6 * smooth.max(1, keepdims=True) + np.float32(_MIN_POWER)
    cepstra = waves(np.log(np.maximum(smooth, floor)))[:, : lifters.shape[1]] * lifters[steps]
    envelope = spectra(cepstra, _SHORT_FFT_SIZE).real - _TILT
    # Below the fundamental nothing is known, and a lower voice will need something there.
    lowest = (hertz * (_SHORT_FFT_SIZE / RATE)).astype(int)[:, None]
    low = slice(0, lowest.max() + 1)
    envelope[:, low] = np.take_along_axis(envelope, np.maximum(np.arange(low.stop), lowest), 1)
    return Parameters(hertz, envelope, _aperiodicity(power, hertz))


def track(audio: Floats) -> Floats:
    """Return only the pitch of `analyse`."""
    return _track(*_framed(audio))


def synthesize(parameters: Parameters, rng: Generator) -> Floats:
    """Pass pulses and noise through each frame's minimum-phase filter."""
    count, window = len(parameters.pitch), hann(2 * HOP)
    cepstra = waves(parameters.envelope / np.float32(2))[:, :BINS]
    cepstra[:, 1:-1] *= 2
    logs = spectra(cepstra, _SHORT_FFT_SIZE)
    gains, phases = np.exp(logs.real), np.ascontiguousarray(logs.imag)
    filters = np.empty_like(logs)
    filters.real, filters.imag = gains * np.cos(phases), gains * np.sin(phases)
    pulses, noise = (
        spectra(frames(source, 2 * HOP, HOP)[:count] * window, _SHORT_FFT_SIZE)
        for source in (_pulses(parameters.pitch), rng.standard_normal(count * HOP, np.float32))
    )
    shares = np.where(parameters.pitch[:, None] > 0, parameters.noise, 1)
    widths = np.diff(np.array(EDGES) * _SHORT_FFT_SIZE // RATE, append=BINS)
    source = sum(
        part * np.sqrt(share).repeat(widths, 1)
        for part, share in ((pulses, 1 - shares), (noise, shares))
    )
    audio = overlap_add(waves(filters * source), HOP)[HOP : count * HOP]
    return np.where(np.abs(audio) > 1e-8, audio, 0)


@cache
def _tables() -> tuple[Floats, ...]:
    """For each pitch: a window of three periods, and the two smoothings as lag windows."""
    periods = _TABLED_PITCHES[:, None] / RATE * (np.arange(_FFT_SIZE) - _FFT_SIZE // 2)
    windows = np.cos(np.pi / 3 * periods.clip(-1.5, 1.5)) ** 2
    windows *= np.sqrt(_FFT_SIZE / np.square(windows).sum(1, keepdims=True))
    lags = np.fft.ifftshift(periods, 1)
    lifters = (np.sinc(lags) * (1.3 - 0.3 * np.cos(2 * np.pi * lags)))[:, :BINS]
    lifters[:, 1:] *= 2
    tables = windows, np.sinc(2 / 3 * lags), lifters * np.sqrt(_SHORT_FFT_SIZE / _FFT_SIZE)
    return tuple(table.astype(np.float32) for table in tables)


def _framed(audio: Floats) -> tuple[Floats, Floats]:
    audio = np.pad(audio, (0, HOP)) / max(np.abs(audio).max(initial=0), _MIN_POWER)
    return audio, frames(np.append(audio[:1], audio[1:] - _EMPHASIS * audio[:-1]), _FFT_SIZE, HOP)


def _track(audio: Floats, rows: Floats) -> Floats:
    """Follow the voice's pitch, and neither rumble, hum in the pauses, nor slips of two frames."""
    running = np.pad(audio, _DC_WINDOW // 2).cumsum(dtype=np.float64)
    offset = (running[_DC_WINDOW:] - running[:-_DC_WINDOW]) / _DC_WINDOW
    audio = audio - offset.astype(np.float32)
    hertz = fit(pitch(audio, rate=RATE, threshold=0.55), len(rows))
    centres = rows[:, _FFT_SIZE // 2 - HOP : _FFT_SIZE // 2 + HOP]
    power = np.einsum("ts,ts->t", centres, centres)
    hertz[power < 1e-3 * np.quantile(power, 0.9)] = 0
    return np.sort(sliding_window_view(np.pad(hertz, 2), 5))[:, 2]


def _aperiodicity(power: Floats, hertz: Floats) -> Floats:
    """Correlate each band with itself one period later."""
    turns = np.float32(2 * np.pi * RATE / _FFT_SIZE) / hertz.clip(min=1)
    comb = np.cos(turns[:, None] * np.arange(power.shape[1], dtype=np.float32))
    starts = np.array(EDGES) * _FFT_SIZE // RATE
    repeated, total = (np.add.reduceat(cells, starts, 1) for cells in (power * comb, power))
    # A third of the way along, the window's own correlation is 0.47.
    alike = np.pad(repeated / (0.47 * total + _MIN_POWER), ((1, 1), (0, 0)), "edge")
    shares = 1 - (alike[:-2] + 2 * alike[1:-1] + alike[2:]).clip(0, 4) / 4
    return np.where(hertz[:, None] > 0, shares**2, 1).astype(np.float32)


def _pulses(hertz: Floats) -> Floats:
    """Return all harmonics below half the rate, with a power of 1."""
    voiced = np.flatnonzero(hertz)
    if not len(voiced):
        return np.zeros(len(hertz) * HOP, np.float32)
    cycles = np.interp(np.arange(len(hertz) * HOP), voiced * HOP, hertz[voiced] / RATE)
    turns = cycles.cumsum()
    half = np.float32(np.pi) * (turns - np.rint(turns)).astype(np.float32)
    half[half == 0] = 1e-6
    count = np.floor(0.495 / cycles.astype(np.float32))
    return np.asarray((np.sin((2 * count + 1) * half) / np.sin(half) - 1) / np.sqrt(2 * count))
