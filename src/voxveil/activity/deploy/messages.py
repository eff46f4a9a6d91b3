"""The message that carries one vector. A file of vectors is such messages, one after another."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.activity.model import Codes, Model
from voxveil.errors import InputError, reading
from voxveil.storage import StrPath

Messages = NDArray[np.void]
"""Records with the window's `index`, its length in `tenths` of a second, and its `vector`."""

MOST_VECTORS = 2_000_000

_MAGIC, _VERSION = b"VXA", 1
_HEADER_BYTES = len(_MAGIC) + 1 + 8


def pack(model: Model, index: int, seconds: float, vector: Codes) -> bytes:
    """Return the message."""
    fields = (_head(model), index, round(10 * seconds), vector)
    return np.array(fields, _layout(model)).tobytes()


def unpack(model: Model, content: bytes, source: object) -> Messages:
    """Return the whole messages in `content`, if there are any and this model made them all."""
    if not content.startswith(_MAGIC) or len(content) < _HEADER_BYTES:
        raise InputError(f"{source}: is not from voxveil activity encode")
    if content[len(_MAGIC)] > _VERSION:
        raise InputError(f"{source}: is from a newer voxveil; upgrade to read it")
    if (made_by := content[len(_MAGIC) + 1 : _HEADER_BYTES]) != model.identity:
        raise InputError(
            f"{source}: was encoded with model {made_by.hex()}, not with {model.identity.hex()}"
        )
    layout = _layout(model)
    messages = np.frombuffer(content, layout, len(content) // layout.itemsize)
    if not len(messages) or (messages["head"] != np.void(_head(model))).any():
        raise InputError(f"{source}: is cut short or damaged")
    return messages


def read_vectors(path: StrPath, model: Model) -> Messages:
    """Read a file. A last message that a stopped sensor did not finish is left out.

    Args:
        path: A file from `encode`, of at most 2,000,000 vectors.
        model: The model that encoded it.

    Returns:
        A record for each window: its `index`, its length in `tenths` of a second, and its `vector`
        of signed bytes.

    Raises:
        InputError: The file cannot be read, is damaged or too long, or is from another model.

    Example:
        >>> model = voxveil.activity.Model.load("home.model")
        >>> model.probabilities(voxveil.activity.read_vectors("kitchen.vectors", model)["vector"])
    """
    most = MOST_VECTORS * _layout(model).itemsize
    with reading(path), Path(path).open("rb") as file:
        if (size := Path(path).stat().st_size) > most:
            raise InputError(f"{path}: is past the limit of {MOST_VECTORS} vectors")
        return unpack(model, file.read(size or most), path)


def _head(model: Model) -> bytes:
    return _MAGIC + bytes([_VERSION]) + model.identity


def _layout(model: Model) -> np.dtype[np.void]:
    vector = ("vector", "i1", (model.dimensions,))
    return np.dtype([("head", f"V{_HEADER_BYTES}"), ("index", "<u4"), ("tenths", "u1"), vector])
