"""x-vector anonymization (Fang et al. 2019), with the selection of Srivastava et al. 2020."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from voxveil.dsp import Floats, vocoder
from voxveil.dsp.signal import resample
from voxveil.dsp.warp import convert_pitch
from voxveil.errors import UsageError, check_choice
from voxveil.methods.baselines import acoustic
from voxveil.methods.baselines.vocoded import Vocoded
from voxveil.metrics.similarity import cosine, plda_scores
from voxveil.pretrained import whisper

CHOICES = {
    "distance": ("plda", "cosine"),
    "proximity": ("dense", "sparse", "random", "near", "far"),
    "sex": ("random", "same", "opposite"),
}

_REGION_SHARE = 0.2  # Of a sex's voices: what counts as near, far, dense or a neighbourhood.
_SEX_NEIGHBOURS = 5  # The source has the sex of most of its nearest voices.


@dataclass(frozen=True)
class Selection:
    """The randomness of a selection, and the source's embedding if the selection needs it."""

    coin: float
    seeds: NDArray[np.float64]
    priorities: NDArray[np.float64]
    source: Floats | None = None


class XVector(Vocoded[Selection]):
    """Content, converted pitch and a pseudo-speaker's embedding, through the acoustic model."""

    def __init__(
        self,
        *,
        distance: str = "plda",
        proximity: str = "dense",
        sex: str = "random",
        pool: str | None = None,
    ) -> None:
        for (name, choices), given in zip(CHOICES.items(), (distance, proximity, sex), strict=True):
            check_choice(name, given, choices)
        super().__init__(pool=pool)
        self.distance, self.proximity, self.sex = distance, proximity, sex
        if sex != "random" and set(self.pool.sexes) != {1, 2}:
            raise UsageError(f"{pool}: needs voices of both sexes, all known, for sex={sex}")

    def prepare(self) -> None:
        """Download the content encoder and build the graphs, unless that has been done."""
        for network in ("xvector", "speaker", "decoder"):
            acoustic.session(network)

    def draw(self, count: int, rng: Generator) -> list[Selection]:
        """Draw the randomness for so many selections, of each sex in turn."""
        coin, size = rng.random(), len(self.pool.sexes)
        return [Selection((coin + index / 2) % 1, *rng.random((2, size))) for index in range(count)]

    def analyse(self, voice: Selection, listen: Callable[[], Floats], rate: int) -> Selection:
        """Add the source's embedding, if the selection depends on it."""
        if self.sex == "random" and self.proximity not in ("near", "far"):
            return voice
        heard = vocoder.analyse(resample(listen(), rate, vocoder.RATE))
        return replace(voice, source=acoustic.embed(heard))

    def select(self, selection: Selection) -> NDArray[np.int64]:
        """Return the voices of the pool that are averaged: a random half of a region."""
        pool, sexes = self.pool.embeddings, np.unique(self.pool.sexes)
        sex = sexes[int(selection.coin * len(sexes))]
        source = self.pool.centre if selection.source is None else selection.source
        to_source = self._similarity(pool, source[None])[:, 0]
        if self.sex != "random":
            own = np.median(self.pool.sexes[np.argsort(-to_source)[:_SEX_NEIGHBOURS]]).round()
            sex = own if self.sex == "same" else sexes.sum() - own
        members = np.flatnonzero(self.pool.sexes == sex)
        size = int(np.ceil(_REGION_SHARE * len(members)))
        if self.proximity in ("dense", "sparse"):
            alike = self._similarity(pool[members], pool[members])
            density = np.sort(alike, 1)[:, -size - 1 :].mean(1)
            centres = np.argsort(-density if self.proximity == "dense" else density)[:size]
            merit = alike[centres[selection.seeds[members[centres]].argmax()]]
        else:
            merits = {"near": to_source, "far": -to_source, "random": selection.seeds}
            merit = np.asarray(merits[self.proximity])[members]
        region = members[np.argsort(-merit)[:size]]
        return np.asarray(region[np.argsort(selection.priorities[region])[: (size + 1) // 2]])

    def change(
        self, source: vocoder.Parameters, audio: Floats, voice: Selection
    ) -> vocoder.Parameters:
        """Take the content from Whisper, and the rest from the pseudo-speaker."""
        chosen = self.select(voice)
        content = acoustic.run(
            "xvector", features=whisper.leveled_log_mel(np.pad(audio, (0, whisper.FRAME)))
        )
        pitch = convert_pitch(source.pitch, *self.pool.pitches[chosen].mean(0))
        return acoustic.speak(
            replace(source, pitch=pitch), content, self.pool.embeddings[chosen].mean(0)
        )

    def _similarity(self, rows: Floats, columns: Floats) -> Floats:
        rows, columns = rows - self.pool.centre, columns - self.pool.centre
        if self.distance == "cosine":
            return cosine(rows, np.arange(len(rows)), columns)
        left, right = rows @ self.pool.whitening, columns @ self.pool.whitening
        return plda_scores(left, np.ones(len(rows), np.int64), right, self.pool.between)
