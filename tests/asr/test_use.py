import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from typer.testing import CliRunner

import voxveil
from tests.helpers import DATA, RATE, babble, needs_data, save
from voxveil.asr import Decoder, Encoder, Encoding, Model
from voxveil.asr.model import Bottleneck
from voxveil.asr.training.network import Frozen, Network
from voxveil.cli import app
from voxveil.dsp.signal import resample
from voxveil.metrics.words import word_errors
from voxveil.pretrained import wav2vec2
from voxveil.tools.demo import TEXT


def call(*arguments):
    return CliRunner().invoke(app, ["asr", *map(str, arguments)])


def test_the_commands_read_the_words_without_pytorch(demo, tmp_path):
    def command(*arguments):
        code = "import sys; sys.modules['torch'] = None; from voxveil.cli import main; main()"
        return subprocess.check_output([sys.executable, "-c", code, "asr", *arguments], text=True)

    made = json.loads(command("encode", demo.source, tmp_path / "a.enc", "--json"))
    assert made["size"] == (tmp_path / "a.enc").stat().st_size
    assert word_errors(TEXT, command("decode", tmp_path / "a.enc")).errors <= 1


@pytest.mark.parametrize("model", ["default", "light"])
def test_a_long_recording_keeps_its_words_in_few_bits(model, demo_speech):
    audio = resample(np.tile(demo_speech, 12), RATE, 44_100)
    encoding = Encoder(model).encode(np.stack([audio, -audio], 1), 44_100)
    assert word_errors(f"{TEXT} " * 12, Decoder().decode(encoding)).rate < 0.15
    assert 8 * len(bytes(encoding)) < 4000 * len(audio) / 44_100


