"""The scripts behind the figures in docs/results.md."""

import os

import voxveil  # noqa: F401 - Before any script imports ONNX Runtime, to turn its telemetry off.

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Some scripts download through transformers.
