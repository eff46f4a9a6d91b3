import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from tests.helpers import RATE, Hum, babble, encode, hum_in, save
from voxveil.corpus import kaldi
from voxveil.keys import Key
from voxveil.parallel import granted

NAMES = ["a/1.wav", "a/deep/2.flac", "b/1.wav"]


def run(source, target, **options):
    return voxveil.anonymize(source, target, method=Hum(), **options)


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def content(folder):
    return {name: (folder / name).read_bytes() for name in files(folder)}


@pytest.fixture
def corpus(tmp_path):
    for name in NAMES:
        save(tmp_path / "in" / name)
    return tmp_path / "in"


@pytest.fixture
def directory(corpus):
    (corpus / "wav.scp").write_text("u2 flac -c -d -s a/deep/2.flac |\nu1 a/1.wav\nu3 b/1.wav\n")
    (corpus / "utt2spk").write_text("u1 a\nu2 a\nu3 b\n")
    (corpus / "xvector.scp").write_text("u1 somewhere.ark:1\n")
    return corpus


def test_a_folder_holds_audio_alone_and_one_bad_file_stops_nothing(corpus, tmp_path):
    (corpus / "bad.wav").write_bytes(b"RIFF")
    for name in ("a/words.TXT", "photo.jpg", "._1.wav"):
        (corpus / name).write_text("words")
    (corpus / "b/1.wav").rename(corpus / "b/memo")
    shares = []
    report = run(corpus, tmp_path / "out", progress=shares.append)
    assert files(tmp_path / "out") == ["a/1.wav", "a/deep/2.flac", "b/memo.wav"]
    assert [failure.source.name for failure in report.failed] == ["bad.wav"]
    assert {skip.source.name for skip in report.skipped} == {"words.TXT", "photo.jpg", "._1.wav"}
    assert any("names were kept" in note for note in report.notes)
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)


def test_lists_are_copied_but_no_key_and_no_recording(corpus, tmp_path):
    (corpus / "a/words.txt").write_text("words")
    Key.open(corpus / "old.txt")
    save(corpus / "x.wav").rename(corpus / "disguised.txt")
    run(corpus, tmp_path / "out", keep=["lists"], strategy="perm", key=corpus / "key.txt")
    assert files(tmp_path / "out") == sorted([*NAMES, "a/words.txt"])


@pytest.mark.parametrize(("strategy", "voices"), [("rand", 3), ("perm", 2), ("const", 1)])
@pytest.mark.parametrize("keyed", [False, True])
def test_strategies(strategy, voices, keyed, corpus, tmp_path):
    def outputs(name):
        run(corpus, tmp_path / name, strategy=strategy, key=tmp_path / "key" if keyed else None)
        return [hum_in(tmp_path / name / file) for file in NAMES]

    first, second = outputs("first"), outputs("second")
    assert len(set(first)) == voices
    assert (first[0] == first[1]) == (strategy != "rand")
    assert (first == second) if keyed and strategy != "rand" else not set(first) & set(second)


def test_perm_needs_every_speaker(corpus, tmp_path):
    save(corpus / "loose.wav")
    for source, target in [(corpus, "out"), (corpus / "a/1.wav", "out.wav")]:
        with pytest.raises(voxveil.UsageError, match="perm needs"):
            run(source, tmp_path / target, strategy="perm", key=tmp_path / "key")
    assert list(tmp_path.iterdir()) == [corpus]


def test_a_key_is_private_and_a_wrong_file_is_left_alone(tmp_path):
    key = Key.open(tmp_path / "key")
    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert Key.open(tmp_path / "key") == key != Key()
    assert repr(key) == "Key()"
    for text in ("", "password", "voxveil-key 1 abcd", "voxveil-key 2 " + "0" * 64):
        (tmp_path / "other").write_text(text)
        with pytest.raises(voxveil.UsageError, match="other: "):
            Key.open(tmp_path / "other")
        assert (tmp_path / "other").read_text() == text


@pytest.mark.parametrize(
    ("source", "target", "key"),
    [
        ("in/a/1.wav", "in/a/1.wav", None),
        ("in/a/1.wav", "in/b/../a/1.wav", None),
        ("in/a/1.wav", "in/a", None),
        ("in/a/1.wav", "soft.wav", None),
        ("soft.wav", "in/a/1.wav", None),
        ("in/a/1.wav", "hard.wav", None),
        ("in", "in", None),
        ("in", "in/b", None),
        ("in", "linked", None),
        ("in/a", "in/a/..//a", None),
        ("in", "out", "out/key"),
        ("in/a/1.wav", "linked", "linked/key"),
        ("in/a/1.wav", "out.wav", "out.wav"),
    ],
)
def test_no_input_is_overwritten_and_no_key_published(source, target, key, corpus, tmp_path):
    (tmp_path / "soft.wav").symlink_to(corpus / "a/1.wav")
    os.link(corpus / "a/1.wav", tmp_path / "hard.wav")
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/a").symlink_to(corpus / "b")
    before = content(tmp_path)
    with pytest.raises(voxveil.UsageError):
        run(tmp_path / source, tmp_path / target, force=True, key=key and tmp_path / key)
    assert content(tmp_path) == before


