"""The default method: hear what is said, and let a synthetic voice say it with the same timing."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, ramp, resample, rms, runs
from voxveil.errors import UsageError
from voxveil.methods import Method
from voxveil.methods.neural import intonation, listener, mapper, speaker
from voxveil.methods.neural.style import StylePerturbation
from voxveil.pretrained import piper, segmentation, whisper
from voxveil.pretrained.hub import fetch
from voxveil.pretrained.runtime import Flexible, built
from voxveil.timeline import Conversion

if TYPE_CHECKING:
    from onnx import ModelProto

PINS = (whisper.WEIGHTS, whisper.TOKENS, segmentation.WEIGHTS, *piper.VOICES.values())

_FRAME_RATE = whisper.RATE / whisper.FRAME
_SHIFT_RANGE = (0.9, 1.12)
_TIMBRE_HERTZ = (150, 400, 1000, 2200, 4500, 9000)
_TIMBRE_DECIBELS = 4
# Decibels in and out. Ordinary recordings all come out alike, because a level can link them.
_LEVEL_CURVE = ((-200, -45, -32), (-200, -45, -24))
_MAX_PEAK = 0.95


@dataclass(frozen=True)
class Voice:
    """A base voice, a factor on its pitch and formants, and gains in decibels on its spectrum.

    `style_seed` decides its style perturbation in one recording.
    """

    base: str
    shift: float
    timbre: tuple[float, ...]
    style_seed: int = 0


class Neural(Method[Voice]):
    """Whisper's encoder, our mapper and a Piper voice's decoder."""

    def __init__(self, *, keep: str = "") -> None:
        if keep not in ("", "intonation"):
            raise UsageError(f"neural can keep intonation, not {keep!r}")
        self._intonation = bool(keep)
        self.weakness = "Our audit can link speakers from several utterances."
        if keep:
            self.weakness = "Intonation was kept, which makes speakers easier to link."

    def prepare(self) -> None:
        """Download the models and build the graphs, unless that has been done."""
        fetch(whisper.TOKENS)
        fetch(segmentation.WEIGHTS)
        for name in ("mapper", *piper.VOICES):
            _graph(name)

    def draw(self, count: int, rng: Generator) -> list[Voice]:
        """Draw voices, using each base voice before any comes again."""
        # Users' keys rely on these draws: keep their order, and keep to `rng.random`.
        bases = sorted(piper.VOICES, key=lambda _: rng.random())
        low, high = _SHIFT_RANGE
        return [
            Voice(
                bases[index % len(bases)],
                low * (high / low) ** rng.random(),
                tuple((_TIMBRE_DECIBELS * (2 * rng.random(len(_TIMBRE_HERTZ)) - 1)).tolist()),
            )
            for index in range(count)
        ]

    def analyse(self, voice: Voice, listen: Callable[[], Floats], rate: int) -> Voice:
        """Seed the style by a hash, which nobody can work out without the recording."""
        # A key gives the same samples only as long as this text stays as it is.
        text = "Voice(base={!r}, shift={!r}, timbre={!r}, manner={!r})".format(*astuple(voice))
        seed = hashlib.sha256(text.encode() + listen().tobytes())
        return replace(voice, style_seed=int.from_bytes(seed.digest()))

    def contrast(self, one: Voice, other: Voice) -> float:
        """Return 1 for two base voices, and less for one base voice the nearer its shifts are."""
        if one.base != other.base:
            return 1
        return float(
            0.9 * abs(np.log(one.shift / other.shift)) / np.log(_SHIFT_RANGE[1] / _SHIFT_RANGE[0])
        )

    def convert(self, audio: Floats, rate: int, voice: Voice, rng: Generator) -> Conversion:
        """Speak the speech in at most 25 s of audio. Everything else becomes silence."""
        output = np.zeros_like(audio)
        if not audio.any():
            return Conversion(output)
        codes, speech, unclear = listener.listen(resample(audio, rate, whisper.RATE), _mapper())
        codes = codes[:, list(piper.VOICES).index(voice.base)]
        spoken, say = np.zeros(len(audio), bool), _in_voice(voice)
        for first, last in runs(speech):
            span = slice(round(first / _FRAME_RATE * rate), round(last / _FRAME_RATE * rate))
            said = resample(say(codes[2 * first : 2 * last], rng), piper.RATE * voice.shift, rate)
            output[span], spoken[span] = _fade(fit(said, len(output[span])), rate), True
        if not output.any():
            return Conversion(output, unclear=unclear)
        if self._intonation:
            output = intonation.follow(output, audio * spoken, rate)
        return Conversion(output * _gain(output[spoken], audio[spoken]), unclear=unclear)


def _in_voice(voice: Voice) -> Callable[[Floats, Generator], Floats]:
    """Return what speaks codes, slower by the shift, so that playing faster restores the timing."""
    base = _speaker(voice.base)
    style = StylePerturbation(base.spread, np.random.default_rng(voice.style_seed))
    hertz = np.log(speaker.HERTZ.clip(min=1))
    gains = (10 ** (np.interp(hertz, np.log(_TIMBRE_HERTZ), voice.timbre) / 20)).astype(np.float32)

    def say(codes: Floats, rng: Generator) -> Floats:
        slowed = speaker.pace(speaker.sharpen(style.perturb(codes), style.sharpening), voice.shift)
        return base.say(slowed, rng, gains, style.texture(slowed))

    return say


@cache
def _checksum() -> str:
    return f"{zlib.crc32(mapper.WEIGHTS.read_bytes()):08x}"


def _graph(name: str) -> Path:
    def voice() -> "ModelProto":
        return speaker.build(name, *(mapper.of_voice(name, part) for part in ("space", "example")))

    if name == "mapper":
        return built(f"{name}-{_checksum()}", mapper.build, whisper, piper)
    return built(f"{name}-{_checksum()}", voice, speaker, mapper, piper)


@once
def _mapper() -> Flexible:
    return Flexible(_graph("mapper"))


@once
def _speaker(base: str) -> speaker.Speaker:
    parts = (mapper.of_voice(base, part) for part in ("space", "silence", "example"))
    return speaker.Speaker(Flexible(_graph(base)), *parts)


def _fade(speech: Floats, rate: int) -> Floats:
    rise = ramp(min(rate // 100, len(speech) // 2))
    speech[: len(rise)] *= rise
    speech[len(speech) - len(rise) :] *= rise[::-1]
    return speech


def _gain(speech: Floats, source: Floats) -> np.float32:
    decibels = np.interp(20 * np.log10(rms(source) + 1e-10), *_LEVEL_CURVE)
    return np.float32(min(10 ** (decibels / 20) / rms(speech), _MAX_PEAK / np.abs(speech).max()))
