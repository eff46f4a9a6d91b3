import csv
import json
import os
import pickle
import resource
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import pytest

import voxveil
from tests.helpers import Hum, Stretch, babble, hum_in, save
from tests.test_batch import content, files
from voxveil.batch import cluster
from voxveil.corpus.load import read_corpus
from voxveil.keys import Key
from voxveil.pipeline.job import Job, Options

ROOT = Path(__file__).parents[2]
NAMES = ["Smith/visit 1/monday.wav", "Smith/visit 2/=friday.flac", "Jones/monday.wav"]


class Slow(Stretch):
    def convert(self, *arguments):
        time.sleep(0.25)
        return super().convert(*arguments)


def run(source, target, **options):
    return voxveil.anonymize(source, target, **{"method": Hum()} | options)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def corpus(tmp_path):
    for seed, name in enumerate(NAMES):
        os.utime(save(tmp_path / "in" / name, babble(2, seed=seed)), (1e9, 1e9))
    return tmp_path / "in"


@pytest.fixture
def many(tmp_path):
    for index in range(16):
        save(tmp_path / f"in/{index % 2}/{index}.flac", babble(1, seed=index))
    return tmp_path / "in"


def test_renaming_leaves_no_name_and_no_time(corpus, tmp_path):
    (corpus / "Smith/notes.txt").write_text("Smith")
    report = run(corpus, tmp_path / "out", rename=True, keep="lists", strategy="perm")
    with (report.private / "names.csv").open(encoding="utf-8-sig") as table:
        mapping = {row["original"]: row["new"] for row in csv.DictReader(table)}
    assert sorted(mapping[name] for name in NAMES) == files(tmp_path / "out")
    assert not any(word in "".join(files(tmp_path / "out")) for word in ("mith", "visit", "day"))
    assert mapping[NAMES[0]].startswith(mapping["Smith"] + "/")
    assert len({path.stat().st_mtime for path in (tmp_path / "out").rglob("*")} - {1e9}) == 1
    assert report.private == tmp_path / "out.private"
    assert stat.S_IMODE(report.private.stat().st_mode) == 0o700
    assert all(
        done.resumed
        for done in run(corpus, tmp_path / "out", rename=True, strategy="perm").converted
    )


def test_a_kaldi_directory_is_renamed_in_every_list(corpus, tmp_path):
    lists = {
        "wav.scp": "".join(f"smith{i} {name}\n" for i, name in enumerate(NAMES)),
        "utt2spk": "smith0 smith\nsmith1 smith\nsmith2 jones\n",
        "spk2utt": "smith smith0 smith1\njones smith2\n",
        "spk2gender": "smith f\njones m\n",
        "text": "smith0 zero\nsmith1 one\nsmith2 two\n",
        "enrolls": "smith0\n",
        "trials": "smith smith1 target\nsmith smith2 nontarget\n",
    }
    for name, text in lists.items():
        (corpus / name).write_text(text)
    run(corpus, tmp_path / "out", rename=True, keep="lists")
    texts = [(tmp_path / "out" / name).read_text() for name in lists]
    assert not any(name in "".join(texts) for name in ("smith", "jones"))
    assert all(text.splitlines() == sorted(text.splitlines()) for text in texts)
    renamed = read_corpus(tmp_path / "out")
    said = {u.text: u for u in renamed.utterances}
    assert [said[text].sex for text in ("zero", "one", "two")] == ["f", "f", "m"]
    assert all(u.path.exists() and u.name.startswith(u.speaker) for u in renamed.utterances)
    assert {(t.utterance, t.target) for t in renamed.trials} == {
        (said["one"].name, True),
        (said["two"].name, False),
    }


