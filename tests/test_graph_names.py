"""A kept graph follows its code, and goes when nobody has used it for long."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import voxveil
from voxveil.pretrained.graph import Graph
from voxveil.pretrained.runtime import built

DAY = 24 * 3600
BUILDER = """
import helper
from voxveil.pretrained.runtime import built

class Model:
    def SerializeToString(self):
        print("built")
        return b""

built("toy", lambda: Model(), helper)
"""


@pytest.fixture(autouse=True)
def _own_models(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXVEIL_MODELS", str(tmp_path / "models"))


def echo():
    graph = Graph({}, quantize=False)
    return graph.model({"x": 1}, {"y": graph.op("Identity", "x")})


def test_a_graph_is_built_again_exactly_when_its_code_changes(tmp_path):
    def builds():
        command = [sys.executable, "-B", install / "builder.py"]
        return subprocess.run(command, capture_output=True, check=True).stdout != b""

    install = tmp_path / "install"
    ignored = shutil.ignore_patterns("*.safetensors", "__pycache__")
    shutil.copytree(Path(voxveil.__file__).parent, install / "voxveil", ignore=ignored)
    (install / "builder.py").write_text(BUILDER)
    (install / "helper.py").touch()
    assert builds()
    install = install.rename(tmp_path / "moved")
    for file in ("builder.py", "helper.py", "voxveil/pretrained/graph.py", "voxveil/errors.py"):
        with (install / file).open("a") as source:
            source.write("CHANGED = True\n")
        assert builds() == (file != "voxveil/errors.py")


def test_only_graphs_that_were_unused_for_long_are_removed():
    def last_used(path, written, read):
        os.utime(path, (time.time() - read * DAY, time.time() - written * DAY))

    old, recent, read, used = (built(name, echo) for name in ("old", "recent", "read", "used"))
    folder = old.with_name("old folder")
    folder.mkdir()
    (folder / "model.bin").touch()
    for path in (old, folder, used):
        last_used(path, 31, 31)
    last_used(recent, 29, 29)
    last_used(read, 400, 1)
    assert built("used", echo) == used
    assert old.exists()
    new = built("new", echo)
    assert set(new.parent.iterdir()) == {recent, read, used, new}
