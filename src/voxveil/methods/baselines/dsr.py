"""Disentangled speech representations (Chou et al. 2019): conversion by instance normalization."""

from dataclasses import replace

from voxveil.dsp import Floats
from voxveil.dsp.vocoder import Parameters
from voxveil.dsp.warp import convert_pitch
from voxveil.methods.baselines import acoustic
from voxveil.methods.baselines.vocoded import Vocoded


class Dsr(Vocoded[int]):
    """Decodes the source's normalized content with the embedding of a voice of the pool."""

    def prepare(self) -> None:
        """Build the graphs."""
        for network in ("dsr", "decoder"):
            acoustic.session(network)

    def change(self, source: Parameters, audio: Floats, voice: int) -> Parameters:
        """Encode the envelope, and decode it at the voice's pitch."""
        pitched = replace(source, pitch=convert_pitch(source.pitch, *self.pool.pitches[voice]))
        return acoustic.speak(pitched, content(source), self.pool.embeddings[voice])


def content(source: Parameters) -> Floats:
    """Return the content embeddings, as (1, frames of 20 ms, channels)."""
    return acoustic.run("dsr", features=acoustic.spectral(source)[None])
