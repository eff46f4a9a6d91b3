"""Sound as it happens: raw samples from a pipe, or a microphone."""

import queue
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from voxveil.dsp import Floats
from voxveil.errors import InputError
from voxveil.media.read import mend

_FILE_SIGNATURES = (b"RIFF", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"FORM", b"\x1aE\xdf\xa3")
_MAX_WAITING_BLOCKS = 600  # Blocks of a tenth of a second.
_TIMEOUT_SECONDS = 10  # Seconds.


def raw_blocks(stream: BinaryIO, rate: int, channels: int) -> Iterator[Floats]:
    """Read 16-bit little-endian samples from a buffered stream, a tenth of a second at a time."""
    frame = 2 * channels
    content = stream.read(rate // 10 * frame)
    if content.startswith(_FILE_SIGNATURES) or content[4:8] == b"ftyp":
        raise InputError("standard input: has a file's header; send raw samples, or name the file")
    if len(content) < frame:
        raise InputError("standard input: holds no samples")
    while len(content) >= frame:
        samples = np.frombuffer(content, "<i2", len(content) // frame * channels)
        yield samples.reshape(-1, channels) / np.float32(32768)
        content = stream.read(rate // 10 * frame)


def microphone_blocks(device: str, rate: int, channels: int) -> Iterator[Floats]:
    """Record without end from a device, given by number or by part of its name, or the default."""
    try:
        import sounddevice
    except OSError as error:
        raise InputError("microphone: needs PortAudio (on Debian: libportaudio2)") from error
    waiting: queue.Queue[Floats] = queue.Queue(_MAX_WAITING_BLOCKS)

    def keep(block: Floats, *_: object) -> None:
        if not waiting.full():
            waiting.put(mend(block.copy(), set()))  # The buffer is reused.

    chosen = int(device) if device.isdecimal() else device or None
    try:
        with sounddevice.InputStream(rate, rate // 10, chosen, channels, "float32", callback=keep):
            while True:
                yield waiting.get(timeout=_TIMEOUT_SECONDS)
    except (sounddevice.PortAudioError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"microphone: cannot be opened at {rate} Hz ({cause})") from error
    except queue.Empty:
        raise InputError("microphone: has stopped sending sound") from None
