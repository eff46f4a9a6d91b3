"""The sensor: sound goes in, and nothing comes out but messages with a noisy vector each."""

import platform
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxveil.activity.deploy import live, outlets
from voxveil.activity.deploy.messages import pack
from voxveil.activity.features import RATE, logarithm, windows
from voxveil.activity.model import Model
from voxveil.dsp import Floats
from voxveil.errors import UsageError
from voxveil.media.read import MOST_CHANNELS, RATES, decode, mend, probe
from voxveil.storage import StrPath, check_exists, check_output


@dataclass(frozen=True)
class Encoded:
    """How many vectors were made, their size in bytes, and what had to be mended in the sound."""

    vectors: int
    size: int
    warnings: tuple[str, ...]


def encode_blocks(blocks: Iterable[NDArray[Any]], *, rate: int, model: Model) -> Iterator[bytes]:
    """Yield a message as soon as each window is full.

    Args:
        blocks: Floats from -1 to 1, as (samples,) or (samples, channels), of any length.
        rate: Their sample rate in Hz, from 4,000 to 384,000.
        model: What `Model.load` returned.

    Raises:
        UsageError: The rate, or a block's shape or type, is not one of those.

    Example:
        >>> model = voxveil.activity.Model.load("home.model")
        >>> messages = list(voxveil.activity.encode_blocks([audio], rate=16_000, model=model))
    """
    _check_format(rate, 1)
    return _messages(map(_checked, blocks), rate, model)


def _messages(blocks: Iterable[Floats], rate: int, model: Model) -> Iterator[bytes]:
    for index, (energy, seconds) in enumerate(windows(blocks, rate, model.seconds)):
        # Energies, because the samples of two microphones can cancel.
        (vector,) = model.encode(logarithm(energy.mean(0, keepdims=True)))
        yield pack(model, index, seconds, vector)


def encode(
    audio: StrPath,
    vectors: StrPath | None = None,
    *,
    model: StrPath | None = None,
    rate: int | None = None,
    channels: int | None = None,
    broker: str | None = None,
    cafile: StrPath | None = None,
    room: str | None = None,
    sensor: str | None = None,
    force: bool = False,
    log: Callable[[str], None] = lambda _: None,
) -> Encoded:
    """Encode a file, raw samples on standard input ("-"), or a microphone ("mic", "mic:DEVICE").

    Args:
        audio: The file, or one of those names. Raw samples are 16-bit and little-endian.
        vectors: The file to write, or "-" for standard output. It, a broker, or both are needed.
        model: A file from `train`. It is needed.
        rate: In Hz, of standard input or the microphone. By default 16,000.
        channels: Of standard input or the microphone. By default 1.
        broker: The address of an MQTT broker, such as `mqtt://localhost`.
        cafile: The certificate that signed the broker's.
        room: The room that the hub reports on. A broker needs it.
        sensor: This sensor's name. By default the host's.
        force: Replace an output that exists. An input is never replaced.
        log: Called with each line about the connection.

    Returns:
        How many vectors were made, their size in bytes, and any warnings.

    Raises:
        UsageError: An option is wrong, or the model or the file does not exist.
        InputError: The sound cannot be read.
        OutputError: The output exists or cannot be written.
        BrokerError: The broker cannot be reached, or refuses the messages.
        ModelError: The model is damaged.

    Example:
        >>> voxveil.activity.encode("kitchen.wav", "kitchen.vectors", model="home.model").vectors
    """
    loaded, warnings = Model.load(model), set[str]()
    if vectors is None and broker is None:
        raise UsageError("name a file for the vectors, or a --broker")
    if (broker is None) != (room is None):
        raise UsageError("--broker and --room go together")
    blocks, rate, is_live = _open(audio, rate, channels, warnings)
    with ExitStack() as stack:
        sinks: list[outlets.Send] = []
        if vectors not in (None, "-"):
            check_output(Path(vectors), [audio, model or ""], force=force)
        if broker is not None and room is not None:
            topic = outlets.topic_of(room, sensor or platform.node()[:64])
            publisher = outlets.publisher(broker, cafile, topic, is_live, log)
            sinks.append(stack.enter_context(publisher))
        if vectors is not None:
            sinks.append(stack.enter_context(outlets.writer(vectors, is_live, force)))
        count = size = 0
        for message in _messages(blocks, rate, loaded):
            for send in sinks:
                send(message)
            count, size = count + 1, size + len(message)
    return Encoded(count, size, tuple(sorted(warnings)))


def _open(
    audio: StrPath, rate: int | None, channels: int | None, warnings: set[str]
) -> tuple[Iterator[Floats], int, bool]:
    kind, _, device = str(audio).partition(":")
    if isinstance(audio, str) and (audio == "-" or kind == "mic"):
        shape = RATE if rate is None else rate, 1 if channels is None else channels
        _check_format(*shape)
        if audio == "-":
            return live.raw_blocks(sys.stdin.buffer, *shape), shape[0], True
        return live.microphone_blocks(device, *shape), shape[0], True
    if rate is not None or channels is not None:
        raise UsageError("--rate and --channels are for standard input and microphones")
    check_exists(audio)
    track = probe(Path(audio)).tracks[0]
    return decode(Path(audio), track, warnings), track.rate, False


def _check_format(rate: int, channels: int) -> None:
    if rate not in RATES or not 0 < channels <= MOST_CHANNELS:
        raise UsageError(
            f"the sound must have {RATES[0]} to {RATES[-1]} Hz and 1 to {MOST_CHANNELS} channels"
        )


def _checked(block: NDArray[Any]) -> Floats:
    if np.ndim(block) not in (1, 2) or block.dtype.kind != "f":
        raise UsageError("a block must hold floats, as (samples,) or (samples, channels)")
    block = block[:, None] if block.ndim == 1 else block
    _check_format(RATE, block.shape[1])
    return mend(block.astype(np.float32), set())
