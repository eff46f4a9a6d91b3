"""All stages with a method that stretches time.

The inputs are bursts of noise whose levels name them, so that each can be found in an output
without the help of a time map.
"""

import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import voxveil
from tests.helpers import RATE, Stretch, babble, decoded, encode, hum_of, played, save, uneven
from voxveil import Conversion, Segment
from voxveil.dsp.signal import runs
from voxveil.dsp.stretch import stretch
from voxveil.engine.voices import Voices
from voxveil.keys import Key
from voxveil.methods import find_method
from voxveil.pipeline.arrays import convert_array
from voxveil.pretrained.recognizer import Hypothesis, Whisper

STEP = 0.02


def bursts(count, only=None, rate=RATE):
    """Burst `n` lasts from n + 0.25 to n + 0.75 s, and has the level STEP * (n + 1)."""
    audio = np.zeros((count, rate), np.float32)
    for n in range(count) if only is None else only:
        signs = np.random.default_rng(n).choice([-1, 1], rate // 2)
        audio[n, rate // 4 :][: rate // 2] = STEP * (n + 1) * signs
    return audio.ravel()


def found(audio, rate=RATE):
    """Return each burst in an output as its number, start, end and frequency."""
    peaks = ndimage.maximum_filter1d(np.abs(audio), rate // 100)
    return [
        (
            round(np.percentile(peaks[a:b], 70) / STEP) - 1,
            a / rate,
            b / rate,
            np.abs(np.fft.rfft(audio[a:b], rate)).argmax(),
        )
        for a, b in runs(ndimage.maximum_filter1d(peaks, rate // 50) > STEP / 3)
    ]


def numbers(audio, rate=RATE):
    return [burst[0] for burst in found(audio, rate)]


@pytest.fixture
def run(tmp_path, fixed):
    def run(audio, **options):
        source, target = save(tmp_path / "in.wav", audio), tmp_path / "out.wav"
        options = {"method": Stretch(), "force": True} | fixed | options
        (done,) = voxveil.anonymize(source, target, **options).converted
        return done, soundfile.read(target)[0]

    return run


@settings(max_examples=6)
@given(st.integers(1, 40), st.sampled_from([8000, 11025, 44100]), st.binary(max_size=4))
def test_the_map_says_where_each_burst_is_across_seams(count, rate, secret):
    whole = convert_array(
        bursts(count, rate=rate), rate, find_method(Stretch()), Voices(Key(secret))
    )
    heard = np.array(found(whole.audio, rate))
    assert heard[:, 0].tolist() == list(range(count))
    expected = np.arange(count)[:, None] + [0.25, 0.75]
    np.testing.assert_allclose(whole.time_map.back(heard[:, 1:3]), expected, atol=0.04)
    assert whole.time_map.forward(count) == pytest.approx(len(whole.audio) / rate)
    assert not whole.time_map.is_identity


def test_a_steady_sound_has_no_hole_at_a_seam(run):
    done, output = run(np.sign(np.random.default_rng(0).standard_normal(40 * RATE)) / 2)
    assert done.seconds == len(output) / RATE != 40
    assert ndimage.maximum_filter1d(np.abs(output), RATE // 50).min() > 0.25


def test_an_array_has_the_length_of_its_own_clock():
    audio = (np.stack([bursts(20)] * 2, 1) * 32767).astype(np.int16)
    output = voxveil.anonymize_array(audio, RATE, method=Stretch())
    assert (output.dtype, output.shape[1], len(output) != len(audio)) == (np.int16, 2, True)
    assert numbers(output[:, 1] / 32767) == list(range(20))


def test_spans_are_in_the_clock_of_the_input(run):
    done, output = run(bursts(30), mute="3.2-3.8,27.2-27.8", fill="tone")
    heard = found(output)
    assert [n for n, _, _, hertz in heard if abs(hertz - 1000) > 5] == [
        n for n in range(30) if n not in (3, 27)
    ]
    assert [place for place, burst in enumerate(heard) if abs(burst[3] - 1000) <= 5] == [3, 27]
    assert done.muted == ((3.2, 3.8), (27.2, 27.8))


class Unsure(Stretch):
    """Cannot make out burst 25."""

    def convert(self, audio, *rest):
        spans = runs(np.abs(np.abs(audio) - 26 * STEP) < 1e-3)
        unclear = [Segment(a / RATE - 0.05, b / RATE + 0.05, "it is loud") for a, b in spans]
        return replace(super().convert(audio, *rest), unclear=unclear)


def test_unclear_speech_is_muted_in_the_output_and_named_by_the_input(run):
    done, output = run(bursts(30), method=Unsure(), unclear="mute")
    assert numbers(output) == [n for n in range(30) if n != 25]
    assert done.warnings == ("from 0:25.2 to 0:25.8 it is loud, so it was muted",)


def test_what_the_second_reading_finds_is_reviewed_in_the_clock_of_the_input(
    run, monkeypatch, tmp_path
):
    def listen(_, audio, first_reading):
        """Hear the loudest burst of the last chunk as an address, but only when it is converted."""
        heard = found(audio * (30 * STEP / np.abs(audio).max()))
        if first_reading or np.ptp([burst[0] for burst in heard]) >= len(heard):
            return Hypothesis([], {})
        words = [
            Segment(start, end, text="a@b.org" if n == 29 else "is") for n, start, end, _ in heard
        ]
        return Hypothesis(words, {})

    monkeypatch.setattr(Whisper, "listen", listen)
    review = tmp_path / "private/spans.csv"
    done, output = run(bursts(30), redact="emails", review=review)
    assert numbers(output) == list(range(29))
    (row,) = csv.DictReader(review.read_text("utf-8-sig").splitlines())
    assert abs(done.seconds - 30) > 0.5
    assert 28.95 < float(row["start"]) <= 29.25 < 29.75 <= float(row["end"]) <= 30
    assert done.muted[0] == pytest.approx((float(row["start"]), float(row["end"])), abs=0.011)
    assert numbers(run(bursts(30), mute=review)[1]) == list(range(29))


def test_each_turn_keeps_its_voice_and_its_place(run, tmp_path):
    speakers = "AAABBABBBBBBBBBBAAAAAABABAAAAA"
    rows = "".join(f"{n},{n + 1},{name}\n" for n, name in enumerate(speakers))
    (tmp_path / "turns.csv").write_text(f"start,end,speaker\n{rows}")
    heard = found(run(bursts(30), speakers=tmp_path / "turns.csv")[1])
    assert [burst[0] for burst in heard] == list(range(30))
    assert "".join("A" if abs(burst[3] - heard[0][3]) < 10 else "B" for burst in heard) == speakers


@pytest.mark.parametrize("speakers", [None, "channels"])
def test_the_sides_of_a_call_stay_in_step(speakers, run):
    left = [n for n in range(30) if n % 7 < 4]
    right = [n for n in range(30) if n not in left or n == 9]
    audio = np.stack([bursts(30, left), bursts(30, right)], 1)
    _, output = run(audio, speakers=speakers, mute="21.2-21.8")
    sides = [found(channel) for channel in output.T]
    assert [[burst[0] for burst in side] for side in sides] == [[n for n in left if n != 21], right]
    in_time = sorted(sides[0] + sides[1], key=lambda burst: burst[1])
    assert [burst[0] for burst in in_time] == sorted([*range(21), 9, *range(22, 30)])
    assert in_time[9][1:3] == pytest.approx(in_time[10][1:3], abs=0.05)  # Both speak at once.


@pytest.mark.parametrize("reason", ["tracks", "picture", "lists"])
def test_timing_is_kept_for_what_must_stay_in_step(reason, tmp_path, fixed):
    tracks = [bursts(20)[:, None], bursts(16, range(0, 16, 3))[:, None]][: 1 + (reason == "tracks")]
    (tmp_path / "in").mkdir()
    encode(tmp_path / "in/a.mkv", tracks, RATE, "flac", picture=reason == "picture")
    (tmp_path / "in/a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nword\n")
    keep = () if reason == "tracks" else reason
    report = voxveil.anonymize(
        tmp_path / "in", tmp_path / "out", method=Stretch(), keep=keep, **fixed
    )
    assert any("the timing was kept" in line for line in report.converted[0].warnings)
    for index, track in enumerate(tracks):
        output = decoded(tmp_path / "out/a.mkv", index)[0][:, 0]
        assert len(output) == len(track)
        np.testing.assert_allclose(
            np.array(found(output))[:, :3], np.array(found(track[:, 0]))[:, :3], atol=0.04
        )


def test_a_resumed_run_reports_the_same(tmp_path):
    save(tmp_path / "in/a.wav", bursts(20))
    options = {"method": Stretch(), "mute": "18-19.5"}
    first, again = (voxveil.anonymize(tmp_path / "in", tmp_path / "out", **options) for _ in "12")
    assert again.converted == (replace(first.converted[0], resumed=True),)
    assert again.converted[0].seconds == soundfile.info(tmp_path / "out/a.wav").duration


def _one_word(audio, other, time_map):
    start = round(time_map.forward(11) * RATE)
    other[start : start + RATE // 5] = audio[11 * RATE :][: RATE // 5]
    return other


LEAKS = {
    "one word, far from its old place": _one_word,
    "the input at the new pace": lambda x, y, m: played(x, m, RATE),
    "a tenth of that": lambda x, y, m: y + 0.1 * played(x, m, RATE),
    "the input at its old pace": lambda x, y, m: y + np.resize(x, len(y)),
    "another length than the map's": lambda x, y, m: y[:-1],
}


class Leaky(Stretch):
    def __init__(self, fault):
        self.fault = fault

    def convert(self, audio, rate, voice, rng):
        time_map = uneven(len(audio), rate, np.random.default_rng(4))
        assert abs(time_map.forward(11) - 11) > 0.5
        other = babble(time_map.outputs[-1], rate, seed=99)
        return Conversion(self.fault(audio, other, time_map), time_map)


@pytest.mark.parametrize("leak", LEAKS)
def test_the_guard_looks_where_the_map_points(leak):
    audio = babble(14)
    assert voxveil.anonymize_array(audio, RATE, method=Leaky(lambda x, y, m: y)).any()
    with pytest.raises(voxveil.LeakError):
        voxveil.anonymize_array(audio, RATE, method=Leaky(LEAKS[leak]))


def test_words_are_timed_by_the_input_and_come_once():
    class Reading(Stretch):
        def convert(self, audio, *rest):
            words = [Segment(a, b, text=str(n)) for n, a, b, _ in found(audio)]
            return replace(super().convert(audio, *rest), words=words)

    turns = [Segment(n, n + 3, speaker="AB"[n % 2]) for n in range(0, 30, 3)]
    whole = convert_array(bursts(30), RATE, find_method(Reading()), Voices(), turns=turns)
    assert [(word.text, round(word.middle, 1)) for word in whole.words] == [
        (str(n), n + 0.5) for n in range(30)
    ]


@pytest.mark.parametrize("pace", [0.7, 1, 1.4])
def test_stretching_keeps_the_pitch_and_the_level(pace):
    tone = np.sin(2 * np.pi * 220 * np.arange(RATE) / RATE).astype(np.float32)
    output = stretch(tone, np.arange(0, RATE, pace), RATE)
    assert (len(output), hum_of(output)) == pytest.approx((RATE / pace, 220), abs=1)
    assert ndimage.maximum_filter1d(output, RATE // 200)[400:-400].min() > 0.95
