import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from tests.helpers import RATE, babble, save
from voxveil.auditing.trials import make_trials
from voxveil.corpus.load import counterparts, read_corpus
from voxveil.corpus.utterance import Corpus, Utterance
from voxveil.engine.clips import open_clips


def write(folder, **lists):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in lists.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@given(
    st.lists(st.text('ab ,;"é\t|', max_size=8).map(str.strip), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([str.lower, str.upper, str.title]),
    st.sampled_from([[], [["Interviews, spring"], []]]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_reads_the_same_however_saved(tmp_path_factory, texts, gap, case, title, encoding):
    path = tmp_path_factory.mktemp("table") / "corpus.csv"
    rows = [[text, f"{i}.wav", "007", case("female")] for i, text in enumerate(texts)]
    with path.open("w", newline="", encoding=encoding) as file:
        header = [case(name) for name in ("text", "file", "speaker id", "gender")]
        csv.writer(file, delimiter=gap).writerows([*title, header, [""] * 4, *rows, []])
    found = [(u.text, u.path.name, u.speaker, u.sex) for u in read_corpus(path).utterances]
    assert found == [(text, f"{i}.wav", "007", "f") for i, text in enumerate(texts)]


@pytest.mark.parametrize(
    "text",
    [
        "a.wav,x\n",
        "file,speaker\n",
        "file,path,speaker\na,b,c\n",
        "file,speaker\na.wav,\n",
        "file,speaker\na.wav,x,y\n",
        "file,speaker\na.wav,x\na.wav,y\n",
        "file;speaker;start;end\na.wav;x;1,5,0;2\n",
        "file,speaker,start,end\na.wav,x,2,1\n",
    ],
)
def test_a_doubtful_table_is_named(text, tmp_path):
    with pytest.raises(voxveil.InputError, match=r"t\.csv: "):
        read_corpus(write(tmp_path, t_csv=text) / "t.csv")


def test_a_librispeech_tree(tmp_path):
    write(tmp_path, SPEAKERS_TXT=";ID |SEX| SUBSET\n19 | F | dev\n")
    touch(tmp_path, "dev/19/198/19-198-0.flac")
    (tmp_path / "dev/19/198/19-198.trans.txt").write_text("19-198-0 SOME WORDS\n")
    (u,) = read_corpus(tmp_path / "dev").utterances
    assert (u.speaker, u.session, u.sex, u.text) == ("19", "198", "f", "SOME WORDS")


@pytest.mark.parametrize("given", [".", "dev_trials_f"])
def test_the_challenges_directories(given, tmp_path):
    write(tmp_path / "dev_enrolls", wav_scp="e e.wav", utt2spk="e a", enrolls="e")
    write(tmp_path / "dev_trials_f", wav_scp="t t.wav", utt2spk="t b", trials="a t nontarget")
    corpus = read_corpus(tmp_path / given)
    assert ([u.name for u in corpus.utterances], corpus.enrolments) == (["e", "t"], ("e",))
    assert not corpus.trials[0].target


def test_segments_are_cut_from_their_recording(tmp_path):
    audio = babble(5)
    save(tmp_path / "r.wav", np.stack([audio, -audio], 1), subtype="FLOAT")
    write(tmp_path, wav_scp="r r.wav", segments="u r 1.5 2.25\nv r 2 -1", utt2spk="u a\nv b")
    first, second = open_clips(read_corpus(tmp_path).utterances)
    np.testing.assert_allclose(first.load(), audio[24000:36000], atol=1e-6)
    np.testing.assert_allclose(second.load(), audio[2 * RATE :], atol=1e-6)


def test_counterparts_are_never_guessed(tmp_path):
    original = read_corpus(touch(tmp_path / "in", "a/1.wav", "b/1.wav", "b/only.wav")).utterances
    same = touch(tmp_path / "same", "a/1.flac", "b/1.flac", "flat/only.mp3")
    found = [u.path.relative_to(same).as_posix() for u in counterparts(original, [same])]
    assert found == ["a/1.flac", "b/1.flac", "flat/only.mp3"]
    for names in (["a/1.wav", "b/only.wav"], ["a/1.wav", "b/1.wav", "b/1.flac", "only.wav"]):
        with pytest.raises(voxveil.InputError, match="b/1"):
            counterparts(original, [touch(tmp_path / str(len(names)), *names)])


@pytest.fixture
def five_second_files(monkeypatch):
    monkeypatch.setattr("voxveil.auditing.trials.duration", lambda _: 5)


def corpus_of(speakers, sessions):
    return Corpus(
        Path("corpus"),
        tuple(
            Utterance(f"{s}-{i}", Path(), f"s{s}", session, "fm"[s % 2])
            for s in range(speakers)
            for i, session in enumerate(sessions)
        ),
    )


@pytest.mark.usefixtures("five_second_files")
def test_our_trials_are_across_sessions_and_within_a_sex():
    trials = make_trials(corpus_of(10, "abbbbb"))
    assert not trials.in_one_session
    assert (len(trials.enrolments), len(trials.tests)) == (10, 50)
    assert (trials.tried.sum(), (trials.tried & trials.own).sum()) == (250, 50)
    assert len(make_trials(corpus_of(10, "aaaa")).in_one_session) == 10


@pytest.mark.parametrize(("speakers", "sessions"), [(5, "abab"), (40, "a")])
@pytest.mark.usefixtures("five_second_files")
def test_too_little_data_is_told_how_much_is_needed(speakers, sessions):
    with pytest.raises(voxveil.InputError, match="needs 6"):
        make_trials(corpus_of(speakers, sessions))


def test_one_id_cannot_mean_two_recordings(tmp_path):
    for name in ("clear", "anonymized"):
        write(tmp_path / name, wav_scp="u u.wav", utt2spk="u a", u_wav=name)
    with pytest.raises(voxveil.InputError, match="something else"):
        read_corpus(tmp_path)
