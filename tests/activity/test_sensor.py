import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from itertools import islice, pairwise
from types import SimpleNamespace

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

from tests.activity.sounds import KINDS, sound
from tests.helpers import DATA, RATE, STORED, needs_data, save
from voxveil import InputError, ModelError, OutputError, UsageError, activity
from voxveil.activity.deploy import live, messages
from voxveil.activity.features import energies, file_windows, logarithm, windows
from voxveil.cli import app
from voxveil.keys import secret_gaussians


def labels_of(model, content):
    vectors = messages.unpack(model, b"".join(content), "test")["vector"]
    return [model.labels[index] for index in model.probabilities(vectors).argmax(1)]


def logs_of(audio):
    return np.concatenate([logarithm(e) for e, _ in windows([audio[:, None]], RATE, 5)])


def test_energies_against_librosa(speech):
    settings = {"n_fft": 1024, "win_length": 640, "hop_length": 320, "window": "hamming"}
    audio = np.resize(speech, 10 * RATE)
    expected = librosa.feature.melspectrogram(
        y=audio, sr=RATE, n_mels=40, fmin=50, pad_mode="reflect", **settings
    )
    assert expected.shape == (40, 501)
    np.testing.assert_allclose(logarithm(energies(audio)), logarithm(expected.T), atol=0.01)


@given(st.lists(st.integers(0, 12 * 22050), max_size=8), st.sampled_from([16000, 22050]))
def test_blocks_do_not_matter(model, cuts, rate):
    audio = sound("=drip", 12, rate=rate)
    blocks = [audio[a:b] for a, b in pairwise([0, *sorted(cuts), len(audio)])]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "urandom", lambda size: b"\x55" * size)
        whole, cut = (
            list(activity.encode_blocks(b, rate=rate, model=model)) for b in ([audio], blocks)
        )
    assert whole == cut
    assert len(whole) == 3


def test_the_noise_is_gaussian_and_follows_no_seed(model):
    assert stats.kstest(secret_gaussians((50_000,)), "norm").statistic < 0.015
    logs = logs_of(sound("fan")).repeat(400, 0)
    np.random.seed(0)
    first = model.encode(logs)
    np.random.seed(0)
    assert (first != model.encode(logs)).mean() > 0.5
    mean, deviation = model.describe(logs)
    standard = (first * model.weights["step"] - mean) / deviation
    assert (standard.mean(), standard.std()) == pytest.approx((0, 1), abs=0.1)


def test_all_voices_land_in_one_place_and_other_sounds_do_not(model, speech):
    voices = [np.resize(v, 5 * RATE) for v in (speech, speech[::2] / 50, speech.repeat(5)[::4])]
    voices.append(voices[0] + sound("fan") / 3)
    for part in model.describe(logs_of(np.concatenate(voices))):
        assert (part == part[0]).all()
    assert set(labels_of(model, activity.encode_blocks(voices, rate=RATE, model=model))) == {
        "speech"
    }
    fans = model.describe(logs_of(np.concatenate([sound("fan", seed=seed) for seed in (20, 21)])))
    assert (fans[0][0] != fans[0][1]).any()


def test_a_few_words_leave_only_the_label(model, speech):
    audio = sound("fan") / 5
    audio[RATE : RATE + 12000] += speech[8000:20000]
    (mean,), _ = model.describe(logs_of(audio))
    assert (mean == model.weights["places.mean"]).all(1).any()


@needs_data
def test_the_gate_hears_real_speakers_of_other_languages_and_moods(model):
    paths = [p for name in ("languages", "emotion") for p in sorted((DATA / name).rglob("*.*"))]
    paths = [path for path in paths if path.suffix in (".opus", ".flac", ".wav")][::6]
    logs = np.concatenate([logarithm(next(file_windows(p, 5, set()))[0]) for p in paths])
    assert len(paths) > 10
    assert (model.describe(logs)[0][:, None] == model.weights["places.mean"]).all(2).any(1).all()


