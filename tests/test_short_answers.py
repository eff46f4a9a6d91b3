"""Speech that the segmentation model hears is converted or reported."""

import numpy as np
import pytest
from scipy import signal

import voxveil
from tests.helpers import RATE, Hum, babble, save, say
from voxveil.dsp.signal import rms
from voxveil.methods.base import BLIP
from voxveil.methods.neural import listener
from voxveil.pretrained import recognizer, segmentation

QUESTION = "Did you sign the letter before you sent it?"


def trimmed(audio):
    loud = np.flatnonzero(np.abs(audio) > 0.05 * np.abs(audio).max())
    return audio[loud[0] : loud[-1]]


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


@pytest.mark.parametrize("seconds", [0, 1, 11, 23.4])
def test_the_segmentation_model_finds_speech_at_its_time(seconds):
    sentence = trimmed(say(QUESTION))
    audio = 0.001 * np.concatenate([silence(seconds), sentence, silence(1)])
    probability = segmentation.speech_probability(segmentation.windows(audio))
    assert len(probability) == np.ceil(len(audio) / segmentation.HOP)
    edges = np.flatnonzero(probability > 0.5)[[0, -1]] * segmentation.HOP / RATE
    assert edges == pytest.approx([seconds, seconds + len(sentence) / RATE], abs=0.15)


@pytest.mark.parametrize("samples", [0, 1, 270, 991])
def test_the_segmentation_model_takes_next_to_no_sound(samples):
    windows = segmentation.windows(np.ones(samples, np.float32))
    assert len(segmentation.speech_probability(windows)) == np.ceil(samples / segmentation.HOP)


def test_the_segmentation_model_tells_two_people_apart():
    man, woman = say(QUESTION), say("I never saw that letter in my life.", "slt")
    (window,) = segmentation.windows(np.concatenate([man, woman, man]))
    turns = np.split(window.activity, np.cumsum([len(man), len(woman)]) // segmentation.HOP)
    first, second, third = (turn.sum(0).argmax() for turn in turns)
    assert first == third != second


@pytest.mark.parametrize(
    ("word", "voice", "spellings"),
    [("Yes.", "kal16", {"yes"}), ("Two.", "awb", {"two", "2", "to"})],
)
def test_a_lone_word_that_the_mapper_overlooks_is_spoken(
    word, voice, spellings, fixed, monkeypatch
):
    audio = trimmed(say(word, voice))
    output = voxveil.anonymize_array(audio, RATE, **fixed)
    assert recognizer.shared().transcribe(output).lower().strip(".!") in spellings
    monkeypatch.setattr(listener, "overlooked", lambda *_: [])
    assert not listener.listen(audio, voxveil.methods.neural._mapper())[1].any()


@pytest.mark.parametrize("word", ["Oh.", "Two."])
def test_a_soft_answer_after_a_question_is_spoken(word, fixed):
    answer = 0.1 * trimmed(say(word, "kal16"))
    audio = np.concatenate([trimmed(say(QUESTION)), silence(1), answer])
    output = voxveil.anonymize_array(audio, RATE, **fixed)
    assert rms(output[-len(answer) :]) > 0.2 * rms(output)


def test_speech_that_cannot_be_made_out_is_reported_and_no_words_are_invented(fixed):
    muffled = signal.sosfilt(signal.butter(8, 150, fs=RATE, output="sos"), say(QUESTION))
    with pytest.raises(voxveil.UnclearError, match="to make out"):
        voxveil.anonymize_array(muffled, RATE, **fixed)
    with pytest.warns(RuntimeWarning, match="to make out"):
        assert not voxveil.anonymize_array(muffled, RATE, unclear="speak", **fixed).any()


def test_one_word_that_cannot_be_made_out_is_reported_and_stops_no_file(fixed):
    class Blipping(Hum):
        def convert(self, *arguments):
            return voxveil.Conversion(
                super().convert(*arguments), unclear=[voxveil.Segment(1, 1.3, BLIP)]
            )

    with pytest.warns(RuntimeWarning, match=r"0:01.0 to 0:01.3 .* so it was muted"):
        assert voxveil.anonymize_array(say(QUESTION), RATE, method=Blipping()).any()


class Clipped(Hum):
    """Finds the first and the last 0.2 s of every block unclear, as if a word were cut there."""

    def convert(self, audio, rate, voice, rng):
        end = len(audio) / rate
        unclear = [voxveil.Segment(0, 0.2, "cut"), voxveil.Segment(end - 0.2, end, "cut")]
        return voxveil.Conversion(super().convert(audio, rate, voice, rng), unclear=unclear)


@pytest.mark.parametrize("turns", [None, "start,end,speaker\n0,4,A\n4,21,B\n21,30,A\n"])
def test_words_that_only_the_engine_has_cut_are_not_reported(turns, tmp_path):
    options = {"method": Clipped(), "unclear": "mute"}
    if turns:
        options["speakers"] = tmp_path / "turns.csv"
        options["speakers"].write_text(turns)
    source = save(tmp_path / "in.wav", babble(30))
    (done,) = voxveil.anonymize(source, tmp_path / "out.wav", **options).converted
    assert [warning.split(" cut")[0] for warning in done.warnings] == [
        "from 0:00.0 to 0:00.2",
        "from 0:29.8 to 0:30.0",
    ]
