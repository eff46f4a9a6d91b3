"""Domestic activity monitoring that does not identify speakers (Nelus et al. 2019)."""

from importlib import import_module
from typing import TYPE_CHECKING

from voxveil.activity.deploy.hub import serve
from voxveil.activity.deploy.messages import read_vectors
from voxveil.activity.deploy.sensor import encode, encode_blocks
from voxveil.activity.deploy.timeline import classify
from voxveil.activity.model import Model
from voxveil.errors import needs_extra

if TYPE_CHECKING:
    from voxveil.activity.study.run import sweep as sweep
    from voxveil.activity.training.run import train as train

__all__ = ["Model", "classify", "encode", "encode_blocks", "read_vectors", "serve"]

_LATE = {"train": "voxveil.activity.training.run", "sweep": "voxveil.activity.study.run"}


def __getattr__(name: str) -> object:
    """Import PyTorch only for the two functions that train."""
    if name not in _LATE:
        raise AttributeError(f"module 'voxveil.activity' has no attribute {name!r}")
    with needs_extra("train"):
        return getattr(import_module(_LATE[name]), name)
