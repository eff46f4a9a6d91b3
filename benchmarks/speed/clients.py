"""Start one of our servers, use it, and stop it."""

import json
import queue
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client

_ROOMS = 50


@contextmanager
def _running(*command: object):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes) as server:
        try:
            yield server
        finally:
            server.terminate()


@contextmanager
def _served(*arguments: str):
    with (
        _running(sys.executable, "-m", "voxveil", *arguments, "--port", 0) as server,
        httpx.Client(timeout=600, trust_env=False) as client,
    ):
        yield client, re.search(r"http://[^\s;]+", server.stdout.readline())[0]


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


def hub(vectors: str, count: int, model: str | None = None) -> None:
    """Send a round of messages from each room, wait for the states, and so on.

    Without a `model`, the plain hub answers.
    """
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = ["voxveil", "activity", "serve", f"mqtt://127.0.0.1:{port}", "--model", model]
    plain = ["benchmarks.speed.timing", "benchmarks.speed.plain:listen", json.dumps([[port], {}])]
    content, heard = Path(vectors).read_bytes(), queue.SimpleQueue()
    size, client = len(content) // count, Client(CallbackAPIVersion.VERSION2)
    client.on_message = lambda *message: heard.put(message)
    with _running(shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-p", port) as broker:
        next(line for line in broker.stdout if line.endswith("running\n"))
        client.connect("127.0.0.1", port)
        client.subscribe("voxveil/activity/#")
        client.loop_start()
        with _running(sys.executable, "-m", *(server if model else plain)) as listener:
            listener.stdout.readline()
            for first in range(0, count, _ROOMS):
                numbers = range(first, min(first + _ROOMS, count))
                for n in numbers:
                    client.publish(f"voxveil/vectors/{n - first}/a", content[n * size :][:size], 1)
                for _ in numbers:
                    heard.get(timeout=30)
