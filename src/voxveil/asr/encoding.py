"""The bytes that leave the device. docs/asr.md describes them."""

import struct
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voxveil.errors import InputError

Codes = NDArray[np.uint8]
"""(frames, bytes of a frame)."""

_MAGIC, _VERSION = b"VXAS", 1
_HEADER = struct.Struct("<4sB8sBII")
HEADER_SIZE = _HEADER.size


@dataclass(frozen=True)
class Header:
    """What the first bytes promise."""

    model: str
    width: int
    frames: int
    checksum: int

    @classmethod
    def parse(cls, content: bytes, name: object) -> Self:
        """Read the start of an encoding. `name` is what messages call it."""
        if len(content) < HEADER_SIZE or not content.startswith(_MAGIC):
            raise InputError(f"{name}: is not an encoding from voxveil asr encode")
        _, version, model, *sizes = _HEADER.unpack_from(content)
        if version != _VERSION:
            raise InputError(f"{name}: has format version {version}; upgrade voxveil to read it")
        return cls(model.hex(), *sizes)

    @property
    def size(self) -> int:
        """The bytes in the whole encoding."""
        return HEADER_SIZE + self.width * self.frames


@dataclass(frozen=True, eq=False)
class Encoding:
    """A recording's codes, and the identity of the model that can read them."""

    model: str
    codes: Codes

    @classmethod
    def parse(cls, content: bytes, name: object = "encoding") -> Self:
        """Read what `bytes(encoding)` wrote.

        Args:
            content: The whole message.
            name: What error messages call it.

        Raises:
            InputError: It is no encoding, is damaged, or is from a newer voxveil.

        Example:
            >>> encoding = voxveil.asr.Encoding.parse(Path("speech.enc").read_bytes())
        """
        header, payload = Header.parse(content, name), content[HEADER_SIZE:]
        intact = len(content) == header.size and zlib.crc32(payload) == header.checksum
        if not intact or not header.width:
            raise InputError(f"{name}: is cut short or damaged")
        return cls(header.model, np.frombuffer(payload, np.uint8).reshape(-1, header.width))

    def __bytes__(self) -> bytes:
        (frames, width), payload = self.codes.shape, self.codes.tobytes()
        model = bytes.fromhex(self.model)
        return _HEADER.pack(_MAGIC, _VERSION, model, width, frames, zlib.crc32(payload)) + payload
