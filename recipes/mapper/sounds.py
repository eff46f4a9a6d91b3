"""Sounds that are not speech, all synthesized: noises, music and effects, at 16 kHz."""

import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np
import soundfile
from numpy.random import Generator
from scipy import signal

from voxveil.dsp import Floats
from voxveil.dsp.signal import fit, rms

RATE = 16_000
_FONTS = Path("/usr/share/sounds/sf2")
_LAUGH = (126, 1)


def unit(audio: np.ndarray) -> Floats:
    return (audio / (rms(audio) + 1e-9)).astype(np.float32)


def colour(audio: np.ndarray, rng: Generator, decibels: float, tilt: float = 0) -> Floats:
    """Filter by a random smooth curve, with `tilt` decibels an octave added."""
    size = 1 << len(audio).bit_length()
    octaves = np.log2(np.fft.rfftfreq(size, 1 / RATE).clip(min=50) / 50)
    curve = np.interp(octaves, np.linspace(0, 7.4, 9), rng.normal(0, decibels, 9)) + tilt * octaves
    return unit(np.fft.irfft(np.fft.rfft(audio, size) * 10 ** (curve / 20))[: len(audio)])


def noise(length: int, rng: Generator) -> Floats:
    """Return a steady, swelling, knocking, humming or whistling noise."""
    time = np.arange(length) / RATE
    sound = rng.standard_normal(length)
    kind = rng.integers(7)
    knots = np.arange(0, time[-1] + 1, 1 / rng.uniform(0.5, 12))
    wander = np.interp(time, knots, rng.standard_normal(len(knots)))
    if kind == 2:
        sound *= np.exp(wander * rng.uniform(0.3, 1.5))
    elif kind in (3, 4):
        decay = np.exp(-np.arange(RATE // 2) / rng.uniform(30, 1500))
        ring = np.sin(np.arange(RATE // 2)[:, None] * rng.uniform(0.05, 2.8, 4)).sum(1)
        knock = decay * (ring if kind == 3 else rng.standard_normal(RATE // 2))
        strikes = sound * (rng.random(length) < rng.uniform(1, 15) / RATE)
        sound = unit(signal.fftconvolve(strikes, knock)[:length]) + sound * 10 ** rng.uniform(
            -3, -1
        )
    elif kind in (5, 6):
        pitch = 50 * 2 ** (rng.uniform(0, 5.5) + wander * rng.choice([0, 0, 0.05, 0.3]))
        phase = 2 * np.pi * np.cumsum(pitch) / RATE
        tone = np.sin(phase) if kind == 5 else signal.sawtooth(phase)
        if rng.random() < 0.4:
            tone *= wander > 0
        sound = tone + sound * 10 ** rng.uniform(-4, -0.5)
    return colour(sound, rng, 5, rng.uniform(-6, 1))


def music(pieces: int, rng: Generator, seconds: int = 10) -> Floats:
    """Render random scores with FluidSynth, a row each. Two in five are sound effects."""
    track = mido.MidiTrack()
    events = []
    for piece in range(pieces):
        effects = piece % 5 < 2
        for channel in [0] if effects else rng.choice([0, 1, 2, 3, 9], rng.integers(1, 5), False):
            program, bank = rng.integers(120), 0
            if effects:
                program, bank = rng.integers(120, 128), rng.integers(6)
                program, bank = _LAUGH if rng.random() < 0.3 else (program, bank)
            events += _part(piece * seconds, seconds, int(channel), int(program), int(bank), rng)
    now = 0
    for time, message in sorted(events, key=lambda event: event[0]):
        tick = round(time * 960)
        track.append(message.copy(time=tick - now))
        now = tick
    with tempfile.TemporaryDirectory() as folder:
        score, rendered = Path(folder, "score.mid"), Path(folder, "score.wav")
        mido.MidiFile(tracks=[track]).save(score)
        fonts = [_FONTS / "FluidR3_GS.sf2", _FONTS / "FluidR3_GM.sf2"]
        command = ["fluidsynth", "-niq", "-r", str(RATE), "-F", rendered, *fonts, score]
        subprocess.run(command, check=True, capture_output=True)
        audio = soundfile.read(rendered, dtype="float32")[0].mean(1)
    return fit(audio, pieces * seconds * RATE).reshape(pieces, -1)


def _part(start: float, seconds: float, channel: int, program: int, bank: int, rng: Generator):
    def message(kind: str, **values: int) -> mido.Message:
        return mido.Message(kind, channel=channel, **values)

    yield start, message("control_change", control=0, value=bank)
    yield start, message("program_change", program=0 if channel == 9 else program)
    beat = rng.uniform(0.5, 1.2) if program >= 120 else rng.uniform(0.1, 0.4)
    centre = rng.integers(53, 68) if program >= 120 else rng.integers(38, 80)
    chord = [0, 4, 7] if rng.random() < 0.3 and program < 120 else [0]
    time = start
    while (end := time + beat * rng.choice([1, 1, 2, 4])) < start + seconds:
        root = centre + rng.choice([-7, -5, -3, -1, 0, 2, 4, 5])
        for note in (int(root + step) for step in chord):
            yield time, message("note_on", note=note, velocity=int(rng.integers(60, 127)))
            yield end - 0.01, message("note_off", note=note)
        time = end
