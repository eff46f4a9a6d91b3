"""Everything the mapper hears: real speech clean and degraded, the voices' own, and no speech."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from recipes.mapper import augment, corpus, features, foreign, sounds, voices
from recipes.mapper.features import Clip, Shard, cached
from recipes.mapper.sounds import RATE
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample
from voxveil.parallel import each
from voxveil.pretrained import piper

_RENDITIONS, _RUINED_CLIPS = 130, 160


@dataclass(frozen=True)
class Rendition:
    """A voice's own rendition of a sentence, with its prior and each 10 ms frame's token."""

    audio: Floats
    spelled: str
    prior: Floats
    path: np.ndarray


class Dataset:
    def __init__(self, data: Path, work: Path) -> None:
        self.work = work
        self.utterances = [u for u in corpus.utterances(data) if not u.held_out]
        self.spelled = [voices.phonemes(u.text) for u in self.utterances]
        self.music = cached(work / "music", lambda: sounds.music(300, np.random.default_rng(0)))
        self.standard = cached(
            work / "standard", lambda: features.moments(u.read() for u in self.utterances[::40])
        )

    @cached_property
    def foreign(self) -> list[foreign.Spoken]:
        return cached(self.work / "foreign", lambda: foreign.speech(np.random.default_rng(0)))

    def clean(self) -> Shard:
        return self._shard("clean", len(self.utterances), lambda i, _: (Clip(i), self._read(i)))

    def degraded(self, name: str) -> Shard:
        def make(index: int, rng: np.random.Generator) -> tuple[Clip, Floats]:
            return self._vary(index, self._read(index), rng)

        return self._shard(name, len(self.utterances), make)

    def abroad(self, name: str) -> Shard:
        """These few voices are mostly high, so they are slowed more often than sped up."""

        def make(index: int, rng: np.random.Generator) -> tuple[Clip, Floats]:
            speed = float(np.exp(rng.uniform(-0.2, 0.14)))
            audio = resample(self.foreign[index][1], RATE * speed, RATE)[: 20 * RATE]
            if rng.random() < 0.7:
                audio = augment.degrade(audio, self.music, rng)
            return Clip(index, 0, speed), audio

        return self._shard(name, len(self.foreign), make)

    def ruined(self, cause: str) -> Shard:
        """Speech that is hard or impossible to follow, for one of `mapper.CAUSES`."""

        def make(_: int, rng: np.random.Generator) -> tuple[Clip, Floats]:
            index, *others = rng.integers(len(self.utterances), size=rng.integers(2, 6))
            audio, talk = self._read(index)[: 10 * RATE], map(self._read, others)
            return Clip(int(index)), augment.ruin(audio, cause, talk, self.music, rng)

        return self._shard(f"ruined-{cause}", _RUINED_CLIPS, make)

    def renditions(self, name: str) -> list[Rendition]:
        def read(index: int) -> Rendition:
            rng = np.random.default_rng([index, *name.encode()])
            words = rng.choice(long).split(" ")
            marked = [f"{word}," if rng.random() < 0.08 else word for word in words[:-1]]
            spelled = " ".join(marked + words[-1:])
            audio, path = voice.speak(spelled, rng.uniform(0.85, 1.15))
            centres = np.arange(0, len(path), piper.RATE / piper.HOP / 100) + 0.5
            path = path[centres.astype(int).clip(max=len(path) - 1)]
            return Rendition(resample(audio, piper.RATE, RATE), spelled, voice.prior(spelled), path)

        voice = voices.Voice(name)
        long = [spelled for spelled in self.spelled if 60 < len(spelled) < 200]
        return cached(self.work / f"renditions-{name}", lambda: each(read, range(_RENDITIONS)))

    def spoken(self, name: str) -> Shard:
        renditions = self.renditions(name)
        return self._shard(
            f"spoken-{name}",
            len(renditions),
            lambda i, rng: self._vary(i, renditions[i].audio, rng),
        )

    def wordless(self) -> Shard:
        def make(_: int, rng: np.random.Generator) -> tuple[Clip, Floats]:
            sound = augment.background(int(rng.uniform(1, 9) * RATE), self.music, rng)
            sound = augment.degrade(sound, self.music, rng) if rng.random() < 0.7 else sound
            return Clip(None), sound

        return self._shard("wordless", 700, make)

    def _read(self, index: int) -> Floats:
        return self.utterances[index].read()

    def _vary(self, index: int, audio: Floats, rng: np.random.Generator) -> tuple[Clip, Floats]:
        """Change the speed, cut into the speech or add room around it, and degrade it."""
        speed = float(np.exp(rng.uniform(-0.16, 0.18)))
        audio = resample(audio, RATE * speed, RATE)
        lead, tail = (
            int(rng.choice([0, -0.12 * len(audio), 1.5 * RATE]) * rng.random()) for _ in "lt"
        )
        audio = np.pad(audio, (max(lead, 0), max(tail, 0)))
        audio = audio[max(-lead, 0) : len(audio) + min(tail, 0)][: 20 * RATE]
        return Clip(index, -lead * speed / RATE, speed), augment.degrade(audio, self.music, rng)

    def _shard(self, name: str, count: int, make) -> Shard:
        def seeded(index: int) -> tuple[Clip, Floats]:
            return make(index, np.random.default_rng([index, *name.encode()]))

        return features.shard(self.work / f"{name}.states", count, seeded, self.standard)