@pytest.mark.parametrize(
    "change",
    [
        {"strategy": "const"},
        {"method": Slow()},
        {"rename": True},
        {"speakers": 1},
        {"key": "other"},
        {"mute": "m.csv"},
    ],
)
def test_changed_settings_never_reuse_an_output(change, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.csv").write_text("file,start,end\n" + "".join(f"{name},0,1\n" for name in NAMES))
    settings = {"strategy": "const" if "speakers" in change else "perm"}
    run("in", "out", **settings)
    before = content(tmp_path / "out")
    refused = run("in", "out", **settings | change)
    assert (refused.converted, len(refused.failed), content(tmp_path / "out")) == ((), 3, before)
    report = run("in", "out", force=True, **settings | change)
    assert files(tmp_path / "out") == sorted(
        str(done.target.relative_to("out")) for done in report.converted
    )
    assert "rename" not in change or not (tmp_path / "out/Smith").exists()


def test_a_changed_input_or_output_is_not_vouched_for(corpus, tmp_path):
    run(corpus, tmp_path / "out")
    save(corpus / NAMES[0], babble(2, seed=5))
    shutil.copyfile(corpus / NAMES[1], tmp_path / "out" / NAMES[1])
    report = run(corpus, tmp_path / "out")
    assert [done.source for done in report.converted] == [corpus / NAMES[2]]


def test_a_failure_under_new_settings_leaves_nothing_old(corpus, tmp_path):
    (corpus / "words.txt").write_text("the secret")
    run(corpus, tmp_path / "out", keep="lists")
    (tmp_path / "m.csv").write_text(f"file,start,end\n{NAMES[0]},0,99\n")
    report = run(corpus, tmp_path / "out", keep="lists", mute=tmp_path / "m.csv", force=True)
    assert files(tmp_path / "out") == sorted(NAMES[1:])
    entries = map(json.loads, (report.private / "voxveil-manifest.jsonl").read_text().splitlines())
    assert {e["target"]: e["outcome"] for e in entries if e.get("source") == NAMES[0]} == {
        NAMES[0]: "failed"
    }


@pytest.mark.parametrize("option", ["private", "review", "mute", "speaker_table"])
def test_no_secret_lies_among_the_outputs(option, corpus, tmp_path):
    with pytest.raises(voxveil.UsageError, match="published"):
        run(corpus, tmp_path / "out", redact="numbers", **{option: tmp_path / "out/x.csv"})


def test_an_old_mapping_is_never_copied(corpus, tmp_path):
    run(corpus, corpus / "safe", rename=True)
    assert len(run(corpus, corpus / "safe", rename=True).converted) == 3
    assert not run(corpus, tmp_path / "out", keep="lists").copied


def start(source, target, **process):
    code = (
        "import voxveil; from tests.interviews.test_corpus_runs import Slow; "
        f"voxveil.anonymize({str(source)!r}, {str(target)!r}, method=Slow(), strategy='perm')"
    )
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, **process)


@pytest.mark.parametrize("kaldi", [False, True])
def test_a_killed_run_resumes_with_the_same_voices(kaldi, many, tmp_path):
    out = tmp_path / "out"
    if kaldi:
        (many / "wav.scp").write_text("".join(f"{i} {i % 2}/{i}.flac\n" for i in range(16)))
        (many / "utt2spk").write_text("".join(f"{i} {i % 2}\n" for i in range(16)))
    with start(many, out) as process:
        wait_for(lambda: len(list(out.glob("*/[0-9]*"))) >= 5)
        with pytest.raises(voxveil.UsageError, match="another run"):
            run(many, out)
        process.kill()
    assert not (out / "wav.scp").exists()
    with (tmp_path / "out.private/voxveil-manifest.jsonl").open("a") as manifest:
        manifest.write('{"source": "cut')
    report = run(many, out, method=Slow(), strategy="perm")
    assert (len(report.converted), report.failed, len(files(out))) == (16, (), 16 + kaldi)
    assert 0 < sum(done.resumed for done in report.converted) < 16
    assert len({round(hum_in(done.target)) for done in report.converted}) == 2
    assert all(done.resumed for done in run(many, out, method=Slow(), strategy="perm").converted)


