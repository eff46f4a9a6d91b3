import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from tests.helpers import RATE, Hum, babble, decoded, encode, hum_of, save
from voxveil.engine.muting import Muter
from voxveil.timeline import Segment


def run(source, target, **options):
    return voxveil.anonymize(source, target, **{"method": Hum()} | options)


class Noisy(Hum):
    """Never silent, and dependent on every sample that it is given."""

    def convert(self, audio, rate, voice, rng):
        seed = int.from_bytes(np.abs(audio).sum().tobytes())
        return 0.1 * np.random.default_rng(seed).standard_normal(len(audio), np.float32)


@pytest.mark.parametrize("speakers", [None, 2])
def test_nothing_of_a_span_reaches_the_method_or_the_output(speakers, tmp_path):
    audio, outputs = babble(20), []
    for seed in (1, 2):
        audio[3 * RATE : 9 * RATE] = babble(6, seed=seed)
        source = save(tmp_path / f"{seed}.wav", audio)
        options = {"method": Noisy(), "strategy": "const", "key": tmp_path / "key"}
        report = run(
            source,
            tmp_path / f"o{seed}.wav",
            mute=["0:03-0:04, 4s - 6", "5,5-9"],
            speakers=speakers,
            **options,
        )
        outputs.append(soundfile.read(report.converted[0].target)[0])
    np.testing.assert_array_equal(*outputs)
    assert report.converted[0].muted == ((3, 9),)
    assert len(outputs[0]) == len(audio)
    assert not outputs[0][3 * RATE : 9 * RATE].any()
    assert outputs[0][9 * RATE + 100 :][:100].std() > 0.05


def test_a_tone_fills_every_channel(tmp_path):
    source = save(tmp_path / "in.wav", np.stack([babble(3), babble(3, seed=1)], 1))
    run(source, tmp_path / "out.wav", mute=[("0:01", 2)], fill="tone")
    inside = soundfile.read(tmp_path / "out.wav")[0][RATE : 2 * RATE]
    assert hum_of(inside[:, 0]) == pytest.approx(1000, abs=1)
    np.testing.assert_array_equal(*inside.T)


@given(
    st.lists(st.tuples(st.floats(0, 1), st.floats(0.001, 0.3)), max_size=4),
    st.lists(st.integers(0, 8000), max_size=5),
    st.booleans(),
)
def test_blocks_make_no_difference(spans, cuts, tone):
    spans, audio = [Segment(a, a + b) for a, b in spans], np.ones((8000, 1), np.float32)
    (whole,) = Muter(spans, 8000, tone=tone).inputs([audio])
    parts = Muter(spans, 8000, tone=tone).inputs(np.split(audio, sorted(cuts)))
    np.testing.assert_allclose(np.concatenate(list(parts)), whole, atol=1e-6)
    times = np.arange(8000) / 8000
    assert all((whole[(times >= s.start) & (times < s.end)] < 0.1).all() for s in spans)


@pytest.mark.parametrize("span", ["2-3", "1.5-3.5", "1:00-1:01"])
def test_a_span_outside_the_file_is_an_error(span, tmp_path):
    with pytest.raises(voxveil.InputError, match=r"in\.wav: ends at 0:02\.0"):
        run(save(tmp_path / "in.wav"), tmp_path / "out.wav", mute=span)
    assert not (tmp_path / "out.wav").exists()


def test_a_span_may_end_on_the_next_whole_second(tmp_path):
    run(save(tmp_path / "in.wav", babble(2.1)), tmp_path / "out.wav", mute="1-3", method=Noisy())
    assert not soundfile.read(tmp_path / "out.wav")[0][RATE:].any()


def test_subtitles_count_from_the_picture_and_editors_from_the_sound(tmp_path):
    source = encode(tmp_path / "in.mkv", [babble(5)[:, None]], RATE, "flac", picture=True, start=1)
    run(source, tmp_path / "out.flac", mute=[(2, 2.5)], method=Noisy())
    output = decoded(tmp_path / "out.flac")[0][:, 0].reshape(10, -1)[:, 200:-200]
    assert np.flatnonzero(~output.any(1)).tolist() == [2, 4]


@pytest.fixture
def corpus(tmp_path):
    for seed, name in enumerate(("a/1.wav", "b/1.wav", "b/2.flac")):
        save(tmp_path / "in" / name, babble(2, seed=seed))
    (tmp_path / "in/b/2.txt").write_text("the secret")
    return tmp_path / "in"


def test_spans_find_their_recordings_and_transcripts_stay_behind(corpus, tmp_path):
    (tmp_path / "spans/a").mkdir(parents=True)
    (tmp_path / "spans/a/1.srt").write_text("1\n00:00:00,100 --> 00:00:00,200\nname\n")
    (tmp_path / "spans/rest.csv").write_text("file,start,end\nB\\1.WAV,0.3,0.4\n2,0.5,0.6\n")
    report = run(corpus, tmp_path / "out", mute=tmp_path / "spans", keep="lists")
    assert [done.muted for done in report.converted] == [
        ((0.1, 0.2),),
        ((0.3, 0.4),),
        ((0.5, 0.6),),
    ]
    assert not list((tmp_path / "out").rglob("*.txt"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("file,start,end\n1.wav,0,1", "could be"),
        ("file,start,end\n3.wav,0,1", "not among"),
        ("start,end\n0,1", "which"),
    ],
)
def test_a_span_without_its_recording_stops_the_job(rows, cause, corpus, tmp_path):
    (tmp_path / "spans.csv").write_text(rows)
    with pytest.raises(voxveil.InputError, match=cause):
        run(corpus, tmp_path / "out", mute=tmp_path / "spans.csv")
    assert not (tmp_path / "out").exists()


def test_an_annotation_belongs_to_the_recording_beside_it(corpus, tmp_path):
    save(corpus / "2.flac")
    (corpus / "b/2.txt").write_text("0\t1\tname\n")
    report = run(corpus, tmp_path / "out", mute=corpus / "b/2.txt")
    assert [done.source for done in report.converted if done.muted] == [corpus / "b/2.flac"]


@pytest.mark.parametrize("given", ["", (1, 2), ("12", "34"), "2-1", "empty"])
def test_what_names_no_span_is_refused(given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(voxveil.VoxveilError):
        run(save(tmp_path / "in.wav"), "out.wav", mute=given)
