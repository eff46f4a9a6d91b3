"""Whole audits, on twelve synthetic speakers and a toy verifier."""

import json
import re
import shutil
import stat
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import soundfile
from scipy import signal
from typer.testing import CliRunner

import voxveil
from tests.helpers import RATE, Hum, babble, save
from voxveil.auditing import attackers, features, recognition, utility
from voxveil.auditing.runner import Runner
from voxveil.cache import cache_folder, cached
from voxveil.cli import app
from voxveil.dsp.signal import resample
from voxveil.pretrained.graph import Graph

ODD = "<script>$x 0"


@pytest.fixture(scope="module")
def verifier(tmp_path_factory):
    graph = Graph({}, quantize=False)
    weights = np.random.default_rng(0).standard_normal((256, 80, 3), np.float32)
    layer = graph.op("Relu", graph.op("Conv", graph.swap("bands"), weights))
    pooled = graph.op("ReduceMean", layer, axes=[2], keepdims=0)
    path = tmp_path_factory.mktemp("verifier") / "toy.onnx"
    path.write_bytes(graph.model({"bands": 3}, {"out": pooled}).SerializeToString())
    return path


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, speech):
    """A speaker is one speed of the sentence, and an utterance is a second of it."""
    root = tmp_path_factory.mktemp("corpus")
    for speaker, speed in enumerate(np.geomspace(0.7, 1.9, 12)):
        for index in range(4):
            audio = resample(speech[400 * index :], RATE * speed, RATE)[: round(1.2 * RATE / speed)]
            name = ODD if speaker == 0 else f"s{speaker}"
            save(root / name / f"day{index // 2}" / f"{index}.wav", audio)
    return root


@pytest.fixture(scope="module")
def muffled(tmp_path_factory, corpus):
    """The output of a tool that only filters, and so hides nobody."""
    root = tmp_path_factory.mktemp("muffled")
    for path in corpus.rglob("*.wav"):
        low = signal.lfilter(*signal.butter(4, 3000, fs=RATE), soundfile.read(path)[0])
        save(root / path.relative_to(corpus), low)
    return root


@pytest.fixture(autouse=True)
def _no_quality_model(monkeypatch):
    monkeypatch.setattr(utility.Dnsmos, "quality", lambda _, audio: float(audio.std()))


@pytest.fixture
def audit(corpus, verifier):
    return lambda *args, **options: voxveil.audit(
        corpus, *args, verifier=verifier, quick=True, **options
    )


def scenarios(finding, *, headline=True):
    return {attack.scenario for attack in finding.attacks if attack.in_headline == headline}


def test_the_command_reports_a_leak_and_reruns_from_the_cache(
    corpus, muffled, verifier, tmp_path, monkeypatch
):
    options = ["--method", "mcadams", "--verifier", verifier, "--out", tmp_path, "--json"]
    command = list(map(str, ["audit", corpus, muffled, "--strategy", "rand", *options]))
    first = CliRunner().invoke(app, command, catch_exceptions=False)
    result = json.loads(first.stdout)
    assert result["verdict"] == "leaks"
    counted = [attack for attack in result["attacks"] if attack["in_headline"]]
    assert result["worst_eer"] == min(attack["eer"] for attack in counted) < 0.05
    assert all(("words" in a["attacker"]) != a["in_headline"] for a in result["attacks"])
    assert all(0.5 < attack["seconds"] < 3 for attack in result["attacks"])
    ignorant = next(a for a in result["findings"][1]["attacks"] if a["scenario"] == "ignorant")
    assert ignorant["control_eer"] < 0.05 < ignorant["eer"]
    assert {"x-vector", "rhythm", "fusion", "durations", "pronunciation", "words alone"} < {
        attack["attacker"] for attack in result["attacks"]
    }
    assert result["wer"]["original"] == 0 < result["wer"]["anonymized"]

    page = (tmp_path / "report.html").read_text()
    assert page.index("names the right person") < page.index("EER")
    assert page.count("<img") == 11
    assert ODD not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r'(src|href)="(?!data:image/png)', page)
    files = [tmp_path / f"scores/2/retrained-fusion.{ending}" for ending in ("scores", "trials")]
    scored = json.loads(CliRunner().invoke(app, ["score", *map(str, files), "--json"]).stdout)
    fusion = next(a for a in result["findings"][1]["attacks"] if a["attacker"] == "fusion")
    assert scored["eer"] == fusion["eer"]

    monkeypatch.setattr("voxveil.engine.clips._read", None)
    monkeypatch.setattr("voxveil.auditing.attackers.Retrained", None)
    assert CliRunner().invoke(app, command, catch_exceptions=False).stdout == first.stdout
    assert stat.S_IMODE(cache_folder().stat().st_mode) == 0o700


