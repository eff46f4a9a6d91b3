"""Domestic activity monitoring that does not identify speakers (Nelus et al. 2019)."""

from typing import TYPE_CHECKING

from voxveil.activity.deploy.hub import serve
from voxveil.activity.deploy.messages import read_vectors
from voxveil.activity.deploy.sensor import encode, encode_blocks
from voxveil.activity.deploy.timeline import classify
from voxveil.activity.model import Model
from voxveil.late import importer

if TYPE_CHECKING:
    from voxveil.activity.study.run import sweep as sweep
    from voxveil.activity.training.run import train as train

__all__ = ["Model", "classify", "encode", "encode_blocks", "read_vectors", "serve"]

__getattr__ = importer(__name__, {"train": "training.run", "sweep": "study.run"}, extra="train")