def test_the_default_hardly_changes_with_pace_pauses_or_pitch(speech):
    other = np.pad(resample(speech, RATE, 1.1 * RATE), RATE // 2)
    one, two = (Encoder().encode(audio, RATE).codes.tobytes() for audio in (speech, other))
    assert Levenshtein.distance(one, two) < 0.12 * len(one)


def test_the_light_model_leaves_the_server_half_of_the_work():
    from torch.utils.flop_counter import FlopCounterMode

    from benchmarks.stock import stock_wav2vec2

    stock = stock_wav2vec2(num_hidden_layers=2, attn_implementation="eager").to("meta")
    with FlopCounterMode(display=False) as counter:
        stock(torch.zeros(1, 10 * RATE, device="meta"))
    assert wav2vec2.work(2) == pytest.approx(counter.get_total_flops() / 20, rel=0.01)
    assert Model.open("light").device_share < 0.5


@pytest.mark.parametrize("audio", [np.zeros(0), np.zeros(5), np.zeros(3 * RATE)])
def test_silence_has_no_words(audio):
    assert Decoder().decode(Encoding.parse(bytes(Encoder().encode(audio, RATE)))) == ""


def test_bad_files_get_one_line(tmp_path):
    source = save(tmp_path / "in.wav")
    before = source.read_bytes()
    (tmp_path / "other.enc").write_bytes(bytes(Encoding("00" * 8, np.zeros((3, 1), np.uint8))))
    (tmp_path / "codes.enc").write_bytes(
        bytes(Encoding(Model.open("default").identity, np.full((3, 1), 255, np.uint8)))
    )
    for arguments, code, cause in [
        (["decode", source], 1, "in.wav: is not an encoding"),
        (["decode", tmp_path / "other.enc"], 1, "needs the model 0000"),
        (["decode", tmp_path / "codes.enc"], 1, "codes that"),
        (["decode", tmp_path / "codes.enc", "--model", source], 1, "is damaged"),
        (["encode", source, source, "--force"], 2, "is an input"),
        (["encode", source, tmp_path / "other.enc"], 1, "--force"),
        (["train", tmp_path, "--epsilon", "0"], 2, "epsilon"),
        (["train", tmp_path, "--siamese"], 2, "alpha"),
        (["train", tmp_path, "--start", "light", "--layer", "3"], 2, "layer"),
    ]:
        result = call(*arguments)
        assert (result.exit_code, len(result.stderr.splitlines())) == (code, 1), arguments
        assert cause in result.stderr
    assert source.read_bytes() == before


@pytest.mark.parametrize(
    "options",
    [{}, {"instance_norm": True}, {"codes": 16, "groups": 2}, {"untimed": True, "codes": 40}],
)
def test_use_computes_what_training_did(options):
    torch.manual_seed(0)
    network = Network(Bottleneck(11, 8, **options), np.float32([[1] * 768, [2] * 768]))
    states = torch.randn(1, 60, 768)
    inputs = (states - 1) / 2
    if network.settings.instance_norm:
        inputs = torch.nn.functional.instance_norm(inputs.mT).mT
    with torch.no_grad():
        network.narrow(inputs)
        sent = network.half().float().eval().narrow(inputs)
        expanded = 2 * network.expand(sent.vectors) + 1
    model = network.export()
    codes = model.narrow(states[0].numpy())
    np.testing.assert_allclose(model.vectors(codes), sent.vectors[0], atol=0.017)
    np.testing.assert_allclose(model.expand(codes), expanded[0], atol=0.1)


def test_both_halves_agree_with_the_whole(speech, wav2vec2):
    from voxveil.pretrained.wav2vec2 import back, front

    states, whole = front(11)(speech), wav2vec2.logits(speech)
    trained = Frozen(11, torch.device("cpu"))(
        torch.tensor(states[None]), torch.tensor([len(states)])
    )
    for logits in (back(11)(states), trained[0].numpy()):
        assert np.corrcoef(logits.ravel(), whole.ravel())[0, 1] > 0.98


@pytest.fixture(scope="module")
def corpus(speech, tmp_path_factory):
    root = tmp_path_factory.mktemp("speakers")
    for index in range(12):
        audio = resample(speech, RATE, RATE * (0.9 + index / 60))
        save(root / f"{index % 3}/{index}.wav", audio).with_suffix(".txt").write_text(TEXT)
    return root


def test_training_learns_to_read(corpus, speech, tmp_path):
    result = voxveil.asr.train(
        corpus, out=tmp_path / "m", preset="plain", layer=12, warm_steps=20, steps=40
    )
    assert result.wer < 0.3
    assert Model.load(tmp_path / "m").identity == result.identity


def test_all_techniques_combine_and_the_noise_is_reported(corpus, tmp_path):
    options = "--warm-steps 2 --steps 4 --alpha 1 --adversaries 8 --adversaries 16 --siamese "
    options += (
        "--schedule hypervolume --instance-norm --beta 0.1 --epsilon 50 --codes 40 --layer 12"
    )
    assert call("train", corpus, "--out", tmp_path / "m", *options.split()).exit_code == 0
    source, outputs = save(tmp_path / "in.wav", babble(5)), [tmp_path / name for name in "ab"]
    for output in outputs:
        printed = call("encode", source, output, "--model", tmp_path / "m").stdout
    frames = len(Encoding.parse(output.read_bytes()).codes)
    assert f"50 a frame and {50 * frames} for the recording. That guarantees nothing" in printed
    assert outputs[0].read_bytes() != outputs[1].read_bytes()
    assert call("decode", output).exit_code == 1
    assert call("decode", output, "--model", tmp_path / "m").exit_code == 0


def test_training_goes_on_from_a_model(corpus, tmp_path):
    result = voxveil.asr.train(corpus, out=tmp_path / "m", start="default", steps=2)
    assert result.wer < 0.15
    assert result.identity != Model.open("default").identity


@needs_data
def test_the_audit_finds_speakers_in_spectra_and_less_in_the_default(tmp_path):
    for name, source, speakers, count in (("test", "eval", 8, 4), ("train", "train", 12, 1)):
        for folder in sorted((DATA / "librispeech" / source).iterdir())[:speakers]:
            (tmp_path / name / folder.name).mkdir(parents=True)
            for file in [f for f in sorted(folder.rglob("*.*")) if f.suffix != ".txt"][:count]:
                (tmp_path / name / folder.name / file.name).symlink_to(file)
    result = voxveil.asr.audit(tmp_path / "test", train=tmp_path / "train")
    (fusion,) = (attack for attack in result.attacks if attack.attacker == "fusion")
    assert fusion.control_eer + 0.15 < fusion.eer
    assert result.wer.anonymized < 0.1
