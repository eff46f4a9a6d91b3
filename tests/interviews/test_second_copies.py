"""What is muted or renamed must not come out by another way."""

import os
import shutil

import pytest
import soundfile

import voxveil
from tests.helpers import RATE, Hum, Stretch, babble, encode, save
from tests.test_batch import content, files
from voxveil.corpus.load import read_corpus


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a", "other"]):
        save(tmp_path / f"in/{name}.wav", babble(6, seed=seed))
    (tmp_path / "spans.csv").write_text("file,start,end\na.wav,2,3\n")


def run(source="in", target="out", **options):
    return voxveil.anonymize(source, target, **{"method": Hum()} | options)


def audible(path):
    audio, rate = soundfile.read(path)
    return bool(abs(audio[round(2.1 * rate) : round(2.9 * rate)]).max() > 1e-3)


COPIES = {
    "symbolic link": lambda: os.symlink("a.wav", "in/b.wav"),  # noqa: PTH211
    "hard link": lambda: os.link("in/a.wav", "in/b.wav"),
    "copy": lambda: shutil.copyfile("in/a.wav", "in/b.wav"),
    "another format": lambda: encode("in/b.mp3", [babble(6)[:, None]], RATE, "libmp3lame"),
    "an earlier output": lambda: run("in/a.wav", "in/b.flac"),
    "one whose records are elsewhere": lambda: run("in", "in/draft", private="records"),
}


@pytest.mark.parametrize("way", COPIES)
def test_a_copy_loses_the_spans_too(way):
    COPIES[way]()
    report = run(mute="spans.csv")
    assert len(report.converted) > 2
    for done in report.converted:
        assert audible(done.target) == (done.source.stem == "other") == (not done.muted)
    assert any("the same recording" in note for note in report.notes)


def test_the_spans_of_two_names_of_a_file_add_up(tmp_path):
    (tmp_path / "in/wav.scp").write_text("u1 a.wav\nu2 a.wav\nu3 other.wav\n")
    (tmp_path / "spans.csv").write_text("file,start,end\nu1,2,3\nu2,4,5\n")
    assert [done.muted for done in run(mute="spans.csv").converted] == [((2, 3), (4, 5))] * 2 + [()]


@pytest.mark.parametrize("moved", [False, True])
def test_an_earlier_folder_of_outputs_in_the_input_is_left_out(moved, tmp_path):
    run("in", "in/draft", method=Stretch())
    source = shutil.move("in", "moved") if moved else "in"
    report = run(source, mute="spans.csv")
    assert files(tmp_path / "out") == ["a.wav", "other.wav"]
    assert sum("an earlier output" in skip.reason for skip in report.skipped) == 2


@pytest.mark.parametrize("rename", [False, True])
def test_force_deletes_the_output_of_an_input_that_has_a_new_name(rename, tmp_path):
    run(mute="spans.csv", rename=rename)
    (tmp_path / "in/other.wav").rename("in/new.wav")
    (tmp_path / "spans.csv").write_text("file,start,end\na.wav,2,3\nnew.wav,2,3\n")
    (failure,) = run(mute="spans.csv", rename=rename).failed
    assert "exists already" in failure.error
    run(mute="spans.csv", rename=rename, force=True)
    assert [audible(path) for path in (tmp_path / "out").iterdir()] == [False, False]


def test_an_output_that_may_be_of_a_renamed_input_stops_the_run(tmp_path):
    run(mute="spans.csv")
    before = content(tmp_path / "out")
    save(tmp_path / "in/new.flac", babble(5, seed=1))
    (tmp_path / "in/other.wav").unlink()
    (tmp_path / "spans.csv").write_text("file,start,end\na.wav,2,3\nnew.flac,2,3\n")
    with pytest.raises(voxveil.UsageError, match=r"other\.wav: is not from this job"):
        run(mute="spans.csv", force=True)
    assert content(tmp_path / "out") == before


def test_a_list_that_cannot_be_renamed_stops_the_run_before_anything_is_written(tmp_path):
    (tmp_path / "in/wav.scp").write_text("u1 a.wav\n")
    (tmp_path / "in/enrolls").write_text("u1 Smith\n")
    with pytest.raises(voxveil.InputError, match="enrolls"):
        run(rename=True, keep="lists")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("keep", [(), "lists"])
def test_a_kaldi_directory_fits_the_recipe_of_the_challenge(keep, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    shutil.move("in", data / "dev")
    (data / "dev/wav.scp").write_text("u2 data/dev/other.wav\nu1 data/dev/a.wav\n")
    (data / "dev/utt2spk").write_text("u1 a\nu2 b\n")
    run("data/dev", data / "dev_anon", keep=keep)
    lines = (data / "dev_anon/wav.scp").read_text().splitlines(keepends=True)
    assert lines == ["u1 data/dev_anon/wav/u1.wav\n", "u2 data/dev_anon/wav/u2.wav\n"]
    # If any list is missing, the recipe copies all, and writes wav.scp in the original's order.
    shutil.copyfile(data / "dev/utt2spk", data / "dev_anon/utt2spk")
    (data / "dev_anon/wav.scp").write_text("".join(lines[::-1]))
    report = run("data/dev", "data/dev_anon", keep="lists")
    assert ([done.resumed for done in report.converted], report.failed) == ([True, True], ())
    moved = read_corpus((data / "dev_anon").rename(tmp_path / "moved"))
    assert [u.path for u in moved.utterances] == [tmp_path / f"moved/wav/u{n}.wav" for n in "12"]


def test_a_wav_scp_of_other_files_is_not_replaced(tmp_path):
    (tmp_path / "in/wav.scp").write_text("u1 a.wav\n")
    run()
    (tmp_path / "out/wav.scp").write_text("u1 elsewhere.wav\n")
    with pytest.raises(voxveil.UsageError, match=r"wav\.scp: exists already"):
        run()


@pytest.mark.parametrize("fill", ["silence", "tone"])
def test_a_silent_output_gets_a_warning(fill):
    class Dumb(Hum):
        def convert(self, audio, *_):
            return 0 * audio

    options = {"mute": "1-2", "fill": fill, "force": True}
    assert not run("in/a.wav", "o.wav", **options).converted[0].warnings
    (warning,) = run("in/a.wav", "o.wav", method=Dumb(), **options).converted[0].warnings
    assert "the output is silent" in warning
    with pytest.warns(RuntimeWarning, match="the output is silent"):
        voxveil.anonymize_array(babble(1), RATE, method=Dumb())