def test_noise_is_neither_a_leak_nor_safe(audit, corpus, tmp_path):
    for seed, path in enumerate(sorted(corpus.rglob("*.wav"))):
        save(tmp_path / path.relative_to(corpus), babble(1, seed=seed))
    (finding,) = audit(tmp_path, strategy="rand").findings
    assert finding.verdict == "inconclusive"
    assert any("words could not be read" in reason for reason in finding.reasons)


def test_scenarios_are_named_after_what_ran(audit, corpus, tmp_path):
    for run in ("first", "second"):
        voxveil.anonymize(corpus, tmp_path / run, method=Hum(), strategy="perm")
    first, second = tmp_path / "first", tmp_path / "second"
    for same in (None, first):
        assert scenarios(audit(first, enrol_anonymized=same).findings[0]) == {
            "ignorant",
            "informed",
        }
    (finding,) = audit(first, enrol_anonymized=second).findings
    assert scenarios(finding) == {"ignorant", "lazy", "retrained"}
    assert scenarios(finding, headline=False) == {"informed"}
    plain = {
        attack.scenario: attack.eer for attack in finding.attacks if attack.attacker == "verifier"
    }
    assert plain["informed"] < plain["lazy"] / 2
    assert finding.headline.scenario != "informed"


@pytest.mark.parametrize(("strategy", "aside"), [("perm", {"informed"}), ("const", set())])
def test_informed_is_outside_the_headline_only_under_perm(strategy, aside, audit):
    (finding,) = audit(method="mcadams", strategy=strategy).findings
    assert scenarios(finding, headline=False) == aside
    assert scenarios(finding) | aside == {"ignorant", "lazy", "retrained", "informed"}


def test_a_changed_file_is_never_read_from_the_cache(audit, corpus, tmp_path):
    copy = shutil.copytree(corpus, tmp_path / "copy")
    before = audit(copy).findings[0].attacks
    (copy / "s1/day1").rename(tmp_path / "aside")
    (copy / "s9/day1").rename(copy / "s1/day1")
    (tmp_path / "aside").rename(copy / "s9/day1")
    assert audit(copy).findings[0].attacks[0].eer > before[0].eer


def test_a_damaged_cache_entry_is_made_again():
    cached("entry", lambda: {"value": np.array(1)})
    (cache_folder() / "entry.npz").write_bytes(b"PK\x03\x04")
    assert cached("entry", lambda: {"value": np.array(2)})["value"] == 2


def test_inputs_are_checked_before_any_work(audit, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "cached", None)
    broken = shutil.copytree(corpus, tmp_path / "broken")
    (broken / "s5/day1/3.wav").write_bytes(b"")
    (tmp_path / "report.html").write_text("mine")
    for arguments, options, message in [
        ([broken], {}, "3.wav: is empty"),
        ([corpus / "s1"], {}, "has no file for"),
        ([], {"train": corpus}, "among the audited speakers"),
        ([], {"method": "other"}, "no method"),
        ([], {"out": tmp_path}, "not from an audit"),
        ([corpus], {"strategy": "perm"}, "--enrol-anonymized"),
    ]:
        with pytest.raises(voxveil.VoxveilError, match=message):
            audit(*arguments, **options)
    for verifier in (tmp_path / "report.html", tmp_path / "gone.onnx"):
        with pytest.raises(voxveil.VoxveilError, match=verifier.name):
            voxveil.audit(corpus, verifier=verifier)


