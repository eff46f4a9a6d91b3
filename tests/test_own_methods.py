"""A user's own method, at the limits of what the documentation allows."""

import threading
import time

import numpy as np
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st

import voxveil
from tests.helpers import RATE, Hum, babble, save
from voxveil import Conversion, Segment, TimeMap
from voxveil.engine.voices import Voices
from voxveil.methods import find_method
from voxveil.pipeline.arrays import convert_array


def instant(seconds):
    """One frame for all of it, as from a method that heard no word."""
    return [0, seconds], [0, 1 / RATE]


def only_the_start(seconds):
    return [0, seconds / 100, seconds], [0, 0.5, 0.5 + 1e-9]


def only_the_end(seconds):
    return [0, seconds * 0.99, seconds], [0, 1e-9, 0.5]


def pause(seconds):
    """A second is put in at an instant, and half of the rest is left out."""
    middle = seconds / 2
    return [0, middle, np.nextafter(middle, 99), seconds], [0, 1, 2, np.nextafter(2, 99)]


def slow(seconds):
    return [0, seconds], [0, 3 * seconds]


class Paced(Hum):
    keeps_timing = False

    def __init__(self, pairs):
        self.pairs = pairs

    def convert(self, audio, rate, voice, rng):
        time_map = TimeMap(*self.pairs(len(audio) / rate))
        length = round(time_map.outputs[-1] * rate)
        return Conversion(rng.normal(0, 0.1, length).astype(np.float32), time_map)


@pytest.mark.parametrize("pairs", [instant, only_the_start, only_the_end, pause, slow])
@pytest.mark.parametrize("speakers", [None, "turns", "channels"])
def test_any_valid_map_gives_a_whole_file(pairs, speakers, tmp_path):
    sides = [babble(23, seed=side) for side in range(2 if speakers else 1)]
    source, target = save(tmp_path / "in.wav", np.stack(sides, 1)), tmp_path / "out.flac"
    if speakers == "turns":
        speakers = tmp_path / "turns.csv"
        speakers.write_text("start,end,speaker\n0,9,A\n9,9.2,B\n9.2,23,A\n")
    options = {"method": Paced(pairs), "speakers": speakers, "mute": "3-4,20-23", "fill": "tone"}
    (done,) = voxveil.anonymize(source, target, **options).converted
    assert round(done.seconds * RATE) == soundfile.info(target).frames > 0
    assert done.muted == ((3, 4), (20, 23))


@settings(max_examples=4)
@given(st.floats(0.01, 17))
@example(15.001)
def test_a_pause_that_is_put_in_stays_in_the_map(seconds):
    audio = babble(seconds)
    whole = convert_array(audio, RATE, find_method(Paced(pause)), Voices())
    assert whole.time_map.forward(len(audio) / RATE) * RATE == pytest.approx(len(whole.audio))
    if seconds > 0.1:
        steps = np.diff(whole.time_map.forward(np.arange(0, seconds, 0.01)))
        assert steps.max() > 0.99


class Derived(Hum, voxveil.Method):
    pass


@pytest.mark.parametrize("method", [Hum(), Derived()])
def test_bare_samples_will_do_with_and_without_the_base_class(method):
    output = voxveil.anonymize_array(babble(1), RATE, method=method)
    assert output.shape == (RATE,) and output.any()


@pytest.mark.parametrize("turns", ["", "0,2,A\n2,4,B\n"])
@pytest.mark.parametrize("span", [(-0.1, 0.5), (0.5, 0.5), (0.5, 99)])
def test_unclear_speech_is_never_lost_at_an_edge(span, turns, tmp_path):
    class Unsure(Hum):
        def convert(self, *given):
            return Conversion(super().convert(*given), unclear=[Segment(*span, "it is odd")])

    (tmp_path / "turns.csv").write_text(f"start,end,speaker\n{turns}")
    speakers = tmp_path / "turns.csv" if turns else None
    source = save(tmp_path / "in.wav", babble(4))
    with pytest.raises(voxveil.UnclearError, match=r"from 0:00\.[05] to 0:0[0-4]\.\d it is odd"):
        voxveil.anonymize(source, tmp_path / "out.wav", method=Unsure(), speakers=speakers)


def test_a_silent_block_does_not_undo_an_audible_one(monkeypatch, tmp_path):
    """The second reading takes blocks side by side. Here the silent one ends last."""
    from voxveil.engine.runner import Engine, Source
    from voxveil.pipeline.job import Job, Options
    from voxveil.pipeline.stages import Pipeline
    from voxveil.redact.request import Request

    started = threading.Event()

    class Slow(np.ndarray):
        def any(self):
            started.set()
            time.sleep(0.2)
            return False

    def blocks():
        yield Conversion(np.zeros((9, 1), np.float32).view(Slow))
        started.wait()
        yield Conversion(np.ones((9, 1), np.float32))

    monkeypatch.setattr("voxveil.redact.again.find_missed", lambda *_: [])
    with Engine(find_method(Hum()), 2) as engine:
        pipeline = Pipeline(Job(), Options(redact=Request(("emails",))), engine)
        list(pipeline._check(Source(list, RATE, 1), blocks()))
    assert pipeline.all_warnings() == []