def test_from_a_recording_to_a_timeline(model_file, tmp_path):
    mono = np.concatenate([sound(kind, 10, seed=30, rate=44100) for kind in KINDS])[:-110250]
    source = save(tmp_path / "day.wav", np.stack([mono, -mono], 1), 44100)
    done = activity.encode(source, tmp_path / "day.vectors", model=model_file)
    assert done.size == (tmp_path / "day.vectors").stat().st_size <= 3 * 160
    timeline = activity.classify(tmp_path / "day.vectors", model=model_file)
    assert timeline.seconds == {"=drip": 10, "fan": 10, "hiss": 7.5, "speech": 0}
    rows = list(csv.DictReader(timeline.table.read_text().splitlines()))
    assert [row["activity"] for row in rows[::2]] == ["'=drip", "fan", "hiss"]
    assert (rows[-1]["start"], rows[-1]["end"]) == ("25.0", "27.5")
    assert timeline.plot.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(OutputError, match="--force"):
        activity.classify(tmp_path / "day.vectors", model=model_file)


def test_a_pipe_is_encoded_as_it_comes_without_pytorch(model, model_file, tmp_path):
    script = "import sys; sys.modules['torch'] = None; from voxveil.cli import main; main()"
    out = tmp_path / "live.vectors"
    command = [sys.executable, "-c", script, "activity", "encode", "-", out, "--model", model_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write((sound("fan", 6) * 32767).astype("<i2").tobytes())
        process.stdin.flush()
        while not out.exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    assert labels_of(model, [out.read_bytes()]) == ["fan"]


def test_a_microphone(model, monkeypatch):
    def stream(rate, size, device, channels, kind, callback):
        assert (device, kind) == ("USB", "float32")
        buffer = np.zeros((size, channels), np.float32)  # PortAudio reuses its buffer.
        for block in np.append(sound("hiss"), sound("fan")).reshape(-1, size, channels):
            buffer[:] = block
            callback(buffer, size, None, None)
        return nullcontext()

    library = SimpleNamespace(InputStream=stream, PortAudioError=OSError)
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    sent = activity.encode_blocks(live.microphone_blocks("USB", RATE, 1), rate=RATE, model=model)
    assert labels_of(model, islice(sent, 2)) == ["hiss", "fan"]


@pytest.mark.parametrize("content", [b"", b"\0", b"RIFF" + bytes(100)])
def test_a_pipe_without_raw_samples(content):
    with pytest.raises(InputError, match="standard input"):
        list(live.raw_blocks(io.BytesIO(content), RATE, 1))


@pytest.mark.parametrize("samples", [1, 700, 5 * RATE + 1])
def test_odd_lengths_and_values_give_one_vector(model, samples):
    for value in (0, np.nan, 1e11):
        audio = np.full(samples, value, np.float32)
        assert len(list(activity.encode_blocks([audio], rate=RATE, model=model))) == 1


def test_without_a_model_the_training_command_is_named(tmp_path):
    call = ["activity", "encode", str(save(tmp_path / "a.wav")), str(tmp_path / "out"), "--json"]
    result = CliRunner().invoke(app, call)
    assert result.exit_code == 2
    assert "voxveil activity train" in json.loads(result.stdout)["error"]


def test_no_input_is_replaced(model_file, home, tmp_path):
    source = save(tmp_path / "a.wav")
    for target in (source, model_file, tmp_path):
        with pytest.raises(UsageError, match="is an input"):
            activity.encode(source, target, model=model_file, force=True)
    with pytest.raises(UsageError, match="is an input"):
        activity.train(home, out=home / "fan/0.wav", force=True)


@given(st.data())
def test_a_damaged_model_is_refused(model_file, data):
    content = bytearray(model_file.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place] ^= 0xFF
    broken = model_file.with_name("broken")
    broken.write_bytes(content[:place] if data.draw(st.booleans()) else content)
    with pytest.raises(ModelError, match="broken: is damaged"):
        activity.Model.load(broken)


def test_files_of_vectors_that_are_cut_or_foreign(model, other, model_file, tmp_path):
    def made(by):
        return b"".join(activity.encode_blocks([sound("fan", 10)], rate=RATE, model=by))

    path, good = tmp_path / "vectors", made(model)
    path.write_bytes(good[:-3])
    assert len(activity.read_vectors(path, model)) == 1
    for content, cause in (
        (b"", "is not from"),
        (good[:20], "cut short"),
        (made(other), "was encoded with model"),
        (good + made(other), "damaged"),
        (good + good, "back in time"),
        (b"VXA\x02" + good[4:], "newer"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            activity.classify(path, model=model_file)
    assert list(tmp_path.iterdir()) == [path]


def test_a_stored_model_still_encodes():
    model = activity.Model.load(STORED / "activity-1.model")
    sent = activity.encode_blocks(map(sound, KINDS), rate=RATE, model=model)
    assert labels_of(model, sent) == list(KINDS)
