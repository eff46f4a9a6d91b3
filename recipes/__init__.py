"""The scripts that make the shipped weights."""

import voxveil  # noqa: F401 - Before any script imports ONNX Runtime, to turn its telemetry off.
