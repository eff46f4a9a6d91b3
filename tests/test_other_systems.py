"""What Windows does differently, imitated here."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import voxveil
from tests.helpers import save
from voxveil.page.scratch import scratch
from voxveil.pretrained.hub import Pin, fetch
from voxveil.storage import check_output, temporary_folder


def test_a_name_outside_the_code_page_does_not_fail_a_finished_job(tmp_path):
    save(tmp_path / "in/Łódź 李.wav")
    (tmp_path / "in/Zoë 李.txt").touch()
    command = [sys.executable, "-m", "voxveil", "anonymize", "in", "出", "--method", "mcadams"]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert "Zoë \\u674e.txt" in done.stdout.decode("cp1252")
    assert (tmp_path / "出/Łódź 李.wav").exists()


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: check_output(folder / "new/out.wav", [], force=False),
        lambda folder: temporary_folder(folder).__enter__(),
        lambda _: scratch().__enter__(),
        lambda _: fetch(Pin("a/b", "0", "model", 1, "0")),
    ],
    ids=["output", "folder", "page", "download"],
)
def test_a_folder_without_write_rights_is_tried_once(use, tmp_path, monkeypatch):
    """On Windows, `tempfile` and file locks take such a refusal for a name that is in use."""
    refused = []

    def refusing(function):
        def call(path, *arguments, **options):
            if Path(path).is_relative_to(tmp_path) and not os.path.exists(path):
                refused.append(Path(path))
                raise PermissionError(13, "Permission denied", path)
            return function(path, *arguments, **options)

        return call

    for name in ("ui", "a--b"):
        (tmp_path / name).mkdir()
    for name in ("VOXVEIL_CACHE", "VOXVEIL_MODELS"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("open", "mkdir"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    with pytest.raises(voxveil.OutputError, match="choose a folder that you may write to"):
        use(tmp_path)
    assert [path.suffix for path in refused] == [".part"]


def test_no_module_gives_tempfile_a_folder():
    for module in Path(voxveil.__file__).parent.rglob("*.py"):
        assert not re.search(r"(Temporary\w+|mk[sd]temp)\([^)]*\bdir=", module.read_text("utf-8"))
