"""Hide who is speaking, keep what is said, and measure what still leaks."""

import os
import sys
import warnings
from typing import TYPE_CHECKING

from voxveil.errors import (
    BrokerError,
    ClusterError,
    InputError,
    LeakError,
    ModelError,
    OutputError,
    UnclearError,
    UsageError,
    VoxveilError,
)
from voxveil.lazy import importer

if TYPE_CHECKING:
    from voxveil import activity as activity
    from voxveil import asr as asr
    from voxveil.auditing.run import audit as audit
    from voxveil.auditing.scoring import score as score
    from voxveil.jobs.arrays import anonymize_array
    from voxveil.jobs.demo import demo
    from voxveil.jobs.files import anonymize
    from voxveil.jobs.models import models
    from voxveil.jobs.pool import pool
    from voxveil.jobs.report import Report
    from voxveil.page.server import ui as ui

# ONNX Runtime reads this when it is imported. Without it, it reports to Microsoft.
if "onnxruntime" in sys.modules and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
    warnings.warn(
        "ONNX Runtime was imported before voxveil, and may now send a device id and this "
        "program's path to Microsoft. Import voxveil first, or start the program with "
        "ORT_DISABLE_TELEMETRY=1.",
        RuntimeWarning,
        stacklevel=2,
    )
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "BrokerError",
    "ClusterError",
    "InputError",
    "LeakError",
    "ModelError",
    "OutputError",
    "Report",
    "UnclearError",
    "UsageError",
    "VoxveilError",
    "anonymize",
    "anonymize_array",
    "demo",
    "models",
    "pool",
]

_LATE = {
    "Report": "jobs.report",
    "activity": "activity",
    "anonymize": "jobs.files",
    "anonymize_array": "jobs.arrays",
    "asr": "asr",
    "audit": "auditing.run",
    "demo": "jobs.demo",
    "models": "jobs.models",
    "pool": "jobs.pool",
    "score": "auditing.scoring",
    "ui": "page.server",
}
__getattr__, __dir__ = importer(__name__, _LATE, extra="audit")
