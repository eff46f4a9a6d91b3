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
    from voxveil.batch.report import Report
    from voxveil.batch.run import anonymize
    from voxveil.methods import Method
    from voxveil.page.server import ui as ui
    from voxveil.pipeline.arrays import anonymize_array
    from voxveil.timeline import Conversion, Segment, TimeMap
    from voxveil.tools.demo import demo
    from voxveil.tools.models import models
    from voxveil.tools.pool import pool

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
    "Conversion",
    "InputError",
    "LeakError",
    "Method",
    "ModelError",
    "OutputError",
    "Report",
    "Segment",
    "TimeMap",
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
    "Conversion": "timeline",
    "Method": "methods",
    "Report": "batch.report",
    "Segment": "timeline",
    "TimeMap": "timeline",
    "activity": "activity",
    "anonymize": "batch.run",
    "anonymize_array": "pipeline.arrays",
    "asr": "asr",
    "audit": "auditing.run",
    "demo": "tools.demo",
    "models": "tools.models",
    "pool": "tools.pool",
    "score": "auditing.scoring",
    "ui": "page.server",
}
__getattr__, __dir__ = importer(__name__, _LATE, extra="audit")
