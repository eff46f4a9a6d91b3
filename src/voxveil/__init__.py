"""Hide who is speaking, keep what is said, and measure what still leaks."""

from importlib import import_module
from typing import TYPE_CHECKING

from voxveil.errors import (
    BrokerError,
    InputError,
    LeakError,
    ModelError,
    OutputError,
    UsageError,
    VoxveilError,
    needs_extra,
)
from voxveil.jobs.arrays import anonymize_array
from voxveil.jobs.demo import demo
from voxveil.jobs.files import anonymize
from voxveil.jobs.models import models
from voxveil.jobs.pool import pool
from voxveil.jobs.report import Report

if TYPE_CHECKING:
    from voxveil import activity as activity
    from voxveil.auditing.run import audit as audit
    from voxveil.auditing.scoring import score as score

__all__ = [
    "BrokerError",
    "InputError",
    "LeakError",
    "ModelError",
    "OutputError",
    "Report",
    "UsageError",
    "VoxveilError",
    "anonymize",
    "anonymize_array",
    "demo",
    "models",
    "pool",
]

_LATE = {"audit": "voxveil.auditing.run", "score": "voxveil.auditing.scoring"}


def __getattr__(name: str) -> object:
    """Import the audit only when it is used: it is slow to load, and needs its extra."""
    if name == "activity":
        return import_module("voxveil.activity")
    if name not in _LATE:
        raise AttributeError(f"module 'voxveil' has no attribute {name!r}")
    with needs_extra("audit"):
        return getattr(import_module(_LATE[name]), name)
