"""Telling the files that hold one recording from those that only have its length."""

import av
import numpy as np
import pytest
import soundfile

import voxveil
from tests.helpers import DATA, RATE, babble, encode, needs_data, save
from voxveil.media.read import decode, probe
from voxveil.pipeline.copies import find_copies


def streamed(path, audio, codec, **options):
    """Write a file whose header does not know its length, as browsers and recorders do."""
    with av.open(path, "w", options=options) as output:
        stream = output.add_stream(codec, RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
        frame.rate, frame.pts = RATE, 0
        output.mux(stream.encode(frame) + stream.encode(None))


WRITERS = {
    "b.mkv": lambda path, audio: encode(path, [audio[:, None]], RATE, "flac", picture=True),
    "b.webm": lambda path, audio: streamed(path, audio, "libopus", live="1"),
    "b.aac": lambda path, audio: streamed(path, audio, "aac"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_copy_whose_header_has_no_length_is_found(name, tmp_path):
    audio = np.pad(babble(6), (RATE, 0))
    one, other = save(tmp_path / "a.wav", audio), tmp_path / name
    WRITERS[name](other, audio)
    assert list(find_copies([one], [other])) == [(one, other)]
    assert list(find_copies([other], [one])) == [(other, one)]


def test_an_earlier_output_with_a_span_of_its_own_is_found(tmp_path):
    one, other = save(tmp_path / "a.wav", babble(8)), tmp_path / "b.wav"
    voxveil.anonymize(one, other, method="mcadams", mute="3-5.5")
    assert list(find_copies([one], [other])) == [(one, other)]


def clips(folder, seconds, count):
    paths = sorted((DATA / "librispeech/train").rglob("*.opus"))[::11]
    starts = (soundfile.read(path, seconds * RATE)[0] for path in paths[:count])
    return [save(folder / f"{number}.wav", audio) for number, audio in enumerate(starts)]


@needs_data
def test_earlier_outputs_of_real_speech_are_found(tmp_path):
    originals = clips(tmp_path / "in", 5, 6)
    voxveil.anonymize(tmp_path / "in", tmp_path / "out", method="mcadams")
    outputs = [tmp_path / "out" / path.name for path in originals]
    assert list(find_copies(originals, outputs)) == list(zip(originals, outputs, strict=True))


@needs_data
@pytest.mark.parametrize("seconds", [1, 2, 5])
def test_real_speech_that_is_cut_to_one_length_is_told_apart(seconds, tmp_path):
    paths = clips(tmp_path, seconds, 40)
    assert not list(find_copies(paths[:20], paths[20:]))


@pytest.mark.parametrize("share", [0.5, 0.9, 1])
def test_a_cut_video_is_noticed_though_its_sound_declares_no_length(share, tmp_path):
    path = encode(tmp_path / "a.mkv", [babble(6)[:, None]], RATE, "flac", picture=True)
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
    streamed(tmp_path / "b.webm", babble(1), "libopus", live="1")
    for file, is_cut in ((path, share < 1), (tmp_path / "b.webm", False)):
        list(decode(file, probe(file).tracks[0], warnings := set()))
        assert any("cut short" in warning for warning in warnings) == is_cut
