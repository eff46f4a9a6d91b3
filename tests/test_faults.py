"""Whatever stops a run, it leaves no half of a file, and says what to do."""

import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

import voxveil
from tests.helpers import Hum, babble, is_writing, save
from voxveil.storage import atomic

COMMAND = [sys.executable, "-m", "voxveil", "anonymize"]


def start(*arguments, cwd, prepare=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)):
    return subprocess.Popen(
        [*COMMAND, *arguments], cwd=cwd, stderr=subprocess.PIPE, text=True, preexec_fn=prepare
    )


def wait_until_writing(process, folder):
    while not is_writing(process, folder):
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(("source", "target"), [("in", "out"), ("in/a.wav", "out/a.wav")])
def test_a_signal_leaves_no_partial_file(number, source, target, speech, tmp_path):
    save(tmp_path / "in/a.wav", np.tile(speech, 300))
    with start(source, target, cwd=tmp_path) as process:
        wait_until_writing(process, tmp_path / "out")
        named = list(tmp_path.glob("out/*"))
        process.send_signal(number)
        said = process.communicate()[1]
    if number == signal.SIGKILL:
        # Only where files cannot be written without a name does a hidden one remain.
        assert list(tmp_path.glob("out/*")) == named
        assert all(path.match(".voxveil-*.part") for path in named)
        return
    assert (process.returncode, list(tmp_path.glob("out/*"))) == (128 + number, [])
    assert said.splitlines()[-1].endswith("repeat the command to do the rest.")
    assert "Traceback" not in said


def test_a_second_run_into_a_folder_is_refused(speech, tmp_path):
    save(tmp_path / "in/a.wav", np.tile(speech, 300))
    with start("in", "out", cwd=tmp_path) as first:
        wait_until_writing(first, tmp_path / "out")
        for private in (None, tmp_path / "other"):
            with pytest.raises(voxveil.UsageError, match="another run is writing to it; wait"):
                voxveil.anonymize(tmp_path / "in", tmp_path / "out", private=private)
        assert is_writing(first, tmp_path / "out")
        first.terminate()


def test_of_two_writers_one_wins_whole(tmp_path):
    with pytest.raises(voxveil.OutputError, match="exists already"):  # noqa: SIM117
        with atomic(tmp_path / "a", replace=False) as slow:
            slow.write_text("slow")
            with atomic(tmp_path / "a", replace=False) as quick:
                quick.write_text("quick")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "quick")]


@pytest.mark.parametrize("ending", ["wav", "flac", "m4a"])
def test_a_write_that_fails_midway_leaves_nothing(ending, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    save(tmp_path / "in.wav", babble(30))
    arguments = "in.wav", f"out/a.{ending}", "--method", "voicemask"
    with start(*arguments, cwd=tmp_path, prepare=limit) as process:
        (line,) = process.communicate()[1].splitlines()
    assert line.startswith(f"error: out/a.{ending}: cannot be written")
    assert (process.returncode, list(tmp_path.glob("out/*"))) == (1, [])


@pytest.mark.parametrize(("source", "target"), [("in", "out"), ("in/a.wav", "a.wav")])
def test_a_read_only_folder_is_named(source, target, tmp_path, monkeypatch):
    def refusing(function):
        def call(path, *arguments, **options):
            if os.fspath(path).startswith(str(tmp_path / "locked")):
                raise PermissionError(13, "Permission denied", path)
            return function(path, *arguments, **options)

        return call

    save(tmp_path / "in/a.wav")
    (tmp_path / "locked").mkdir()
    for name in ("open", "mkdir"):  # A folder's mode would not stop root.
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    with pytest.raises(voxveil.OutputError, match=r"locked.*choose a folder that you may write to"):
        voxveil.anonymize(tmp_path / source, tmp_path / "locked" / target, method=Hum())
    assert not list((tmp_path / "locked").iterdir())


def sparse(path, size, start=b""):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def wav(path, channels=1, rate=16000, size=10**6):
    """Write a header in 8 bits, and a body of zeros that takes no room."""
    soundfile.write(path, np.zeros((1, channels)), rate, "PCM_U8", format="W64")
    header = bytearray(path.read_bytes())
    at = header.index(b"data") + 16
    header[16:24], header[at : at + 8] = (n.to_bytes(8, "little") for n in (size, size - at + 16))
    return sparse(path, size, header)


PAST_A_LIMIT = {
    "64 channels": lambda d: ["anonymize", wav(d / "a.w64", channels=65), d / "b.wav"],
    "384000 Hz": lambda d: ["anonymize", wav(d / "a.w64", rate=10**6), d / "b.wav"],
    "240 hours": lambda d: ["anonymize", wav(d / "a.w64", rate=4000, size=4 * 10**9), d / "b.wav"],
    "100 MB": lambda d: [
        *("anonymize", save(d / "a.wav"), d / "b.wav"),
        *("--mute", sparse(d / "a.csv", 10**9, b"start,end\n")),
    ],
    "2000 MB": lambda d: ["score", sparse(d / "a", 3 * 10**9, b"a b 1\n"), d / "a"],
    "is not an encoding": lambda d: ["asr", "decode", sparse(d / "a.enc", 10**10)],
}


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_with_little_memory_and_work(cause, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (800 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = [*COMMAND[:-1], *PAST_A_LIMIT[cause](tmp_path)]
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=variables)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line, f"{tmp_path}/a" in line) == (1, True, True)


PLAYLISTS = {
    "m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.wav\n#EXT-X-ENDLIST\n",
    "wav": "ffconcat version 1.0\nfile other.wav\n",
    "mp3": "ffconcat version 1.0\nfile other.wav\n",
    "idx": "# VobSub index file, v7\nid: en, index: 0\n",
}


@pytest.mark.parametrize("ending", PLAYLISTS)
def test_a_playlist_opens_no_other_file(ending, tmp_path):
    """Whoever opened one of these pipes would wait for ever."""
    for name in ("other.wav", "list.sub"):
        os.mkfifo(tmp_path / name)
    (tmp_path / f"list.{ending}").write_text(PLAYLISTS[ending])
    command = [*COMMAND, f"list.{ending}", "out.wav"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stderr.startswith(f"error: list.{ending}: ")
    assert not (tmp_path / "out.wav").exists()
