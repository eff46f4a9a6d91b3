"""Make a clean recording sound as if it had been made somewhere else."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from recipes.mapper.sounds import RATE, colour, noise, unit
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, resample


def degrade(audio: Floats, music: Floats, rng: Generator) -> Floats:
    """Apply a random room, microphone, background and channel. The timing stays."""
    audio = unit(audio)
    if rng.random() < 0.04:
        audio = whisper(audio, rng)
    if rng.random() < 0.3:
        audio = reverberate(audio, rng)
    if rng.random() < 0.7:
        audio = colour(audio, rng, 4)
    if rng.random() < 0.6:
        audio = audio + background(len(audio), music, rng) * 10 ** (-rng.uniform(3, 35) / 20)
    if rng.random() < 0.05:
        audio = audio.clip(-rng.uniform(0.5, 3), rng.uniform(0.5, 3))
    if rng.random() < 0.12:
        highpass = signal.butter(4, rng.uniform(80, 350), "high", fs=RATE, output="sos")
        narrow = resample(signal.sosfilt(highpass, audio), RATE, 8000)
        audio = fit(resample(narrow, 8000, RATE), len(audio))
    return audio.astype(np.float32)


def ruin(
    audio: Floats, cause: str, talk: Iterable[Floats], music: Floats, rng: Generator
) -> Floats:
    """Add far too much noise, echo or other people's `talk`."""
    if cause == "echo":
        return reverberate(audio, rng, (0.6, 3), (3, 20))
    if cause == "noise":
        return unit(audio) + background(len(audio), music, rng) * 10 ** rng.uniform(-0.2, 1)
    others = unit(sum(unit(np.resize(other, len(audio))) for other in talk))
    return unit(audio) + others * 10 ** rng.uniform(-0.6, 0.1)


def background(length: int, music: Floats, rng: Generator) -> Floats:
    """Return a noise, or one of the rows of `music` at a random speed."""
    if rng.random() < 0.55:
        return noise(length, rng)
    piece = resample(music[rng.integers(len(music))], RATE * rng.uniform(0.85, 1.2), RATE)
    return unit(np.resize(np.roll(piece, rng.integers(len(piece))), length))


def reverberate(
    audio: Floats,
    rng: Generator,
    seconds: tuple[float, float] = (0.15, 0.8),
    decibels: tuple[float, float] = (-12, 5),
) -> Floats:
    time = np.arange(int(rng.uniform(*seconds) * RATE))
    tail = colour(rng.standard_normal(len(time)), rng, 2, -1) * 10 ** (-3 * time / len(time))
    response = tail / np.linalg.norm(tail) * 10 ** (rng.uniform(*decibels) / 20)
    response[0] = 1
    return unit(signal.fftconvolve(audio, response)[: len(audio)])


def whisper(audio: Floats, rng: Generator) -> Floats:
    """Keep the spectral envelope, and put noise in the place of the harmonics."""
    hertz, _, spectra = signal.stft(audio, RATE, nperseg=256, noverlap=192)
    hiss = signal.stft(rng.standard_normal(len(audio)), RATE, nperseg=256, noverlap=192)[2]
    envelope = np.sqrt(ndimage.gaussian_filter1d(np.abs(spectra) ** 2, 1.5, axis=0))
    envelope *= (hertz / (hertz + rng.uniform(50, 1000)))[:, None]
    whispered = signal.istft(envelope * hiss, RATE, nperseg=256, noverlap=192)[1]
    return unit(fit(whispered, len(audio)))
