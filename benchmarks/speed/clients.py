"""Start one of our servers, use it, and stop it."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx


@contextmanager
def _served(*arguments: str):
    command = [sys.executable, "-m", "voxveil", *arguments, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            with httpx.Client(timeout=600, trust_env=False) as client:
                yield client, re.search(r"http://[^\s;]+", server.stdout.readline())[0]
        finally:
            server.terminate()


def page(source: str) -> None:
    form = b'{"mute": [], "speakers": null, "tone": false}'
    with _served("ui", "--no-browser") as (client, url):
        content = form + Path(source).read_bytes()
        client.post(f"{url}convert/1?form={len(form)}", content=content).raise_for_status()


def recognition(encoding: str, requests: int) -> None:
    content = Path(encoding).read_bytes()
    with _served("asr", "serve") as (client, url), ThreadPoolExecutor(16) as pool:
        for reply in pool.map(lambda _: client.post(url, content=content), range(requests)):
            reply.raise_for_status()
