"""Each graph that we write by hand, against the library that defines the model."""

import hashlib
import os
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.numpy import load_file
from speechmos import dnsmos
from transformers import WhisperConfig, WhisperFeatureExtractor
from transformers.models.whisper.modeling_whisper import WhisperEncoder

import voxveil
from benchmarks import stock
from recipes.mapper.network import Mapper, quality_estimator
from voxveil.dsp.mel import mel_power
from voxveil.dsp.signal import fit
from voxveil.methods.neural import mapper
from voxveil.metrics.words import word_errors
from voxveil.pretrained import hub, piper, recognizer, whisper
from voxveil.pretrained.dnsmos import Dnsmos
from voxveil.pretrained.graph import Graph
from voxveil.pretrained.recognizer import Whisper
from voxveil.tools.demo import TEXT


def run(model, **feed):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def test_whisper_input(speech):
    padded = fit(speech, 30 * whisper.RATE)
    expected = WhisperFeatureExtractor()(padded, sampling_rate=whisper.RATE).input_features[0]
    np.testing.assert_allclose(whisper.log_mel(padded)[0].T, expected, atol=2e-3)


@pytest.fixture(scope="module")
def encoded(speech):
    """A spectrum, Whisper's weights, and the states that transformers makes of them."""
    mel, weights = whisper.log_mel(speech[: 3 * whisper.RATE]), whisper.encoder_weights(12)
    config = WhisperConfig(
        d_model=768,
        encoder_layers=12,
        encoder_attention_heads=12,
        encoder_ffn_dim=3072,
        max_source_positions=150,
    )
    reference = WhisperEncoder(config).eval()
    short = weights | {"embed_positions.weight": weights["embed_positions.weight"][:150]}
    reference.load_state_dict({name: torch.from_numpy(w) for name, w in short.items()})
    with torch.inference_mode():
        return mel, weights, reference(torch.from_numpy(mel).mT, output_hidden_states=True)


def test_the_recognisers_encoder(encoded):
    expected = encoded[2].last_hidden_state.numpy()
    (found,) = recognizer._encoder().run(mel=encoded[0])
    assert np.linalg.norm(found - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize(("quantize", "error"), [(False, 1e-3), (True, 0.3)])
def test_whisper_encoder(quantize, error, encoded):
    mel, weights, reference = encoded
    expected = torch.cat([reference.hidden_states[tap] for tap in mapper.TAPS], 2).numpy()
    graph = Graph(weights, quantize=quantize)
    (found,) = run(graph.model({"mel": 3}, {"states": mapper.add_states(graph, "mel")}), mel=mel)
    assert np.sqrt(np.mean(np.square((found - expected) / expected.std(1)))) < error


def test_mapper():
    weights = load_file(mapper.WEIGHTS)
    networks = {"": Mapper().eval(), "doubt.": quality_estimator().eval()}
    for prefix, network in networks.items():
        network.load_state_dict(
            {n: torch.from_numpy(weights[prefix + n]) for n in network.state_dict()}
        )
    standard = np.random.default_rng(0).standard_normal((1, 40, 2304), np.float32).clip(-4, 4)
    with torch.inference_mode():
        states = torch.from_numpy(standard)
        pooled = states.unflatten(1, (-1, mapper.POOLED)).mean(2)
        expected = *networks[""](states), networks["doubt."](pooled)
    graph = Graph(weights, quantize=False)
    mean, deviation = weights["standard"]
    model = graph.model({"states": 3}, mapper.add_mapper(graph, "states"))
    for ours, theirs in zip(run(model, states=standard * deviation + mean), expected, strict=True):
        np.testing.assert_allclose(ours, theirs[0], atol=2e-3)


@pytest.mark.parametrize("voice", piper.VOICES)
def test_piper_decoder(voice):
    """Eight bits move the phase, so the spectra are compared, and with those of other speech."""
    space, codes = (mapper.of_voice(voice, part) for part in ("space", "example"))
    prior = space[1] + codes @ space[2:]
    (found,) = run(piper.build(voice, prior[300:]), prior=prior[None, :300])
    ours, theirs = (
        10 * np.log10(mel_power(audio, rate=piper.RATE, size=1024, hop=256, bands=24) + 1e-12)
        for audio in (found, stock.stock_decoder(voice)(prior[None, :300]))
    )
    loud = theirs > theirs.max() - 35
    assert np.abs(ours - theirs)[loud].mean() < 2
    assert np.abs(np.roll(ours, 2, 0) - theirs)[loud].mean() > 3


def test_wav2vec2(wav2vec2, speech):
    with torch.inference_mode():
        standard = torch.from_numpy((speech - speech.mean()) / speech.std())[None]
        expected = stock.stock_wav2vec2()(standard).logits[0]
    np.testing.assert_allclose(wav2vec2.logits(speech), expected, atol=0.05)


def test_the_recognizer_reads_the_sentence(speech):
    assert word_errors(TEXT, Whisper().transcribe(speech)).errors <= 1


def test_a_folder_of_models_is_checked_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXVEIL_MODELS", str(tmp_path / "kept"))
    pin = hub.Pin("a/b", "0", "c/model", 5, hashlib.sha256(b"right").hexdigest())
    (tmp_path / "model").write_bytes(b"wrong")
    with pytest.raises(voxveil.ModelError, match="no intact copy"):
        hub.adopt([pin], tmp_path)
    (tmp_path / "renamed").write_bytes(b"right")
    hub.adopt([pin], tmp_path)
    assert hub.fetch(pin).read_bytes() == b"right"


OFFLINE = """
import os, sys
def refuse(event, _):
    if event.startswith("socket."):
        os._exit(7)
sys.addaudithook(refuse)
sys.modules["torch"] = sys.modules["huggingface_hub"] = None
import voxveil
voxveil.models(sys.argv[1])
voxveil.demo(out=sys.argv[2])
"""


def test_with_a_folder_of_models_neither_network_nor_pytorch_is_used(tmp_path):
    command = [sys.executable, "-c", OFFLINE, voxveil.models(), tmp_path]
    subprocess.run(command, env=os.environ | {"VOXVEIL_MODELS": str(tmp_path / "kept")}, check=True)
    assert (tmp_path / "1/anonymized.wav").exists()


def test_dnsmos_against_its_makers(speech):
    expected = dnsmos.run(np.resize(speech, 144_160), 16_000)["ovrl_mos"]
    assert Dnsmos().quality(speech) == pytest.approx(expected, abs=1e-3)
