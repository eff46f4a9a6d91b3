"""Secret keys, and the randomness that protects a speaker."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from voxveil.errors import UsageError
from voxveil.storage import private_opener

MARK = b"voxveil-key"
"""What every key file starts with."""

_VERSION = 1
_CONTENT = re.compile(MARK + rb"\s+(\d+)\s+(\S+)")


@dataclass(frozen=True)
class Key:
    """256 secret bits. `Key()` draws them from the operating system."""

    secret: bytes = field(default_factory=lambda: secrets.token_bytes(32), repr=False)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read a key file. If there is none, create one that only its owner can read."""
        try:
            if not os.path.lexists(path):
                cls()._create(path)
            with path.open("rb") as file:
                found = _CONTENT.search(file.read(1024))
        except OSError as error:
            raise UsageError(f"{path}: cannot be used as a key ({error.strerror})") from error
        if found and int(found[1]) > _VERSION:
            raise UsageError(f"{path}: is a key from a newer voxveil; upgrade to use it")
        if not found or not re.fullmatch(rb"[0-9a-fA-F]{64}", found[2]):
            raise UsageError(f"{path}: is not a voxveil key; name a new file to create one")
        return cls(bytes.fromhex(found[2].decode()))

    def derive(self, label: str) -> Self:
        """Return a key that tells nothing about this one, nor about those of other labels."""
        return type(self)(hmac.digest(self.secret, label.encode(errors="surrogatepass"), "sha256"))

    def rng(self, label: str) -> np.random.Generator:
        """Return the random numbers for one purpose."""
        return np.random.Generator(np.random.PCG64(int.from_bytes(self.derive(label).secret)))

    def _create(self, path: Path) -> None:
        # Not by renaming: of two runs that start together, the second must not replace the key.
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", 0, opener=private_opener) as file:
            try:
                file.write(b"%s %d %s\n" % (MARK, _VERSION, self.secret.hex().encode()))
                os.fsync(file.fileno())
            except OSError:
                path.unlink()
                raise


def secret_uniforms(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Draw from between 0 and 1, both excluded, with no generator that can be guessed."""
    words = np.frombuffer(os.urandom(8 * int(np.prod(shape))), np.uint64).reshape(shape)
    return ((words >> np.uint64(12)) + 0.5) / 2**52


def secret_gaussians(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Draw unit Gaussians from `secret_uniforms`, by Box and Muller's transform."""
    radius, angle = secret_uniforms((2, *shape))
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle), np.float32)
