"""A user's session, which `test_network.py` runs in a network of its own."""

import pkgutil
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

SCHEDULER_PORT, WORKER_PORT, SERVER_PORT = PORTS = 8786, 8790, 8000
TELEMETRY_DELAY = 10  # Seconds from ONNX Runtime's import to its first report.


def main():
    def start(*arguments, **options):
        process = stack.enter_context(subprocess.Popen([sys.executable, *arguments], **options))
        stack.callback(process.kill)
        return process

    scheduler = f"tcp://127.0.0.1:{SCHEDULER_PORT}"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        # All start before this process imports voxveil, so that none inherits its variable.
        start("-m", "dask", "scheduler", *local)
        start(
            "-m", "dask", "worker", scheduler, *local, "--no-nanny", f"--worker-port={WORKER_PORT}"
        )
        server = start("-m", "voxveil", "asr", "serve", stderr=subprocess.PIPE)
        assert start("-m", "voxveil", "demo", "--out", "demo").wait() == 0
        assert b"Decoding at" in server.stderr.readline()

        import voxveil

        Path("in").mkdir()
        Path("demo/1/original.wav").rename("in/a.wav")
        voxveil.asr.encode("in/a.wav", "a.enc")
        assert voxveil.anonymize("in", "out", scheduler=scheduler).converted
        deadline = time.monotonic() + TELEMETRY_DELAY + 2
        url = f"http://127.0.0.1:{SERVER_PORT}/v1/decode"
        urllib.request.urlopen(url, Path("a.enc").read_bytes()).close()
        for module in pkgutil.walk_packages(voxveil.__path__, "voxveil."):  # And so each library.
            if module.name != "voxveil.__main__":
                import_module(module.name)
        time.sleep(max(deadline - time.monotonic(), 0))


if __name__ == "__main__":
    main()
