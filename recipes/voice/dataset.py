"""Speech and other sounds as mel energies, and random scenes mixed from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.random import Generator
from scipy import ndimage, signal

from recipes.mapper.augment import reverberate, whisper
from recipes.mapper.sounds import RATE, colour, music, noise, unit
from voxveil.activity.features import BANDS, energies, logarithm
from voxveil.corpus.load import read_corpus
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample

FRAMES = 251
_SCENE_SAMPLES = 5 * RATE


def speech(data: Path, held_out: bool, rng: Generator) -> list[tuple[Floats, Floats]]:
    """Return utterances in varied voices and rooms, and which of their frames are spoken.

    `librispeech/train` is not used, because its speakers attack the result.
    """
    found = []
    for corpus, copies in (("librispeech/crowd", 5), ("accented", 1)):
        utterances = read_corpus(data / corpus).utterances
        aside = sorted({u.speaker for u in utterances})[::8]
        for utterance in (u for u in utterances if (u.speaker in aside) == held_out):
            original = soundfile.read(utterance.path, dtype="float32")[0]
            for _ in range(copies):
                audio = unit(resample(original, RATE * rng.uniform(0.85, 1.25), RATE))
                level = energies(audio).sum(1)
                loud = level > np.percentile(level, 95) / 100
                audio = whisper(audio, rng) if rng.random() < 0.03 else audio
                audio = reverberate(audio, rng) if rng.random() < 0.5 else audio
                spoken = ndimage.maximum_filter1d(loud, 9).astype(np.float32)
                found.append((_unit(energies(audio)), spoken))
    return found


def sounds(count: int, rng: Generator) -> Floats:
    """Return (count, FRAMES, BANDS) without speech."""
    pieces, found = music(count // 12, rng), []
    for _ in range(count):
        kind = rng.random()
        if kind < 0.25:
            piece = resample(pieces[rng.integers(len(pieces))], RATE * rng.uniform(0.6, 1.8), RATE)
            audio = unit(np.resize(np.roll(piece, rng.integers(len(piece))), _SCENE_SAMPLES))
        else:
            audio = noise(_SCENE_SAMPLES, rng) if kind < 0.55 else _handling(rng)
        found.append(_unit(energies(reverberate(audio, rng) if rng.random() < 0.5 else audio)))
    return np.stack(found)


def _handling(rng: Generator) -> Floats:
    """Imitate things being handled: scrapes, thumps, crackles, bubbles and creaks."""
    audio = np.zeros(2 * _SCENE_SAMPLES)
    for _ in range(rng.integers(1, 4)):
        kind, track = rng.integers(5), np.zeros_like(audio)
        typical, hertz = 10 ** rng.uniform(-1.7, -0.1), 10 ** rng.uniform(2, 3.6)
        for start in rng.integers(_SCENE_SAMPLES, size=1 + int(rng.uniform(0.3, 4) / typical)):
            time = np.linspace(0, 1, int(typical * rng.uniform(0.5, 2) * RATE))
            event = rng.standard_normal(len(time))
            if kind == 1:
                event *= rng.random(len(time)) < 10 ** rng.uniform(-2.7, -1)
            elif kind in (2, 3):
                glide = 2 ** (rng.normal(0, 0.5) + rng.normal(0, 0.4) * time)
                phase = 2 * np.pi * np.cumsum(hertz * glide) / RATE
                event = np.sin(phase) if kind == 2 else signal.sawtooth(phase / 3) + event / 2
            elif kind == 4:
                centre = min(hertz * 2 ** rng.normal(0, 0.5), 7000)
                ring = signal.iirpeak(centre, rng.uniform(2, 15), fs=RATE)
                event = signal.lfilter(*ring, event)
            shape = time ** rng.uniform(0, 1) * (1 - time) ** rng.uniform(0.5, 6)
            track[start : start + len(time)] += unit(event * shape) * 10 ** rng.normal(0, 0.3)
        audio += colour(track, rng, 7, rng.uniform(-5, 1)) * 10 ** rng.normal(0, 0.3)
    return unit(audio[:_SCENE_SAMPLES])


def _unit(energy: Floats) -> Floats:
    return energy / (energy.sum(1).mean() + 1e-12)


@dataclass
class Scenes:
    speech: list[tuple[Floats, Floats]]
    sounds: Floats
    rng: Generator

    def draw(self, spoken: bool, decibels: float) -> tuple[Floats, Floats]:
        """Return log energies and the spoken frames. Speech is `decibels` above the rest."""
        rng, truth = self.rng, np.zeros(FRAMES, np.float32)
        mixed = sum(self._sound() * 10 ** rng.uniform(-2, 0) for _ in range(rng.integers(1, 4)))
        mixed = _unit(mixed)
        floor = rng.gamma(np.linspace(2, 14, BANDS), size=mixed.shape) * self._colour(2)
        mixed = mixed + _unit(floor * np.geomspace(1, 1e-3, BANDS)) * 10 ** rng.uniform(-5, -0.5)
        talkers = rng.choice([1, 1, 1, 2])
        for _ in range(talkers if spoken else 0):
            energy, active = self.speech[rng.integers(len(self.speech))]
            length = min(len(energy), FRAMES if rng.random() < 0.6 else rng.integers(20, FRAMES))
            source, start = (rng.integers(room - length + 1) for room in (len(energy), FRAMES))
            part, place = slice(source, source + length), slice(start, start + length)
            mixed[place] += energy[part] * self._colour(0.8) * 10 ** (decibels / 10)
            truth[place] = np.maximum(truth[place], active[part])
        if rng.random() < 0.1:
            mixed[:, rng.integers(28, 38) :] *= 1e-6
        return logarithm((_unit(mixed) * 10 ** rng.uniform(-4, 1)).astype(np.float32)), truth

    def _sound(self) -> Floats:
        sound = self.sounds[self.rng.integers(len(self.sounds))]
        return np.roll(sound, self.rng.integers(FRAMES), 0) * self._colour(1.2)

    def _colour(self, spread: float) -> Floats:
        knots = self.rng.normal(0, spread, 7)
        return np.exp(np.interp(np.linspace(0, 6, BANDS), np.arange(7), knots)).astype(np.float32)
