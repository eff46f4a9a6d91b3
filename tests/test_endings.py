"""All of a file's sound is read, nothing else is taken for sound, and a loss is reported."""

import struct

import av
import numpy as np
import pytest
import soundfile

from tests.helpers import RATE, babble, encode, save
from voxveil import InputError
from voxveil.media.read import decode, probe
from voxveil.media.write import write


def read(path):
    warnings = set()
    (track,) = probe(path).tracks
    return np.concatenate(list(decode(path, track, warnings))), warnings


def id3(size):
    """An ID3v2 tag whose content is as random as a cover's."""
    length = bytes(size >> shift & 127 for shift in (21, 14, 7, 0))
    return b"ID3\3\0\0" + length + np.random.default_rng(size).bytes(size)


ID3V1 = b"TAG" + b"a title".ljust(125, b"\0")
TEXT = b"INFOINAM\x08\0\0\0a title\0" + b"\0" * 4
WAV_TAGS = b"LIST" + struct.pack("<I", 24) + TEXT + b"id3 " + struct.pack("<I", 5010) + id3(5000)
KINDS = {
    "WAV": WAV_TAGS,
    "WAVEX": id3(300) + ID3V1,
    "RF64": WAV_TAGS,
    "W64": b"list" + bytes(range(12)) + struct.pack("<Q", 48) + TEXT,
    "AIFF": b"ANNO" + struct.pack(">I", 24) + TEXT,
    "CAF": b"info" + struct.pack(">Q", 24) + bytes(24),
}


def header_of(path, kind, audio):
    """Return the header as a recorder leaves it after `audio`, and the whole file."""
    soundfile.write(path, audio, RATE, "PCM_24", format=kind)
    data = path.read_bytes()
    return data[: len(data) - 3 * audio.size], data


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("declared", [0, 1000, 31_000, 32_000])
@pytest.mark.parametrize("tagged", [False, True])
def test_a_stale_header_hides_no_sound_and_tags_add_none(kind, declared, tagged, tmp_path):
    path, audio = tmp_path / f"in.{kind.lower()}", np.stack([babble(2), babble(2, seed=1)], 1)
    stale, _ = header_of(path, kind, audio[:declared])
    _, whole = header_of(path, kind, audio)
    expected = soundfile.read(path, dtype="float32")[0]
    path.write_bytes(stale + whole[len(stale) :] + (KINDS[kind] if tagged else b""))
    found, warnings = read(path)
    assert np.array_equal(found, expected)
    assert not warnings
    assert probe(path).tracks[0].seconds == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("size", [0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_file_from_a_pipe_is_whole(size, tmp_path):
    path = save(tmp_path / "in.wav")
    data = path.read_bytes()
    path.write_bytes(data[:40] + struct.pack("<I", size) + data[44:] + WAV_TAGS)
    found, warnings = read(path)
    assert (len(found), warnings) == (2 * RATE, set())


@pytest.mark.parametrize(
    "tail",
    [b"Fake\3\0\0\0abc", b"Fake\3\0\0\0abc\0" + WAV_TAGS, bytes(500), ID3V1, WAV_TAGS[:-99]],
    ids=["unpadded", "padded", "zeros", "id3v1", "cut"],
)
def test_what_follows_a_true_header_is_not_sound(tail, tmp_path):
    path = save(tmp_path / "in.wav")
    path.write_bytes(path.read_bytes() + tail)
    assert len(read(path)[0]) == 2 * RATE


def test_joined_wav_files_are_refused(tmp_path):
    path = save(tmp_path / "in.wav")
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(InputError, match=r"in\.wav: is several files"):
        probe(path)


@pytest.mark.parametrize("subtype", ["VORBIS", "OPUS"])
def test_a_cut_ogg_file_is_noticed(subtype, tmp_path):
    path = save(tmp_path / "in.ogg", babble(6), subtype=subtype)
    data = path.read_bytes()
    for whole in (data, data + ID3V1):
        path.write_bytes(whole)
        assert not read(path)[1]
    last_page = data.rindex(b"OggS")
    for size in (len(data) * 2 // 3, last_page, last_page + 3, last_page + 10, len(data) - 1):
        path.write_bytes(data[:size])
        assert any("cut short" in warning for warning in read(path)[1])


@pytest.mark.parametrize(
    "tags", [b"", id3(40), ID3V1, ID3V1 + id3(40), *map(id3, range(90_000, 90_008))], ids=len
)
@pytest.mark.parametrize("seconds", [(2, 3), (20, 1)])
def test_joined_mp3_files_are_whole(tags, seconds, tmp_path):
    # A quiet start has a low bit rate, so that a guess from it is far too long.
    audio = [np.r_[np.zeros(RATE // 2), babble(length - 0.5)] for length in seconds]
    parts = [save(tmp_path / "part.mp3", part).read_bytes() for part in audio]
    (tmp_path / "in.mp3").write_bytes(tags.join(parts))
    found, warnings = read(tmp_path / "in.mp3")
    assert not warnings
    assert sum(seconds) <= len(found) / RATE < sum(seconds) + 0.3


def test_a_track_without_a_decoder_is_dropped_with_a_line(tmp_path):
    path = encode(tmp_path / "in.mov", [babble(1)[:, None], babble(2)[:, None]], RATE, "pcm_s16le")
    data = path.read_bytes()
    path.write_bytes(data.replace(b"sowt", b"what", 1))
    found, (warning,) = read(path)
    assert len(found) == 2 * RATE
    assert "track" in warning and "dropped" in warning
    path.write_bytes(data.replace(b"sowt", b"what"))
    with pytest.raises(InputError, match=r"in\.mov: .*unknown codec"):
        probe(path)


@pytest.mark.parametrize("ending", ["wav", "flac", "m4a"])
@pytest.mark.parametrize("seconds", [0.5, 5])
def test_an_output_has_a_length_of_its_own(ending, seconds, tmp_path):
    source, target = probe(save(tmp_path / "in.wav")), tmp_path / f"out.{ending}"
    write(
        target, source, [[babble(seconds)[:, None]]], picture=False, replace=False, warnings=set()
    )
    with av.open(target) as container:
        assert container.duration / av.time_base == seconds
    # The room that RF64's header takes if the file passes 4 GiB.
    assert ending != "wav" or target.read_bytes()[12:20] == b"JUNK\x1c\0\0\0"