def test_score_files(tmp_path):
    (tmp_path / "trials").write_text("a 1 TARGET\n\na 2 nontarget\nb 2 target\n")
    (tmp_path / "scores").write_text("b 2 0.5\na 2 -1\na\t1\t1e0\r\n")
    assert voxveil.score(tmp_path / "scores", tmp_path / "trials").eer == 0
    for text in ("a 1 1\na 2 0\n", "a 1 nan\na 2 0\nb 2 1\n", "a 1 1\na 1 2\na 2 0\nb 2 1\n"):
        (tmp_path / "scores").write_text(text)
        with pytest.raises(voxveil.InputError, match="scores: "):
            voxveil.score(tmp_path / "scores", tmp_path / "trials")


@pytest.mark.parametrize("with_originals", [False, True])
def test_another_tools_training_speech_is_used(
    with_originals, audit, muffled, corpus, tmp_path, monkeypatch
):
    trained, train_on = [], attackers.Retrained

    def spy(training, network):
        trained.append(set(training.speakers))
        return train_on(training, network=network)

    monkeypatch.setattr(attackers, "Retrained", spy)
    for speaker in range(6):
        save(tmp_path / f"clear/t{speaker}/x.wav", babble(9, seed=speaker))
        save(
            tmp_path / f"hidden/t{speaker}/x.flac", babble(6.2, seed=speaker + 10 * with_originals)
        )
    train = [tmp_path / "clear"] * with_originals
    result = audit(muffled, strategy="rand", train=train, train_anonymized=tmp_path / "hidden")
    assert not any("enrolments alone" in note for note in result.findings[0].notes)
    assert len(trained[0] - {path.name for path in corpus.iterdir()}) == 6
    assert len(trained[0]) == 18


def test_a_small_corpus_sorted_by_emotion(corpus, verifier, tmp_path):
    """An emotion is a tone in the background, which the tool swaps for the other one."""
    rows = ["file,speaker,emotion"]
    for path in sorted(corpus.glob("s[1-6]/*/*.wav")):
        name, audio = path.relative_to(corpus), soundfile.read(path)[0]
        tones = [500, 3000] if path.parent.name == "day0" else [3000, 500]
        for folder, hertz in zip(("in", "out"), tones, strict=True):
            tone = np.sin(2 * np.pi * hertz * np.arange(len(audio)) / RATE)
            save(tmp_path / folder / name, audio / 2 + tone / 4)
        rows.append(f"{name},{path.parts[-3]},{path.parent.name}")
    (tmp_path / "in/metadata.csv").write_text("\n".join(rows))
    result = voxveil.audit(tmp_path / "in", tmp_path / "out", verifier=verifier, quick=True)
    (finding,) = result.findings
    recall = finding.utility.emotion_recall
    assert (recall.original, recall.anonymized) == (1, 0)
    assert any("enrolments alone" in note for note in finding.notes)


def test_a_system_of_the_users_own(audit):
    class Mine:
        name, strategy = "mine", None

        def release(self, dataset):
            plain = dataset.unprotected()
            tests = replace(plain.tests, clips=plain.tests.clips[2:] + plain.tests.clips[:2])
            return replace(plain, tests=tests)

    (finding,) = audit(method=[Mine()]).findings
    assert finding.name == "mine"
    assert finding.attacks[0].control_identified > 0.9 > 0.2 > finding.attacks[0].identified


VERSION_1 = {
    "": "version name verdict attacks worst_eer wer findings speakers target_trials other_trials "
    "verifier notes",
    "finding": "name verdict reasons headline null attacks mcadams_eer detailed measures speakers "
    "sexes sex_recall utility notes",
    "attack": "attacker scenario eer interval control_eer identified control_identified "
    "chance_identified in_headline",
    "utility": "recognizer reference wer pitch_correlation distinctiveness emotion_recall quality",
    "null": "eer low p",
    "measures": "min_cllr linkability zebra_expected zebra_worst legal_linkability_1 "
    "singling_out_1",
}


