"""Time a process of its own (on Linux).

python -m benchmarks.speed.timing MODULE:FUNCTION ARGUMENTS ...

That calls the function with each JSON pair of arguments and options, while time allows. It prints
the median time of the calls after the first, or that of the only call.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pkgutil import resolve_name

_ENOUGH = 5  # Seconds of warm calls.


def measure(*arguments: object, threads: int | None = None) -> tuple[float, float, bytes]:
    """Run a module with an empty cache. Return its seconds, peak memory in GB and output."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as log:
        # An installed program has its bytecode.
        variables = os.environ | {"VOXVEIL_CACHE": cache, "PYTHONDONTWRITEBYTECODE": ""}
        if threads:
            variables |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads))
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=variables) as child:
            printed = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            log.seek(0)
            raise SystemExit(f"failed: {' '.join(command)}\n{log.read().decode()[-2000:]}")
    return seconds, usage.ru_maxrss / 1e6, printed


def call(place: str, *calls: tuple, threads: int | None = None) -> tuple[float, float, float]:
    """Return the seconds and the memory of the whole process, and the seconds of a call."""
    texts = (json.dumps(one, default=str) for one in calls)
    seconds, memory, printed = measure(__name__, place, *texts, threads=threads)
    return seconds, memory, float(printed.split()[-1])


if __name__ == "__main__":
    function, caches, times = resolve_name(sys.argv[1]), os.environ.get("VOXVEIL_CACHE"), []
    for arguments, options in map(json.loads, sys.argv[2:]):
        os.environ["VOXVEIL_CACHE"] = tempfile.mkdtemp(dir=caches)
        began = time.perf_counter()
        function(*arguments, **options)
        times.append(time.perf_counter() - began)
        if sum(times[1:]) > _ENOUGH:
            break
    print(statistics.median(times[1:] or times))
