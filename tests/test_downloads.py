"""Downloads, from a stand-in for the hub on loopback."""

import hashlib
import http.server
import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import pytest
from huggingface_hub import constants

from voxveil import ModelError
from voxveil.errors import DiskFullError
from voxveil.pretrained.hub import Pin, adopt, fetch
from voxveil.pretrained.verifier import find_verifier

MODEL = hashlib.shake_128(b"model").digest(300_000)
PIN = Pin("a/b", "0" * 40, "model", len(MODEL), hashlib.sha256(MODEL).hexdigest())


class Hub(http.server.BaseHTTPRequestHandler):
    """Redirects to a store, as the hub does. Each reply ends at the next of `server.cuts`."""

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, dict(self.headers)))
        if server.status or self.path != "/store":
            self.send_response(server.status or 302)
            self.send_header("Location", "/store")
            return self.end_headers()
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked and server.resumes else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(server.content) - start)
        self.end_headers()
        body = server.content[start : server.cuts.pop(0) if server.cuts else None]
        server.sent += len(body)
        return self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        vars(server).update(content=MODEL, cuts=[], requests=[], resumes=True, sent=0, status=None)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("VOXVEIL_MODELS", str(tmp_path / "models"))
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        serve_from(server.server_port, monkeypatch)
        yield server
        server.shutdown()


def serve_from(port, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")
    template = f"http://127.0.0.1:{port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "download.lock")
    return {path.name: path.read_bytes() for path in found}


def test_the_hub_gets_no_token_and_nothing_about_the_machine(hub, tmp_path):
    code = (
        "import huggingface_hub.constants\n"  # A program may have loaded the hub's settings first.
        "from voxveil.pretrained import hub, verifier\n"
        f"hub.fetch(hub.Pin(*{astuple(PIN)})); verifier.find_verifier('c/d/own.onnx')"
    )
    home = tmp_path / "home"
    home.mkdir()
    names = ("PYTHONPATH", "VOXVEIL_MODELS", "HF_ENDPOINT")
    variables = {name: os.environ.get(name, "") for name in names}
    variables |= {"HOME": str(home), "HF_TOKEN": "made-up-for-this-test"}
    subprocess.run([sys.executable, "-c", code], env=variables, check=True)
    paths = [f"/a/b/resolve/{PIN.revision}/model", "/store", "/c/d/resolve/main/own.onnx", "/store"]
    assert [path for path, _ in hub.requests] == paths
    for _, headers in hub.requests:
        assert headers.pop("User-Agent") == "voxveil"
        # The trace id is a new random number for each download.
        assert set(headers) <= {
            "Host",
            "Accept",
            "Accept-Encoding",
            "Connection",
            "X-Amzn-Trace-Id",
        }
    assert files(tmp_path) == {"model": MODEL, "own.onnx": MODEL}


def test_a_cut_download_resumes_by_itself_and_in_the_next_run(hub, tmp_path):
    hub.cuts = [50_000, 100_000, 100_000]
    with pytest.raises(ModelError, match=r"closed connection.*repeat the command to resume"):
        fetch(PIN)
    assert files(tmp_path) == {"model.part": MODEL[:100_000]}
    fetch(PIN)
    assert (files(tmp_path), hub.sent) == ({"model": MODEL}, len(MODEL))


def test_a_server_that_cannot_resume_gives_a_whole_file_too(hub, tmp_path):
    hub.cuts, hub.resumes = [100_000], False
    fetch(PIN)
    assert files(tmp_path) == {"model": MODEL}


@pytest.mark.parametrize("finish", ["whole part", "folder"])
def test_a_part_goes_when_the_file_is_whole_without_a_download(finish, hub, tmp_path):
    PIN.path.parent.mkdir(parents=True)
    PIN.part.write_bytes(MODEL if finish == "whole part" else MODEL[:9])
    if finish == "folder":
        (tmp_path / "carried").write_bytes(MODEL)
        adopt([PIN], tmp_path)
    fetch(PIN)
    assert (files(PIN.path.parent), hub.requests) == ({"model": MODEL}, [])


@pytest.mark.parametrize("content", [MODEL[:9], MODEL[::-1], MODEL * 2], ids=len)
def test_a_wrong_file_is_not_kept(content, hub, tmp_path):
    hub.content = content
    with pytest.raises(ModelError, match="the download is damaged"):
        fetch(PIN)
    assert not files(tmp_path)


def test_a_file_without_a_pin_says_that_it_starts_again(hub, tmp_path):
    hub.cuts = [100_000]
    with pytest.raises(ModelError, match="start it again"):
        find_verifier("c/d/own.onnx")
    assert not files(tmp_path)
    assert find_verifier("c/d/own.onnx").read_bytes() == MODEL
    hub.content = b"another"
    assert find_verifier("c/d/large/own.onnx").read_bytes() == b"another"


def test_two_runs_share_one_download(hub):
    with ThreadPoolExecutor(2) as pool:
        assert [path.read_bytes() for path in pool.map(fetch, [PIN] * 2)] == [MODEL] * 2
    assert hub.sent == len(MODEL)


@pytest.mark.parametrize(
    ("status", "cause"),
    [(401, "no such public file"), (404, "no such public file"), (429, "Too Many Requests")],
)
def test_a_refusal_is_named(status, cause, hub, tmp_path):
    hub.status = status
    with pytest.raises(ModelError, match=cause):
        fetch(PIN)
    assert not files(tmp_path)


def test_a_fault_of_the_network_is_named(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        serve_from(silent.getsockname()[1], monkeypatch)
        with pytest.raises(ModelError, match="refused"):
            fetch(PIN)
        silent.listen()
        with pytest.raises(ModelError, match="timed out"):
            fetch(PIN)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
            fetch(PIN)
    assert not files(tmp_path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_not_blamed_on_the_network(hub):
    PIN.path.parent.mkdir(parents=True)
    PIN.part.symlink_to("/dev/full")
    with pytest.raises(DiskFullError):
        fetch(PIN)
