import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.activity.sounds import KINDS, sound
from tests.helpers import RATE, save
from voxveil import InputError, VoxveilError, activity
from voxveil.activity.training import splits
from voxveil.activity.training.fitting import fit
from voxveil.activity.training.network import Network
from voxveil.activity.training.presets import PRESETS
from voxveil.activity.training.speech import read_speech
from voxveil.activity.training.store import Store
from voxveil.cache import cache_folder
from voxveil.corpus.activities import read_activities
from voxveil.learn import loop
from voxveil.learn.adversary import Adversary
from voxveil.learn.bottleneck import divergence, scatter


def stored(corpus, folder):
    activities = read_activities(corpus)
    store = Store.build(activities, folder, lambda *_: None)
    return activities, store, splits.find_sessions(activities, store)


@pytest.mark.parametrize(("name", "beta"), [("default", 1), ("paper", 1), ("paper", None)])
def test_numpy_computes_what_pytorch_does(name, beta):
    logs = np.random.default_rng(0).normal(-8, 3, (6, 501, 40)).astype(np.float32)
    network = Network(replace(PRESETS[name], beta=beta), 9, logs)
    network(torch.from_numpy(logs))  # So that the normalizations do something.
    network.eval()
    model = activity.Model(tuple("abcdefghi"), 10, network.export())
    with torch.no_grad():
        _, mean, log_variance = network(torch.from_numpy(logs))
        logits = network.logits(mean)
    found, deviation = model.describe(logs)
    np.testing.assert_allclose(found, mean, atol=1e-4)
    np.testing.assert_allclose(deviation, (log_variance / 2).exp() * bool(beta), atol=1e-4)
    np.testing.assert_allclose(model.logits(found), logits, atol=1e-4)


def test_the_paper_preset_has_the_papers_layers():
    weights = Network(PRESETS["paper"], 9, np.ones((1, 501, 40), np.float32)).export()
    layers = ("first", "second", "mu", "sigma", "hidden", "output")
    shapes = [weights[f"{layer}.weight"].shape for layer in layers]
    assert shapes == [(5 * 40, 32), (3 * 32, 64), (64, 128), (64, 128), (128, 64), (64, 9)]


def test_the_bound_against_pytorchs_divergence():
    mean, log_variance = torch.randn(2, 5, 7, generator=torch.Generator().manual_seed(0))
    normal = torch.distributions.Normal
    own = normal(mean, (log_variance / 2).exp())
    expected = torch.distributions.kl_divergence(own, normal(0, 1)).sum(1).mean()
    assert divergence(mean, log_variance) == pytest.approx(float(expected), rel=1e-5)
    assert scatter(mean[:1].expand(5, 7), log_variance[:1].expand(5, 7)) == pytest.approx(
        0, abs=1e-5
    )


def test_an_adversary_makes_an_encoder_show_less_of_the_speaker():
    torch.manual_seed(0)
    gain, adversary = torch.tensor(2.0, requires_grad=True), Adversary(1, 2, alpha=1)
    optimizer = torch.optim.Adam([gain, *adversary.parameters()], 0.02)
    speakers = torch.arange(2).repeat(100)
    for step in range(250):
        optimizer.zero_grad()
        adversary(gain * speakers[:, None] + torch.randn(200, 1), speakers, step / 250).backward()
        optimizer.step()
    assert abs(gain.item()) < 1


def test_unlabelled_speech_is_drawn_together(home, speech, tmp_path):
    for step in range(3, 8):
        save(tmp_path / f"speech/{step}.wav", np.resize(speech.repeat(5)[::step], 10 * RATE))
    voices = read_speech([tmp_path / "speech"], 5, labelled=False)
    _, store, sessions = stored(home, tmp_path / "store")
    spread = []
    for gather in (0, 1):
        preset = replace(PRESETS["default"], gather=gather, gate=False)
        model, _ = fit(store, splits.whole(store, sessions), preset, seed=0, speech=voices)
        mean, deviation = model.describe(voices.logs.astype(np.float32))
        spread.append(scatter(torch.tensor(mean), 2 * torch.tensor(deviation).log()))
    assert spread[1] < spread[0] / 3


def test_a_stopped_run_ends_as_an_unbroken_one(home, model, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0.05)
    shares = []

    def stop(step, share):
        if step == "training" and share > 0.85:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        activity.train(home, out=tmp_path / "model", progress=stop)
    assert not list(tmp_path.iterdir())
    resumed = activity.train(home, out=tmp_path / "model", progress=lambda *a: shares.append(a))
    assert min(share for step, share in shares if step == "training") > 0.5
    assert resumed.identity == model.identity.hex()
    assert not list(cache_folder("activity").iterdir())