def test_reports_keep_the_fields_of_version_1(audit):
    result = audit().as_json()
    finding = result["findings"][0]
    parts = finding | {"": result, "finding": finding, "attack": result["attacks"][0]}
    for name, fields in VERSION_1.items():
        assert set(fields.split()) <= parts[name].keys()
    assert len({(a["attacker"], a["scenario"]) for a in result["attacks"]}) == len(
        result["attacks"]
    )


def test_telling_words_stay_out_of_the_report(corpus, verifier, tmp_path, monkeypatch):
    def hypotheses(_, speech):
        return ["THE ZEPPELIN" if u.speaker == "s3" else "THE HOUSE" for u in speech.utterances]

    monkeypatch.setattr(Runner, "hypotheses", hypotheses)
    nothing = recognition.Recognition(np.zeros(9, int), np.zeros((0, 4)))
    monkeypatch.setattr(recognition, "recognize", lambda _: nothing)
    monkeypatch.setattr(attackers, "ATTACKERS", {})
    monkeypatch.setenv("VOXVEIL_CACHE", str(tmp_path / "cache"))
    result = voxveil.audit(corpus, verifier=verifier, out=tmp_path / "out")
    private = tmp_path / "out.private/telling-words.txt"
    assert "s3: the zeppelin (4)" in private.read_text()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (private, private.parent)] == [0o600, 0o700]
    shared = [path.read_text() for path in (tmp_path / "out").rglob("*.*")]
    assert not any("zeppelin" in text.lower() for text in [*shared, repr(result)])


def test_training_audio_that_repeats_audited_audio_is_noticed(verifier, tmp_path):
    for speaker, session in product(range(6), range(2)):
        save(tmp_path / f"in/a{speaker}/{session}/x.wav", babble(5, seed=2 * speaker + session))
    for speaker in range(6):
        save(tmp_path / f"others/b{speaker}/x.wav", babble(8, seed=100 + speaker))

    def notes():
        options = {"train": tmp_path / "others", "verifier": verifier, "quick": True}
        return [
            note for note in voxveil.audit(tmp_path / "in", **options).notes if "repeat" in note
        ]

    assert notes() == []
    copy = np.append(babble(4, seed=50), 0.3 * babble(5, seed=3)[1234:])
    save(tmp_path / "others/b4/again.ogg", copy)
    (note,) = notes()
    assert note.startswith("1 of the training utterances repeat audited audio, such as b4/again")


def test_interviews_are_audited_by_their_turns(verifier, speech, tmp_path):
    """Two people take turns in each recording, under the same two labels."""
    turns, people = ["file,start,end,speaker"], ["file,label,speaker"]
    for number, speeds in enumerate(np.geomspace(0.7, 1.9, 8).reshape(2, 4).T):
        order = list(product(range(4), enumerate(speeds)))
        said = [resample(speech[400 * i :], RATE * s, RATE)[: 3 * RATE // 2] for i, (_, s) in order]
        save(tmp_path / f"in/{number}.wav", np.concatenate(said))
        turns += [f"{number}.wav,{1.5 * i},{1.5 * i + 1.5},S{i % 2}" for i in range(8)]
        people += [f"{number}.wav,S{side},p{number}{side}" for side in range(2)]

    def run(*options):
        arguments = ["audit", tmp_path / "in", "--speakers", tmp_path / "turns.csv", *options]
        arguments += ["--verifier", verifier, "--quick", "--json", "--out", tmp_path / "out"]
        return json.loads(CliRunner().invoke(app, list(map(str, arguments))).stdout)

    (tmp_path / "turns.csv").write_text("\n".join(turns))
    (tmp_path / "people.csv").write_text("\n".join(people))
    assert "--speaker-table" in run()["error"]
    result = run("--speaker-table", tmp_path / "people.csv")
    assert (result["speakers"], result["target_trials"], result["verdict"]) == (8, 16, "leaks")
    assert any("For 8 of the speakers" in note and "microphone" in note for note in result["notes"])
