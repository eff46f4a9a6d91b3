import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.helpers import save
from voxveil.cli import app
from voxveil.engine.voices import Strategy
from voxveil.methods import METHODS
from voxveil.redact.request import KINDS

pytestmark = pytest.mark.usefixtures("hum")


def call(*arguments):
    return CliRunner().invoke(app, ["anonymize", *map(str, arguments), "--method", "hum"])


def test_the_summary_names_what_was_left_out(tmp_path):
    save(tmp_path / "in/good.wav")
    (tmp_path / "in/[red]\x1b[2J\nbad.wav").touch()
    (tmp_path / "in/notes.txt").touch()
    result = call(tmp_path / "in", tmp_path / "out")
    assert result.exit_code == 1
    assert result.stderr == f"error: {tmp_path}/in/[red]\\x1b[2J\\nbad.wav: is empty\n"
    assert "notes.txt" in result.stdout
    assert "File names were kept" in result.stdout


def test_json_is_all_that_is_printed(tmp_path):
    source = save(tmp_path / "in.wav")
    done = call(source, tmp_path / "out.wav", "--json")
    assert done.exit_code == 0
    assert json.loads(done.stdout)["converted"][0]["seconds"] == 2
    again = call(source, tmp_path / "out.wav", "--json")
    assert again.exit_code == 1
    assert "--force" in json.loads(again.stdout)["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["gone.wav", "out.wav"],
        ["in.wav", "out.xyz"],
        ["in.wav", "in.wav", "--force"],
        ["in.wav", "out.wav", "--strategy", "perm"],
        ["in.wav", "out.wav", "--keep", "picture,voice"],
        ["in.wav", "out.wav", "--jobs", "0"],
        ["in.wav", "out.wav", "--unclear", "guess"],
    ],
)
def test_a_wrong_call_gets_one_line_and_exit_2(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = save(tmp_path / "in.wav")
    result = call(*arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    "command",
    ["score a b", "pool a b", "activity classify a", "activity train a", "asr decode a", "demo a"],
)
def test_every_kind_of_command_explains_an_error(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, [*command.split(), "--json"])
    assert result.exit_code in (1, 2)
    assert result.stderr == f"error: {json.loads(result.stdout)['error']}\n"


def test_the_help_loads_no_numerical_library_and_names_every_choice():
    code = "import sys, voxveil.cli; assert not {'numpy', 'av', 'fastapi'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
    shown = CliRunner().invoke(app, ["anonymize", "--help"], env={"COLUMNS": "200"}).stdout
    assert all(name in shown for name in (*METHODS.keys() - {"hum"}, *KINDS, *Strategy))
