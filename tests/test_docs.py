"""Fenced examples are run. Indented commands, which need a server or hours, are only parsed."""

import os
import re
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import typer

import voxveil
from docs import reference
from tests.activity.sounds import KINDS, sound
from tests.helpers import RATE, encode, save
from voxveil.cli import app
from voxveil.dsp.signal import resample
from voxveil.tools.demo import TEXT

ROOT = Path(__file__).parents[1]
PAGES = {
    str(p.relative_to(ROOT)): p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
EXAMPLES = {
    name: found
    for name, page in PAGES.items()
    if (found := re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.fixture
def desk(speech, tmp_path):
    """The files that the examples speak of."""
    encode(tmp_path / "interview.m4a", [speech[:, None]], RATE, "aac")
    for name in ("speech.wav", "day.wav", "raw/monday.wav"):
        save(tmp_path / name, speech)
    people = dict(zip("abcdef", np.linspace(0.85, 1.4, 6), strict=True))
    ids = list(product(people, "12"))
    for who, number in ids:
        voice = resample(speech, RATE * people[who] * (1 + 0.01 * int(number)), RATE)
        save(tmp_path / f"interviews/{who}/{number}.wav", voice)
    pairs = list(product(people, repeat=2))
    lists = {
        "dev/wav.scp": [f"{who}{n} ../../interviews/{who}/{n}.wav" for who, n in ids],
        "dev/utt2spk": [f"{who}{n} {who}" for who, n in ids],
        "dev/text": [f"{who}{n} {TEXT}" for who, n in ids],
        "dev/enrolls": [f"{who}1" for who in people],
        "dev/trials": [f"{a} {b}2 {'non' * (a != b)}target" for a, b in pairs],
        "scores": [f"{a} {b}2 {int(a == b)}" for a, b in pairs],
    }
    (tmp_path / "data/dev").mkdir(parents=True)
    for name, lines in lists.items():
        (tmp_path / "data" / name).write_text("\n".join(lines))
    for kind, seed in product(list(KINDS)[:2], range(6)):
        save(tmp_path / f"recordings/{kind}/{seed}.wav", sound(kind, seed=seed))
    return tmp_path


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, desk):
    voxveil.models(all=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in EXAMPLES[page]:
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        variables = os.environ | {"PATH": path, "HF_HUB_OFFLINE": "1"}
        done = subprocess.run(command, cwd=desk, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_commands_options_links_and_paths_exist(page):
    text = PAGES[page].read_text("utf-8")
    for line in re.findall(r"^    voxveil (.*(?:\n {8,}\S.*)*)", text, re.M):
        command, words = typer.main.get_command(app), shlex.split(line.replace("\\\n", ""), True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in one.opts + one.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, line
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
    for path in re.findall(r"`((?:\w+/)+\w+\.py)`", text):
        assert (ROOT / path).exists() or (ROOT / "src/voxveil" / path).exists(), path


def test_each_guarantee_names_a_test_that_exists():
    section = PAGES["docs/threat-model.md"].read_text("utf-8").partition("| Guarantee |")[2]
    _, *rows = re.findall(r"^\|.*", section, re.M)
    assert rows
    for row in rows:
        named = re.findall(r"`([\w/]+\.py)::(\w+)`", row)
        assert named, row
        for file, name in named:
            assert f"def {name}(" in (ROOT / "tests" / file).read_text("utf-8"), name


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text("utf-8") == reference.text()
