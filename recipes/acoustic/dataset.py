"""Speech as the vocoder and Whisper describe it, and random crops of that."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file

from recipes.mapper import corpus, features
from voxveil.corpus.load import read_corpus
from voxveil.dsp import vocoder, warp
from voxveil.dsp.bands import BANDS, CENTRES, to_bands
from voxveil.methods.baselines import acoustic
from voxveil.methods.neural import mapper
from voxveil.parallel import each

CROP, BATCH = 112, 28


@dataclass(frozen=True)
class Described:
    speaker: str
    spectral: np.ndarray
    prosody: np.ndarray
    states: np.ndarray


class Dataset:
    def __init__(self, data: Path, work: Path) -> None:
        crowd = read_corpus(data / "librispeech/crowd").utterances
        corpora = {
            "clean": [u for u in corpus.utterances(data) if not u.held_out],
            "crowd": [corpus.Utterance(u.path, u.speaker, "", False) for u in crowd],
        }
        self.items = [i for name, own in corpora.items() for i in _describe(own, work / name)]
        self.items = [item for item in self.items if len(item.states) > CROP]
        names, self.speakers = np.unique([i.speaker for i in self.items], return_inverse=True)
        self.own = [np.flatnonzero(self.speakers == number) for number in range(len(names))]
        # Between equal time for each second of speech and for each speaker.
        lengths = np.array([len(item.states) for item in self.items])
        chances = lengths / np.bincount(self.speakers, lengths)[self.speakers] ** 0.4
        self.chances = chances / chances.sum()

    def draw(self, rng: np.random.Generator, *, halves: bool) -> dict[str, torch.Tensor]:
        """Return crops. dsr hears them warped. With `halves`, it and xvector get half each."""
        chosen = rng.choice(len(self.items), BATCH, p=self.chances)
        crops = [self._crop(index, rng) for index in chosen]
        speakers = self.speakers[chosen]
        batch = {
            "spectral": [crop.spectral for crop in crops],
            "prosody": [crop.prosody for crop in crops],
            "warped": [
                _warped(crop.spectral, rng) for crop in crops[: BATCH // 2 if halves else None]
            ],
            "states": [crop.states for crop in crops[BATCH // 2 if halves else 0 :]],
            "other": [self._crop(rng.choice(self.own[s]), rng).spectral for s in speakers],
        }
        tensors = {name: torch.from_numpy(np.stack(rows)).float() for name, rows in batch.items()}
        return tensors | {"speakers": torch.from_numpy(speakers)}

    def _crop(self, index: int, rng: np.random.Generator) -> Described:
        item = self.items[index]
        start = rng.integers(len(item.states) - CROP)
        parts = (rows[start : start + CROP] for rows in (item.spectral, item.prosody, item.states))
        return Described(item.speaker, *parts)


def _describe(utterances: list[corpus.Utterance], stem: Path) -> list[Described]:
    def analyse(utterance: corpus.Utterance) -> tuple[np.ndarray, np.ndarray]:
        found = vocoder.analyse(utterance.read())
        told = acoustic.prosody(found.pitch, to_bands(found.envelope)[1])
        return acoustic.spectral(found).astype(np.float16), told.astype(np.float16)

    analysed = features.cached(stem.with_suffix(".vocoder"), lambda: each(analyse, utterances))
    shard = features.shard(
        stem.with_suffix(".states"),
        len(utterances),
        lambda index: (features.Clip(index), utterances[index].read()),
        load_file(mapper.WEIGHTS)["standard"],
    )
    first = 768 * mapper.TAPS.index(acoustic.TAP)
    states = np.split(shard.states[:, first : first + 768], shard.edges[1:-1])
    return [
        Described(u.speaker, *parts, rows)
        for u, parts, rows in zip(utterances, analysed, states, strict=True)
    ]


def _warped(spectral: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the vocal tract, so that the decoder must take the true one from the speaker."""
    rows = spectral.astype(np.float32).reshape(-1, BANDS + 1)
    sources = warp.quadratic(
        warp.bilinear(CENTRES, rng.uniform(-0.14, 0.14)), rng.uniform(-0.3, 0.3)
    )
    rows[:, :BANDS] = warp.warp(rows[:, :BANDS], CENTRES, sources) * rng.uniform(0.8, 1.2)
    return rows.reshape(spectral.shape)
