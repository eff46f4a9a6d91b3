"""What the methods share that change a vocoder's parameters."""

from abc import abstractmethod
from typing import Any

from numpy.random import Generator

from voxveil.dsp import Floats, vocoder
from voxveil.dsp.signal import like, resample
from voxveil.methods.base import BROKEN, Method, Voice
from voxveil.methods.baselines.pool import Pool
from voxveil.timeline import Conversion


class Vocoded(Method[Voice]):
    """Analysis, a change, and synthesis, at 16 kHz. `pool` is a file from `voxveil pool`."""

    weakness = BROKEN

    def __init__(self, *, pool: str | None = None) -> None:
        self.pool = Pool.open(pool)

    def prepare(self) -> None:
        """Most need nothing."""

    def draw(self, count: int, rng: Generator) -> list[Any]:
        """Draw voices of the pool."""
        return self.pool.draw(count, rng)

    def convert(self, audio: Floats, rate: int, voice: Voice, rng: Generator) -> Conversion:
        """Synthesize the block anew. The source's statistics are those of this block."""
        heard = resample(audio, rate, vocoder.RATE)
        changed = self.change(vocoder.analyse(heard), heard, voice)
        return Conversion(like(vocoder.synthesize(changed, rng), vocoder.RATE, audio, rate))

    @abstractmethod
    def change(self, source: vocoder.Parameters, audio: Floats, voice: Voice) -> vocoder.Parameters:
        """Return the parameters of the same speech in the voice."""
