"""Domestic activity monitoring that tells little about who speaks (Nelus et al. 2019)."""

from typing import TYPE_CHECKING

from voxveil.lazy import importer

if TYPE_CHECKING:
    from voxveil.activity.deploy.hub import serve
    from voxveil.activity.deploy.messages import read_vectors
    from voxveil.activity.deploy.sensor import encode, encode_blocks
    from voxveil.activity.deploy.timeline import classify
    from voxveil.activity.model import Model
    from voxveil.activity.study.run import sweep as sweep
    from voxveil.activity.training.run import train as train

__all__ = ["Model", "classify", "encode", "encode_blocks", "read_vectors", "serve"]

_LATE = {
    "Model": "model",
    "classify": "deploy.timeline",
    "encode": "deploy.sensor",
    "encode_blocks": "deploy.sensor",
    "read_vectors": "deploy.messages",
    "serve": "deploy.hub",
    "sweep": "study.run",
    "train": "training.run",
}
__getattr__, __dir__ = importer(__name__, _LATE, extra="train")
