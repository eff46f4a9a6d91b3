"""Speech without transcripts: telephone prompts, and two synthesizers saying random words."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import av
import numpy as np
import soundfile
import wordfreq
from numpy.random import Generator

from recipes.mapper.sounds import RATE
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample

PROMPTS = Path("/usr/share/asterisk/sounds")
Spoken = tuple[str, Floats]
"""A language's code, and a clip in it."""

_PICO = {"de-DE": 170, "fr-FR": 170, "es-ES": 120, "it-IT": 30, "en-US": 50, "en-GB": 30}
_ESPEAK = {"de": 50, "fr": 50, "es": 30, "en": 40} | dict.fromkeys(
    ["nl", "pt", "pl", "sv", "tr", "fi", "hi", "ar", "vi", "id"], 8
)


def speech(rng: Generator) -> list[Spoken]:
    """Return about two hours. The Spanish and French prompts are left to tune with."""
    clips = [("it", clip) for clip in prompts("it_IT_m_Carlo")]
    clips += [("ru", clip) for clip in prompts("ru_RU_f_IvrvoiceRU")]
    for voices, speak in ((_PICO, _pico), (_ESPEAK, _espeak)):
        for voice, count in voices.items():
            clips += [(voice[:2], speak(voice, _words(voice[:2], rng), rng)) for _ in range(count)]
    return clips


def read_prompt(path: Path) -> Floats:
    with av.open(path, format="g722") as file:
        return np.hstack([frame.to_ndarray()[0] for frame in file.decode()]) / np.float32(32768)


def prompts(speaker: str) -> list[Floats]:
    """Join a speaker's prompts into clips of 4 to 20 s."""
    clips = [np.zeros(0, np.float32)]
    for path in sorted((PROMPTS / speaker).glob("*.g722")):
        if path.stat().st_size and not re.search("beep|tone|monkeys", path.name):
            if len(clips[-1]) > 4 * RATE:
                clips.append(clips[-1][:0])
            clips[-1] = np.append(clips[-1], read_prompt(path))[: 20 * RATE]
    return clips[:-1]


@cache
def _vocabulary(language: str) -> tuple[list[str], np.ndarray]:
    common = list(wordfreq.get_frequency_dict(language).items())[:30_000]
    words, shares = zip(*(entry for entry in common if entry[0].isalpha()), strict=True)
    chances = np.array(shares) ** 0.8
    return list(words), chances / chances.sum()


def _words(language: str, rng: Generator) -> str:
    words, chances = _vocabulary(language)
    chosen = rng.choice(len(words), rng.integers(12, 24), p=chances)
    return " ".join(f"{words[i]}," if rng.random() < 0.06 else words[i] for i in chosen) + "."


def _pico(voice: str, text: str, rng: Generator) -> Floats:
    marked = f'<pitch level="{rng.integers(55, 120)}"><speed level="{rng.integers(90, 125)}">{text}'
    return _recorded(["pico2wave", "-l", voice, marked])


def _espeak(voice: str, text: str, rng: Generator) -> Floats:
    variant = rng.choice(["m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "klatt"])
    return _recorded(["espeak-ng", "-v", f"{voice}+{variant}", f"-s{rng.integers(150, 200)}", text])


def _recorded(command: list[str]) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "said.wav")
        subprocess.run([command[0], "-w", path, *command[1:]], check=True)
        audio, rate = soundfile.read(path, dtype="float32")
    return resample(audio, rate, RATE)[: 20 * RATE]
