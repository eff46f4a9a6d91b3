"""A secret is muted from its first sound to its last, and its neighbours stay."""

import subprocess

import numpy as np
import pytest

import voxveil
from tests.helpers import DATA, Hum, needs_data, save, say
from voxveil.redact.edges import with_margins
from voxveil.timeline import Segment

SENTENCE = "We asked Philip Shaw about the money but he said that Susan had taken it"


def true_times(voice):
    """Each word's start and end, from the synthesizer's own durations."""

    def sounds(text):
        command = ["flite", "-voice", voice, "-psdur", "-t", text, "-o", "none"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        names, ends = np.array([sound.split(":") for sound in printed.split()]).T
        return np.column_stack([ends[:-1], ends[1:]]).astype(float)[names[1:] != "pau"]

    counts = np.cumsum([len(sounds(word)) for word in SENTENCE.split()])
    return np.array([(own[0, 0], own[-1, 1]) for own in np.split(sounds(SENTENCE), counts[:-1])])


def muted_shares(times, muted):
    starts, ends = np.reshape(muted, (-1, 2)).T
    overlaps = np.minimum(times[:, 1:], ends) - np.maximum(times[:, :1], starts)
    return overlaps.clip(min=0).sum(1) / np.diff(times)[:, 0]


def test_names_go_whole_and_their_neighbours_stay(tmp_path):
    source = save(tmp_path / "in.wav", say(SENTENCE, "awb"))
    (done,) = voxveil.anonymize(source, tmp_path / "o.wav", method=Hum(), redact="names").converted
    shares = muted_shares(true_times("awb"), done.muted)
    names = np.isin(SENTENCE.split(), ["Philip", "Shaw", "Susan"])
    assert shares[names].min() > 0.999
    assert shares[~names].max() < 0.5


@needs_data
def test_a_name_that_whisper_times_late_keeps_no_first_sound(tmp_path, fixed):
    source = DATA / "faults/onset.wav"
    (done,) = voxveil.anonymize(source, tmp_path / "o.wav", redact="names", **fixed).converted
    name, which = muted_shares(np.array([(1.36, 1.84), (1.88, 2.1)]), done.muted)
    assert (name, which) == pytest.approx((1, 0))


@pytest.mark.parametrize("frames", [2, 300])
def test_words_that_wav2vec2_does_not_find_keep_a_wide_margin(frames):
    words = [
        Segment(1, 1.3, text="Call"),
        Segment(1.3, 1.7, text="Zoë"),
        Segment(1.7, 2, text="on"),
        Segment(2, 3, text="555."),
    ]
    logits = np.random.default_rng(0).standard_normal((frames, 32), np.float32)
    for word, timed in zip(words, with_margins(words, logits), strict=True):
        assert timed.start < word.start - 0.15 < word.end + 0.15 < timed.end
