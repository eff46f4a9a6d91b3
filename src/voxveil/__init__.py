"""Hide who is speaking, keep what is said, and measure what still leaks."""

from voxveil.errors import InputError, LeakError, ModelError, OutputError, UsageError, VoxveilError
from voxveil.jobs.arrays import anonymize_array
from voxveil.jobs.demo import demo
from voxveil.jobs.files import anonymize
from voxveil.jobs.models import models
from voxveil.jobs.report import Report

__all__ = [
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
]
