"""Build an ONNX graph at its first use, keep it, and open it."""

import inspect
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

import onnxruntime

from voxveil.cache import digest, file_digest, once
from voxveil.dsp import Floats
from voxveil.errors import ModelError
from voxveil.parallel import granted
from voxveil.pretrained.hub import models_folder
from voxveil.storage import atomic, temporary_folder

if TYPE_CHECKING:
    from onnx import ModelProto

Session: TypeAlias = onnxruntime.InferenceSession

UNUSED_GRAPH_LIFETIME = 30 * 24 * 3600
"""Seconds. Until then, another install that shares the folder may still need the graph."""

# For where the variable in `voxveil/__init__.py` comes too late, and for Windows' event tracing.
onnxruntime.disable_telemetry_events()


def built(name: str, build: Callable[[], "ModelProto"], *uses: ModuleType) -> Path:
    """Return the kept graph, and build it first if need be. See `graph_path` for the arguments."""
    path = graph_path(f"{name}.onnx", build, *uses)
    if not path.exists():
        content = build().SerializeToString()
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    return path


def graph_path(name: str, build: Callable[..., object], *uses: ModuleType) -> Path:
    """Return where to keep what `build` makes, and mark it as used.

    The path holds a digest of the code: the file of `build`, `graph.py`, and the modules in `uses`,
    which are all others that shape the graph. `name` must tell apart any arguments and weights.
    """
    function = build.func if isinstance(build, partial) else build
    files = [Path(inspect.getfile(code)) for code in (function, *uses)]
    code = digest(*map(_source_digest, [*files, Path(__file__).with_name("graph.py")]))
    path = models_folder() / "graphs" / f"{code[:16]}-{name}"
    with suppress(OSError):  # The folder may be read-only, or not there yet.
        if path.exists():
            os.utime(path)
        else:
            _remove_unused(path.parent)
    return path


_source_digest = cache(file_digest)


def _remove_unused(folder: Path) -> None:
    # Moved away first, so that half of a folder is never taken for a whole graph.
    with temporary_folder(folder) as trash:
        for path in list(folder.iterdir()):
            with suppress(OSError):  # Another run may have taken it.
                status = path.stat()
                # A user who may only read the file still moves its time of access.
                if time.time() - max(status.st_mtime, status.st_atime) > UNUSED_GRAPH_LIFETIME:
                    path.rename(trash / path.name)


def open_session(path: Path | bytes, threads: int = 1) -> Session:
    """Open a graph whose calls each use so many threads. Many callers may share it."""
    _set_up()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It starves others.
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
