"""The device: from sound to an encoding."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from voxveil.asr.encoding import Codes, Encoding
from voxveil.asr.laplace import Guarantee
from voxveil.asr.model import Model
from voxveil.dsp import Floats
from voxveil.dsp.signal import resample
from voxveil.engine.channels import mix
from voxveil.engine.chunks import Chunk, ChunkPool
from voxveil.errors import InputError
from voxveil.media.arrays import array_blocks
from voxveil.media.read import decode, probe, reported
from voxveil.parallel import check_jobs
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath, atomic, check_output


@dataclass(frozen=True)
class Encoded:
    """The file that was written, its bytes, and any differential privacy that it has."""

    path: Path
    model: str
    seconds: float
    size: int
    guarantee: Guarantee | None
    warnings: tuple[str, ...]


class Encoder:
    """Keeps the device's half of a model open. Several threads may use one instance.

    Args:
        model: `default`, `light` or a file from `train`.
        jobs: How many cores to use. By default all.

    Raises:
        UsageError: There is no such model.
        ModelError: The model is damaged, or wav2vec2 cannot be downloaded.

    Example:
        >>> encoder = voxveil.asr.Encoder("light", jobs=1)
    """

    def __init__(self, model: StrPath | Model = "default", *, jobs: int | None = None) -> None:
        self._jobs, self.model = check_jobs(jobs), Model.open(model)
        self._front = wav2vec2.front(self.model.bottleneck.layer)

    def encode(self, audio: ArrayLike, rate: int) -> Encoding:
        """Encode (frames,) or (frames, channels): floats with full scale at 1, int16 or int32.

        Args:
            audio: English speech. Its channels are mixed.
            rate: Its sample rate in Hz, from 4,000 to 384,000.

        Returns:
            An encoding, of which `bytes` makes the message to send.

        Raises:
            UsageError: The array's shape or type, or the rate, is not one of those.

        Example:
            >>> message = bytes(voxveil.asr.Encoder().encode(*soundfile.read("speech.wav")))
        """
        return self.encode_blocks(array_blocks(np.asarray(audio), rate, set()), int(rate))

    def encode_blocks(self, blocks: Iterable[Floats], rate: int) -> Encoding:
        """Encode a stream of (frames, channels). Nothing in the result shows where it was cut."""
        with ChunkPool(self._jobs) as pool:
            parts = list(pool.on_chunks(partial(self._chunk, rate=rate), blocks, rate))
        none = np.zeros((0, self.model.bottleneck.width), np.uint8)
        return Encoding(self.model.identity, np.concatenate([none, *parts]))

    def _chunk(self, chunk: Chunk, rate: int) -> Codes:
        audio = resample(mix(chunk.own, rate)[0], rate, wav2vec2.RATE)
        return self.model.narrow(self._front(audio))


def encode(
    audio: StrPath,
    encoded: StrPath,
    *,
    model: StrPath | Model = "default",
    force: bool = False,
    jobs: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Encoded:
    """Write what a server needs to read the words of a recording of any length.

    Args:
        audio: A file of English speech. Its channels are mixed.
        encoded: The file to write.
        model: `default`, `light` or a file from `train`.
        force: Replace an output that exists. An input is never replaced.
        jobs: How many cores to use. By default all.
        progress: Called with the share of the work that is done, from 0 to 1.

    Returns:
        The file's size in bytes, the recording's length in seconds, and any warnings.

    Raises:
        UsageError: There is no such model, or the output is an input.
        InputError: The recording cannot be read, or has several audio tracks.
        OutputError: The output exists or cannot be written.
        ModelError: The model is damaged, or wav2vec2 cannot be downloaded.

    Example:
        >>> voxveil.asr.encode("speech.wav", "speech.enc").size
    """
    source, target, opened = Path(audio), Path(encoded), Model.open(model)
    track, *others = probe(source).tracks
    if others:
        raise InputError(f"{source}: has {1 + len(others)} audio tracks; give one at a time")
    check_output(target, [source] if isinstance(model, Model) else [source, model], force=force)
    track, seconds, warnings = replace(track, rate=wav2vec2.RATE), 0.0, set[str]()

    def report(reached: float, share: float) -> None:
        nonlocal seconds
        seconds = reached
        progress(share)

    blocks = reported(decode(source, track, warnings), track, report)
    encoding = Encoder(opened, jobs=jobs).encode_blocks(blocks, track.rate)
    with atomic(target, replace=force) as temporary:
        size = temporary.write_bytes(bytes(encoding))
    guarantee = Guarantee.of(opened.bottleneck.epsilon, len(encoding.codes))
    return Encoded(target, opened.identity, seconds, size, guarantee, tuple(sorted(warnings)))