def test_a_full_disk_stops_the_run_and_loses_nothing(many, tmp_path, monkeypatch):
    room, sync = iter(range(7)), os.fsync

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(28, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(voxveil.OutputError, match="make room"):
            run(many, tmp_path / "out")
    assert 0 < len(files(tmp_path / "out")) < 16
    assert not list((tmp_path / "out").rglob(".*"))
    assert (len(run(many, tmp_path / "out").converted), len(files(tmp_path / "out"))) == (16, 16)


def test_a_key_that_found_no_room_is_not_left_half_written(tmp_path, monkeypatch):
    def fsync(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(voxveil.UsageError, match="No space"):
        Key.open(tmp_path / "key")
    assert not list(tmp_path.iterdir())


def test_writes_that_the_system_cuts_short_are_done_again(many, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    assert start(many, tmp_path / "out", preexec_fn=limit, stderr=subprocess.DEVNULL).wait() == 1
    assert not files(tmp_path / "out")
    assert len(run(many, tmp_path / "out", method=Slow(), strategy="perm").converted) == 16


def test_a_cluster_that_loses_a_worker_gives_the_same_files(many, tmp_path, monkeypatch):
    place, sent, submit = tmp_path / "scheduler.json", [], cluster.Client.submit
    monkeypatch.setattr(
        cluster.Client, "submit", lambda *a, **k: sent.append(a[1:]) or submit(*a, **k)
    )

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", place]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'src'}"}
        process = stack.enter_context(
            subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
        )
        stack.callback(process.kill)
        return process

    def kill_one(share):
        if share > 0.2 and workers[0].poll() is None:
            workers[0].kill()

    (tmp_path / "m.csv").write_text("file,start,end\n0/2.flac,0.3,0.6\n")
    options = {"method": Slow(), "strategy": "perm", "key": tmp_path / "key", "rename": True}
    options |= {"mute": tmp_path / "m.csv", "fill": "tone"}
    with ExitStack() as stack:
        dask("scheduler", "--port", "0")
        wait_for(lambda: place.exists() and place.read_text().endswith("}"))
        workers = [dask("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        address = json.loads(place.read_text())["address"]
        with cluster.connect(address) as client:
            client.wait_for_workers(2, timeout=120)
        monkeypatch.chdir(tmp_path)
        report = run("in", "there", scheduler=address, progress=kill_one, **options)
        assert [worker.poll() for worker in workers] == [-signal.SIGKILL, None]
    run(many, tmp_path / "here", **options)
    assert (len(report.converted), len(sent)) == (16, 16)
    assert content(tmp_path / "there") == content(tmp_path / "here")
    assert Key.open(tmp_path / "key").secret not in pickle.dumps(sent)


def test_an_output_whose_input_is_gone_is_named_or_stops_a_job_that_hides(corpus, tmp_path):
    run(corpus, tmp_path / "out")
    (corpus / NAMES[2]).unlink()
    assert any(NAMES[2] in note for note in run(corpus, tmp_path / "out").notes)
    before = content(tmp_path / "out")
    for private in (None, tmp_path / "new"):
        with pytest.raises(voxveil.UsageError, match="Jones"):
            run(corpus, tmp_path / "out", rename=True, force=True, private=private)
    assert content(tmp_path / "out") == before


def test_a_stopped_run_does_not_claim_files_that_it_never_began(many, tmp_path):
    def stop(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(many, tmp_path / "out", progress=stop, jobs=1)
    own = save(tmp_path / "out/1/9.flac").read_bytes()
    assert len(run(many, tmp_path / "out").failed) == 1
    assert (tmp_path / "out/1/9.flac").read_bytes() == own


def test_a_worker_stops_when_its_run_has_ended(corpus, tmp_path):
    class Ending(Hum):
        def convert(self, *arguments):
            sign.unlink()
            return super().convert(*arguments)

    (sign := tmp_path / "sign").touch()
    job = Job(corpus / NAMES[0], tmp_path / "out.wav", "name")
    done = cluster._work(job, Options(method=Ending()), version("voxveil"), sign)
    assert "ended" in done.outcome.error
    assert not job.target.exists()


class Unsure(Hum):
    def convert(self, audio, rate, voice, rng):
        unclear = [voxveil.Segment(1, 2, "it is too long")] if len(audio) > 2 * rate else []
        return voxveil.Conversion(super().convert(audio, rate, voice, rng), unclear=unclear)


def test_a_policy_for_unclear_speech_touches_only_files_that_have_some(corpus, tmp_path):
    save(corpus / "long.wav", babble(3))
    (failure,) = run(corpus, tmp_path / "out", method=Unsure()).failed
    assert "long.wav: from 0:01.0 to 0:02.0 it is too long" in failure.error
    report = run(corpus, tmp_path / "out", method=Unsure(), unclear="speak")
    assert (
        sorted((done.resumed, done.unclear) for done in report.converted)
        == [(False, "speak")] + [(True, "")] * 3
    )
    (failure,) = run(corpus, tmp_path / "out", method=Unsure()).failed
    assert "long.wav: exists already, from other settings" in failure.error


def test_notes_that_a_user_adds_to_the_names_are_kept(corpus, tmp_path):
    names = run(corpus, tmp_path / "out", rename=True).private / "names.csv"
    header, *rows = names.read_text("utf-8-sig").splitlines()
    names.write_text("\n".join([f"{header},Consent", *(f"{row},yes" for row in rows)]))
    save(corpus / "new.wav")
    run(corpus, tmp_path / "out", rename=True)
    with names.open(encoding="utf-8-sig") as table:
        consents = {row["original"]: row["Consent"] for row in csv.DictReader(table)}
    assert (consents.pop("new.wav"), set(consents.values()), len(consents)) == (
        "",
        {"yes"},
        len(rows),
    )


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_two_outputs_cannot_share_their_records_but_one_can_move(carry, corpus, tmp_path):
    options = {"private": tmp_path / "records", "strategy": "const"}
    run(corpus, tmp_path / "one", **options)
    carry(tmp_path / "one", tmp_path / "copy")
    with pytest.raises(voxveil.UsageError, match="of its own"):
        run(corpus, tmp_path / "two", **options)
    assert not (tmp_path / "two").exists()
    assert all(done.resumed for done in run(corpus, tmp_path / "copy", **options).converted)