def test_an_output_is_replaced_only_by_force(corpus, tmp_path):
    run(corpus, tmp_path / "out")
    (tmp_path / "out/b/1.wav").unlink()
    before = content(tmp_path / "out")
    report = run(corpus, tmp_path / "out")
    assert [done.resumed for done in report.converted] == [True, True, False]
    assert before.items() < content(tmp_path / "out").items()
    assert len(run(corpus, tmp_path / "out", private=tmp_path / "new").failed) == 3
    run(corpus, tmp_path / "out", force=True)
    assert not before.items() & content(tmp_path / "out").items()


@pytest.mark.parametrize(("keep", "lists"), [((), []), ("lists", ["utt2spk"])])
def test_a_kaldi_directory_is_rebuilt(keep, lists, directory, tmp_path):
    out = tmp_path / "out"
    run(directory, out, strategy="perm", keep=keep)
    assert files(out) == [*lists, "wav.scp", "wav/u1.wav", "wav/u2.wav", "wav/u3.wav"]
    assert (out / "wav.scp").read_text() == "".join(f"u{n} {out}/wav/u{n}.wav\n" for n in "123")
    assert hum_in(out / "wav/u1.wav") == hum_in(out / "wav/u2.wav")


def test_kaldi_commands_are_not_run_and_ids_do_not_escape(directory, tmp_path):
    lines = [f"cmd touch {tmp_path}/ran |", "../../up a/1.wav", "gone a/9.wav", "good a/1.wav"]
    (directory / "wav.scp").write_text("\n".join(lines))
    assert len(run(directory, tmp_path / "out").failed) == 3
    assert [name for name in files(tmp_path) if not name.startswith(("in/", "out."))] == [
        "out/wav.scp",
        "out/wav/good.wav",
    ]
    assert (tmp_path / "out/wav.scp").read_text() == f"good {tmp_path}/out/wav/good.wav\n"


def test_perm_refuses_a_recording_of_two_speakers(directory, tmp_path):
    (directory / "segments").write_text("s1 u1 0 1\ns2 u1 1 2\ns3 u2 0 1\ns4 u3 0 1\n")
    (directory / "utt2spk").write_text("s1 a\ns2 b\ns3 a\ns4 b\n")
    with pytest.raises(voxveil.UsageError, match=r"a/1\.wav"):
        run(directory, tmp_path / "out", strategy="perm")


words = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=6)


@given(
    st.dictionaries(words, st.lists(words, min_size=1, max_size=3).map(" ".join)),
    st.sampled_from([" ", "\t", "  "]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path_factory, table, gap, end, encoding):
    path = tmp_path_factory.mktemp("list") / "text"
    path.write_bytes(end.join(name + gap + value for name, value in table.items()).encode(encoding))
    assert kaldi.read_table(path) == table


@pytest.mark.parametrize("text", [b"a x\na y\n", b"lonely\n", b"a caf\xe9\n"])
def test_an_ambiguous_list_is_named(text, tmp_path):
    (tmp_path / "utt2spk").write_bytes(text)
    with pytest.raises(voxveil.InputError, match="utt2spk: "):
        kaldi.read_table(tmp_path / "utt2spk")


def test_a_kaldi_directory_with_files_of_unknown_origin_needs_force(directory, tmp_path):
    run(directory, tmp_path / "out")
    (tmp_path / "out/wav.scp").unlink()
    with pytest.raises(voxveil.UsageError, match="--force"):
        run(directory, tmp_path / "out", private=tmp_path / "new")


@pytest.mark.parametrize("name", ["x" * 300 + ".wav", "a\0b.wav"])
def test_an_impossible_path_fails_its_entry_alone(name, directory, tmp_path):
    (directory / "wav.scp").write_text(f"bad {name}\ngood a/1.wav\n")
    report = run(directory, tmp_path / "out")
    assert (len(report.converted), len(report.failed)) == (1, 1)


def test_an_impossible_argument_is_named(corpus):
    for paths in [(corpus, corpus / ("x" * 300)), (corpus / ("x" * 300), corpus / "out")]:
        with pytest.raises(voxveil.VoxveilError, match=r"xxx\S*: "):
            run(*paths)


def test_formats_that_cannot_be_written(corpus, tmp_path):
    encode(corpus / "film.nut", [babble(1)[:, None]], RATE, "pcm_s16le", picture=True)
    (corpus / "bad.amr").touch()
    save(corpus / "x.wav").rename(corpus / "b/1")
    report = run(corpus, tmp_path / "out", keep="picture")
    assert {failure.source.name for failure in report.failed} == {"bad.amr", "1"}
    assert files(tmp_path / "out") == [*NAMES, "film.nut.mkv"]


@pytest.mark.parametrize(
    ("seconds", "source", "jobs", "expected"),
    [(3, "in/a.wav", 2, 2), (3, "in/a.wav", 1, 1), (20, "in/a.wav", 2, 1), (3, "in", 2, 1)],
)
def test_only_a_lone_chunk_gets_several_cores(seconds, source, jobs, expected, tmp_path):
    seen = set()

    class Counting(Hum):
        def convert(self, *arguments):
            seen.add(granted.get())
            return super().convert(*arguments)

    save(tmp_path / "in/a.wav", babble(seconds))
    target = tmp_path / source.replace("in", "out")
    voxveil.anonymize(tmp_path / source, target, method=Counting(), jobs=jobs)
    assert seen == {expected}
