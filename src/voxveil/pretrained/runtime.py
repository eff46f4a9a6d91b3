"""Build an ONNX graph at its first use, keep it, and open it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import onnxruntime

from voxveil.cache import once
from voxveil.dsp import Floats
from voxveil.errors import ModelError
from voxveil.parallel import granted
from voxveil.pretrained.hub import models_folder
from voxveil.storage import atomic

if TYPE_CHECKING:
    from onnx import ModelProto

Session: TypeAlias = onnxruntime.InferenceSession

# For where the variable in `voxveil/__init__.py` comes too late, and for Windows' event tracing.
onnxruntime.disable_telemetry_events()


def built(name: str, build: Callable[[], "ModelProto"]) -> Path:
    """Return the kept graph. Its `name` must change whenever `build` does."""
    path = models_folder() / "graphs" / f"{name}.onnx"
    if not path.exists():
        content = build().SerializeToString()
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    return path


def open_session(path: Path | bytes, threads: int = 1) -> Session:
    """Open a graph whose calls each use so many threads. Many callers may share it."""
    _set_up()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry(
        "session.intra_op.allow_spinning", "0"
    )  # It starves other programs.
    options.enable_mem_pattern = False  # Lengths differ from call to call.
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = 4
    try:
        return Session(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # The runtime's exceptions have no narrower common base.
        name = "the model" if isinstance(path, bytes) else path
        raise ModelError(f"{name}: is not a usable ONNX model; delete or replace it") from error


class Flexible:
    """A graph that uses the cores which its caller was granted. It is opened when first run."""

    def __init__(self, path: Path | bytes) -> None:
        self._open = once(partial(open_session, path))

    def run(self, **inputs: Floats) -> list[Floats]:
        """Return all outputs."""
        return list(self._open(granted.get()).run(None, inputs))


@cache
def _set_up() -> None:
    """Give all graphs one pool of working memory. Each would otherwise keep its own peak."""
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    onnxruntime.create_and_register_allocator(memory, onnxruntime.OrtArenaCfg({}))