def test_an_activity_that_is_talk_receives_all_talk(home, speech, tmp_path):
    shutil.copytree(home, tmp_path / "home")
    save(tmp_path / "home/chat/long.wav", np.resize(speech, 42 * RATE))
    trained = activity.train(tmp_path / "home", out=tmp_path / "model")
    assert (trained.voiced, len(trained.labels)) == (("chat",), 4)
    assert "chat has under 4 sessions" in trained.warnings[0]
    assert activity.train(tmp_path / "home", out=tmp_path / "2", talk=["none"]).voiced == (
        "speech",
    )


def test_wrong_calls_are_refused_before_the_work(home, tmp_path):
    for options in ({"speech": ["gone"]}, {"talk": ["tv"]}, {"out": home / "fan/0.wav/model"}):
        with pytest.raises(VoxveilError):
            activity.train(home, **{"out": tmp_path / "model"} | options, progress=pytest.fail)


def test_dcase_channels_are_examples_and_the_test_fold_is_never_read(tmp_path, monkeypatch):
    rows = [(f"audio/{k}{n}.wav", k, f"{k}{n // 2}") for k in KINDS[1:] for n in range(8)]
    for name, kind, _ in rows:
        save(tmp_path / name, np.stack([sound(kind, 10, seed) for seed in range(4)], 1))
    (tmp_path / "evaluation_setup").mkdir()
    for name, lines in {
        "meta.txt": ["\t".join(row) for row in rows],
        "evaluation_setup/fold1_train.txt": ["\t".join(r) for r in rows if r[2][-1] != "0"],
        "evaluation_setup/fold1_test.txt": [r[0] for r in rows if r[2][-1] == "0"],
    }.items():
        (tmp_path / name).write_text("\r\n".join(lines) + "\r\n\r\n")
    corpus, store, sessions = stored(tmp_path, tmp_path / "store")
    split = splits.fold(corpus, store, sessions, 0, 0)
    assert store.read(split.test).shape == (4 * 4, 501, 40)
    assert len(set(store.windows[split.test])) == 4
    read, seen = Store.read, set()
    monkeypatch.setattr(Store, "read", lambda self, rows: seen.update(rows) or read(self, rows))
    fit(store, split, PRESETS["paper"], seed=0)
    assert seen == {*split.training, *split.validation}
    parts = [set(sessions[rows]) for rows in (split.training, split.validation, split.test)]
    assert sum(map(len, parts)) == len(set(sessions))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9)), min_size=1), st.integers(0, 9))
def test_no_session_is_split(rows, seed):
    labels, sessions = np.array(rows).T
    parts = splits._deal(labels, sessions, 4, seed)
    assert len(set(zip(sessions, parts, strict=True))) == len(set(sessions))


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    text = "\ufeffMy home;;\r\n\r\nActivity;File Name;Note\r\n"
    text += "Fan;a\\1.wav;\r\n;;\r\nfan ;b.wav;x\r\nHiss;c.wav;"
    (tmp_path / "list.csv").write_text(text, encoding="utf-8")
    found = [(e.path, e.label) for e in read_activities(tmp_path / "list.csv").examples]
    names = {"a/1.wav": "Fan", "b.wav": "Fan", "c.wav": "Hiss"}
    assert found == [(tmp_path / name, label) for name, label in names.items()]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("fan/bad.wav", b"", "bad.wav: is empty"),
        ("loose.wav", None, "has no activity"),
        ("rare/one.wav", None, "too little of rare"),
        ("metadata.csv", b"file,label\nfan/0.wav,a\ngone.wav,b", "gone.wav"),
        ("metadata.csv", b"file,label\nfan/0.wav,a\nfan/0.wav,b", "twice"),
        ("meta.txt", b"fan/0.wav\ta\nfan/1.wav", "needs a label"),
        ("meta.txt", b"fan/0.wav\ta\nfan/1.wav\t\ts1", "needs a label"),
    ],
)
def test_a_bad_corpus_gets_one_line_and_leaves_nothing(name, content, cause, home, tmp_path):
    path = shutil.copytree(home, tmp_path / "home") / name
    save(path) if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        activity.train(tmp_path / "home", out=tmp_path / "model")
    assert not (tmp_path / "model").exists()
    assert not list(cache_folder("activity").iterdir())
