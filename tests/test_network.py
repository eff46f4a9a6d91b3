"""Whole processes, in a network that has only loopback, with their system calls watched."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import voxveil
from tests import network_session
from voxveil.pretrained.hub import models_folder

ROOT = Path(__file__).parents[1]
PATH = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]
TRACED = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto,sendmsg,sendmmsg"]


def holds_data(path):
    return path.is_file() and path.stat().st_size > 0


@pytest.fixture
def watch(tmp_path):
    """Run Python. Return the addresses that it tried, the files that it left, and its stderr."""
    # No other variable: ONNX Runtime keeps quiet by itself where it sees one like `CI`.
    variables = {"PATH": PATH, "HOME": tmp_path / "home", "TMPDIR": tmp_path / "home/tmp"}
    variables |= {name: os.environ[name] for name in os.environ if name.startswith("PYTHON")}
    variables["VOXVEIL_MODELS"] = models_folder()
    variables["TMPDIR"].mkdir(parents=True)
    traced = [*ISOLATED, *TRACED, "-o", tmp_path / "trace"]
    for tool in ("unshare", "ip", "strace"):
        if not shutil.which(tool, path=PATH):
            pytest.skip(f"{tool} is not installed")
    if subprocess.run([*traced, "true"], env=variables).returncode:
        pytest.skip("this system allows no network namespace, or no tracing")

    def run(*arguments):
        command = [*traced, sys.executable, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        calls = (tmp_path / "trace").read_text()
        tried = re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', calls)
        home = variables["HOME"]
        left = {str(path.relative_to(home)) for path in home.rglob("*") if holds_data(path)}
        return {(host, int(port)) for port, host in tried}, left, done.stderr

    return run


def test_commands_the_api_and_workers_reach_only_what_they_are_given(watch):
    voxveil.models(all=True)
    tried, left, said = watch(network_session.__file__)
    # To learn its own address, a worker aims an unused UDP socket at the scheduler's port 80.
    assert tried <= {("127.0.0.1", port) for port in (*network_session.PORTS, 80)}
    assert ("127.0.0.1", network_session.SERVER_PORT) in tried
    assert not [name for name in left if not re.search("matplotlib|fontconfig", name)]
    assert "ONNX Runtime" not in said


CARELESS = """
import socket, onnxruntime, voxveil
with socket.create_server(("127.0.0.1", 4321)):
    socket.create_connection(("127.0.0.1", 4321)).close()
"""


def test_a_program_that_imports_onnx_runtime_first_is_seen_and_warned(watch):
    """This is also the control: the watcher sees a connection and the telemetry's files."""
    tried, left, said = watch("-c", CARELESS)
    assert ("127.0.0.1", 4321) in tried
    assert {"deviceid", "onnxruntime.db"} <= {Path(name).name for name in left}
    assert "Import voxveil first" in said


@pytest.mark.parametrize("package", ["benchmarks", "recipes"])
def test_our_scripts_may_import_onnx_runtime_first(package, watch):
    code = f"import sys; sys.path.append({str(ROOT)!r}); import {package}, onnxruntime, voxveil"
    assert watch("-c", code) == (set(), set(), "")
