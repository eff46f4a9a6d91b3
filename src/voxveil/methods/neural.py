"""The default method: hear what is said, and let a synthetic voice say it with the same timing."""

import threading
import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, ramp, resample, rms, runs
from voxveil.methods import mapper
from voxveil.pretrained import piper, whisper
from voxveil.pretrained.runtime import Session, built, open_session

PINS = (whisper.WEIGHTS, *piper.VOICES.values())

_GRAPHS = 1  # Raise this whenever the code that builds the graphs changes.
_FRAME_RATE = whisper.RATE / mapper.FRAME
_TEMPERATURE = 0.15
_CONTRAST = 1.08
_SHIFTS = (0.9, 1.12)
_TIMBRE_HERTZ = (150, 400, 1000, 2200, 4500, 9000)
_TIMBRE_DECIBELS = 4
# A stretch is spoken if its odds of being speech stay above the first, and above the second for
# more frames than a click gets.
_LIKELY, _SURE, _CLICK = -1.0, 2.0, 5
_MARGIN = 8  # Frames of silence that the voice gets on either side of a stretch.
# Decibels in and out. Ordinary recordings all come out alike, because a level can link them.
_LEVELS = ((-200, -45, -32), (-200, -45, -24))
_PEAK = 0.95


@dataclass(frozen=True)
class Voice:
    """A base voice, a factor on its pitch and formants, and gains in decibels on its spectrum."""

    base: str
    shift: float
    timbre: tuple[float, ...]


class Neural:
    """Whisper's encoder, our mapper and a Piper voice's decoder."""

    def __init__(self) -> None:
        weights = zlib.crc32(mapper.WEIGHTS.read_bytes())
        self._graphs = {"mapper": partial(built, f"mapper-{_GRAPHS}-{weights:08x}", mapper.build)}
        for base in piper.VOICES:
            self._graphs[base] = partial(built, f"{base}-{_GRAPHS}", partial(piper.build, base))
        self._sessions: dict[str, Session] = {}
        self._opening = threading.Lock()

    def prepare(self) -> None:
        """Download the models and build the graphs, unless that has been done."""
        for graph in self._graphs.values():
            graph()

    def draw(self, count: int, rng: Generator) -> list[Voice]:
        """Draw voices, using each base voice before any comes again."""
        # Users' keys rely on these draws: keep their order, and keep to `rng.random`.
        bases = sorted(piper.VOICES, key=lambda _: rng.random())
        low, high = _SHIFTS
        return [
            Voice(
                bases[index % len(bases)],
                low * (high / low) ** rng.random(),
                tuple((_TIMBRE_DECIBELS * (2 * rng.random(len(_TIMBRE_HERTZ)) - 1)).tolist()),
            )
            for index in range(count)
        ]

    def contrast(self, one: Voice, other: Voice) -> float:
        """Return 1 for two base voices, and less for one base voice the nearer its shifts are."""
        if one.base != other.base:
            return 1
        return float(0.9 * abs(np.log(one.shift / other.shift)) / np.log(_SHIFTS[1] / _SHIFTS[0]))

    def convert(self, audio: Floats, rate: int, voice: Voice, rng: Generator) -> Floats:
        """Speak the speech in at most 30 s of audio. Everything else becomes silence."""
        output = np.zeros_like(audio)
        if not audio.any():
            return output
        heard = resample(audio, rate, whisper.RATE)
        heard = fit(heard, (len(heard) // mapper.FRAME + 1) * mapper.FRAME)
        codes, odds = self._session("mapper").run(None, {"mel": mapper.spectrum(heard)})
        spoken = np.zeros(len(audio), bool)
        for first, last in _stretches(odds):
            span = slice(round(first / _FRAME_RATE * rate), round(last / _FRAME_RATE * rate))
            speech = self._speak(codes[2 * first : 2 * last], voice, rng)
            speech = resample(speech, piper.RATE * voice.shift, rate)
            output[span] = _fade(fit(speech, len(output[span])), rate)
            spoken[span] = True
        return output * _gain(output[spoken], audio[spoken]) if output.any() else output

    def _speak(self, codes: Floats, voice: Voice, rng: Generator) -> Floats:
        """Speak slower by the shift, so that playing faster restores the timing."""
        step = 2 * _FRAME_RATE * piper.HOP / (piper.RATE * voice.shift)
        times, rows = np.arange(0, len(codes), step) + (step - 1) / 2, np.arange(len(codes))
        own = codes[:, list(piper.VOICES).index(voice.base)]
        slowed = np.stack(
            [np.interp(times, rows, _sharpen(code)) for code in own.T], 1, dtype=np.float32
        )
        noise = _TEMPERATURE * rng.standard_normal((len(times), piper.CHANNELS), np.float32)
        prior = mapper.prior(slowed, voice.base, noise)
        (speech,) = self._session(voice.base).run(None, {"prior": prior[None]})
        return np.convolve(speech, _filter(voice.timbre), "same")

    def _session(self, name: str) -> Session:
        with self._opening:
            if name not in self._sessions:
                self._sessions[name] = open_session(self._graphs[name]())
            return self._sessions[name]


def _stretches(odds: Floats) -> list[tuple[int, int]]:
    """Return the first and the end frame of each stretch of speech, with its margins."""
    speech = np.zeros(len(odds), bool)
    for first, last in runs(odds > _LIKELY):
        if np.sum(odds[first:last] > _SURE) > _CLICK:
            speech[max(first - _MARGIN, 0) : last + _MARGIN] = True
    return runs(speech)


def _sharpen(code: Floats) -> Floats:
    """Restore the quick changes, such as stops, which the mapper blurs where it is unsure."""
    bell = np.exp(-0.5 * np.square(np.arange(-6, 7) / 2))
    blurred = np.convolve(np.pad(code, 6, "edge"), bell / bell.sum(), "valid")
    return np.asarray(_CONTRAST * code + (code - blurred), np.float32)


def _filter(timbre: tuple[float, ...], taps: int = 127) -> Floats:
    hertz = np.fft.rfftfreq(taps, 1 / piper.RATE).clip(min=1)
    gains = 10 ** (np.interp(np.log(hertz), np.log(_TIMBRE_HERTZ), timbre) / 20)
    return (np.fft.fftshift(np.fft.irfft(gains, taps)) * np.hanning(taps)).astype(np.float32)


def _fade(speech: Floats, rate: int) -> Floats:
    rise = ramp(min(rate // 100, len(speech) // 2))
    speech[: len(rise)] *= rise
    speech[len(speech) - len(rise) :] *= rise[::-1]
    return speech


def _gain(speech: Floats, source: Floats) -> np.float32:
    decibels = np.interp(20 * np.log10(rms(source) + 1e-10), *_LEVELS)
    return np.float32(min(10 ** (decibels / 20) / rms(speech), _PEAK / np.abs(speech).max()))
