"""What a verifier is given, against Kaldi's formulas with each toolkit's settings."""

import numpy as np
import pytest

import voxveil
from tests.helpers import babble
from voxveil.pretrained import hub, verifier
from voxveil.pretrained.graph import Graph


def kaldi_bands(audio, window):
    frames = np.lib.stride_tricks.sliding_window_view(audio * 32768.0, 400)[::160]
    frames = frames - frames.mean(1, keepdims=True)
    frames = frames - 0.97 * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * window, 512)) ** 2
    mels = np.log1p(np.fft.rfftfreq(512, 1 / 16_000) / 700)
    edges = np.linspace(np.log1p(20 / 700), mels[-1], 82)
    triangles = [np.interp(mels, edges[band : band + 3], [0, 1, 0]) for band in range(80)]
    return np.log(power @ np.transpose(triangles))


@pytest.mark.parametrize(
    ("input_name", "window"),
    [("feats", np.hamming(400)), ("feature", np.hanning(400) ** 0.85)],
    ids=["WeSpeaker", "3D-Speaker"],
)
def test_each_model_gets_the_input_that_it_was_trained_on(
    input_name, window, tmp_path, monkeypatch
):
    monkeypatch.setenv("VOXVEIL_MODELS", str(tmp_path))
    graph = Graph({}, quantize=False)
    echo = graph.model({input_name: 3}, {"out": graph.op("Identity", input_name)})
    (tmp_path / "echo.onnx").write_bytes(echo.SerializeToString())
    audio = babble(1)
    given = verifier.Verifier(tmp_path / "echo.onnx").embed(audio).reshape(-1, 80)
    expected = kaldi_bands(audio, window)
    np.testing.assert_allclose(given, expected - expected.mean(0), atol=0.01)


@pytest.mark.parametrize("file", ["", "/voxceleb_resnet34_LM.onnx"])
def test_another_file_does_not_pass_for_the_default(file, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXVEIL_MODELS", str(tmp_path))
    monkeypatch.setattr(hub, "_download", lambda *_: "no network")
    verifier.DEFAULT_PIN.path.parent.mkdir()
    verifier.DEFAULT_PIN.path.write_bytes(b"another model")
    with pytest.raises(voxveil.ModelError, match="no network"):
        verifier.find_verifier(verifier.DEFAULT + file)
