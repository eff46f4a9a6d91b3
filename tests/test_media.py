import os
import socket

import av
import numpy as np
import pytest
import soundfile

import voxveil
from tests.helpers import RATE, Hum, babble, decoded, encode, envelope, hum_of, save
from voxveil.media.formats import FORMATS


def convert(source, target, **options):
    return voxveil.anonymize(source, target, method=Hum(), **options).converted[0]


def in_step(before, after, rate):
    size = min(len(before), len(after))
    return np.corrcoef(envelope(before[:size], rate), envelope(after[:size], rate))[0, 1] > 0.93


@pytest.mark.parametrize(
    ("ending", "subtype", "rate", "channels"),
    [
        *[
            ("wav", s, 16000, 1)
            for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")
        ],
        ("wav", "ULAW", 8000, 1),
        ("wav", "ALAW", 8000, 2),
        ("WAV", "PCM_16", 11025, 3),
        ("wav", "PCM_24", 96000, 6),
        ("wav", "PCM_16", 16000, 8),
        ("wav", "PCM_16", 16000, 12),
        ("flac", "PCM_16", 44100, 2),
        ("flac", "PCM_24", 48000, 1),
        ("aiff", "PCM_24", 22050, 1),
        ("caf", "PCM_16", 16000, 1),
        ("au", "ULAW", 8000, 1),
        ("w64", "PCM_16", 16000, 1),
        ("ogg", "VORBIS", 22050, 1),
        ("ogg", "OPUS", 16000, 1),
        ("mp3", "MPEG_LAYER_III", 44100, 2),
    ],
)
def test_the_format_is_kept(ending, subtype, rate, channels, tmp_path):
    audio = np.tile(babble(2.013, rate)[:, None], channels)
    source = save(tmp_path / f"in.{ending}", audio, rate, subtype)
    done = convert(source, tmp_path / f"out.{ending}")
    before, after = soundfile.info(source), soundfile.info(done.target)
    for field in ("subtype", "samplerate", "channels", "frames"):
        assert getattr(after, field) == getattr(before, field)
    assert in_step(audio[:, 0], soundfile.read(done.target, always_2d=True)[0][:, -1], rate)
    assert not done.warnings


@pytest.mark.parametrize("ending", FORMATS)
@pytest.mark.parametrize(("rate", "channels"), [(16000, 1), (44100, 2)])
def test_every_format_is_written_and_read_again(ending, rate, channels, tmp_path):
    source = save(tmp_path / "in.wav", np.tile(babble(2, rate)[:, None], channels), rate)
    first = convert(source, tmp_path / f"first{ending}")
    # A hum that happened to match the first would rightly be refused as a leak.
    higher = Hum()
    higher.draw = lambda count, rng: [3300] * count
    (second,) = voxveil.anonymize(
        first.target, tmp_path / f"second{ending}", method=higher
    ).converted
    audio, _, found, _ = decoded(second.target)
    assert audio.shape[1] == channels
    assert len(audio) / found == pytest.approx(2, abs=0.25)
    assert not second.warnings


def test_m4a_keeps_its_duration_and_timing(tmp_path):
    audio = babble(2.013, 44100)
    source = encode(tmp_path / "in.m4a", [audio[:, None]], 44100, "aac")
    target = convert(source, tmp_path / "out.m4a").target
    with av.open(source) as before, av.open(target) as after:
        assert after.duration == before.duration
    assert in_step(audio, decoded(target)[0][:, 0], 44100)


@pytest.mark.parametrize(
    ("ending", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("m4a", "aac"),
        ("mka", "flac"),
    ],
)
def test_tags_are_dropped(ending, codec, tmp_path):
    source = encode(tmp_path / f"in.{ending}", [babble(2)[:, None]], RATE, codec)
    assert b"SECRET" in source.read_bytes()
    assert b"SECRET" not in convert(source, tmp_path / f"out.{ending}").target.read_bytes()


def test_every_track_is_converted(tmp_path):
    tracks = [babble(3, seed=seed)[:, None] for seed in (1, 2, 1)]
    done = convert(encode(tmp_path / "in.mka", tracks, RATE, "flac"), tmp_path / "out.mka")
    outputs = [decoded(done.target, track)[0][:, 0] for track in range(3)]
    assert all(in_step(a[:, 0], b, RATE) for a, b in zip(tracks, outputs, strict=True))
    assert hum_of(outputs[0]) == hum_of(outputs[2]) != hum_of(outputs[1])
    with pytest.raises(voxveil.OutputError, match="3 audio tracks"):
        convert(done.source, tmp_path / "out.wav")


@pytest.mark.parametrize("ending", ["mp4", "mkv", "mov"])
def test_a_picture_is_dropped_or_copied_upright_and_in_sync(ending, tmp_path):
    audio = babble(3)[:, None]
    source = encode(tmp_path / f"in.{ending}", [audio], RATE, "aac", picture=True, start=0.7)
    dropped = convert(source, tmp_path / f"dropped.{ending}")
    assert "dropped" in dropped.warnings[0]
    with av.open(dropped.target) as container:
        assert [stream.type for stream in container.streams] == ["audio"]

    def picture(path):
        with av.open(path) as container:
            frames = list(container.decode(video=0))
            return [(f.to_ndarray().tobytes(), f.time) for f in frames], frames[0].rotation

    def on_the_clock(path):
        samples, _, _, start = decoded(path)
        return np.pad(samples[:, 0], (round(start * RATE), 0))

    kept = convert(source, tmp_path / f"kept.{ending}", keep="picture").target
    assert picture(kept) == picture(source)
    assert picture(kept)[1] == 90
    assert in_step(on_the_clock(source), on_the_clock(kept), RATE)
    assert b"SECRET" not in kept.read_bytes()


@pytest.mark.parametrize("ending", ["wav", "flac", "aiff", "mp3", "mka"])
def test_a_cut_file_is_converted_with_a_warning(ending, tmp_path):
    source = convert(save(tmp_path / "whole.wav", babble(4)), tmp_path / f"in.{ending}").target
    os.truncate(source, source.stat().st_size // 2)
    done = convert(source, tmp_path / "out.wav")
    assert "cut short" in done.warnings[0]
    assert 1 < soundfile.info(done.target).duration < 3


@pytest.mark.parametrize("value", [np.nan, np.inf, -3e38])
def test_samples_that_are_no_numbers_become_silence(value, tmp_path):
    audio = babble(2)
    audio[1000] = value
    done = convert(save(tmp_path / "in.wav", audio, subtype="FLOAT"), tmp_path / "out.wav")
    assert "not finite" in done.warnings[0]
    assert np.isfinite(soundfile.read(done.target)[0]).all()


@pytest.mark.parametrize("size", [0, 3, 20, 44])
def test_a_file_without_sound_is_named_and_nothing_is_written(size, tmp_path):
    source = save(tmp_path / "bad.wav")
    os.truncate(source, size)
    with pytest.raises(voxveil.InputError, match=r"bad\.wav: "):
        convert(source, tmp_path / "out.wav")
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("name", ["http:a.wav", "-i $(x) %d é.wav", os.fsdecode(b"caf\xe9.wav")])
def test_any_name_is_only_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "plain.wav").rename(name)
    assert convert(name, f"{name}-out/{name}").target.exists()


def test_a_playlist_does_not_reach_our_own_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "in.m3u8"
        playlist.write_text(
            f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{address}\n#EXT-X-ENDLIST\n"
        )
        with pytest.raises(voxveil.InputError):
            convert(playlist, tmp_path / "out.wav")
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("ending", ["wv", "flac", "mka", "aiff", "caf"])
@pytest.mark.parametrize(("subtype", "depth"), [("PCM_16", "s16"), ("PCM_24", "s32")])
def test_lossless_formats_keep_the_depth(ending, subtype, depth, tmp_path):
    done = convert(save(tmp_path / "in.wav", subtype=subtype), tmp_path / f"out.{ending}")
    with av.open(done.target) as container:
        assert container.streams.audio[0].format.packed.name == depth


@pytest.mark.parametrize("starts", [(2000, 0), (0, 2000)])
def test_joined_broadcasts_follow_each_other(starts, tmp_path):
    audio = [babble(2, 48000)[:, None]]
    parts = [encode(tmp_path / f"{t}.ts", audio, 48000, "mp2", start=t) for t in starts]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert convert(tmp_path / "in.ts", tmp_path / "out.wav").seconds == pytest.approx(4, abs=0.2)


def test_a_tag_in_a_legacy_code_page_is_no_obstacle(tmp_path):
    source = encode(tmp_path / "in.wav", [babble(1)[:, None]], 16000, "pcm_s16le")
    source.write_bytes(source.read_bytes().replace(b"SECRET-NAME", b"SECRET-N\xc4ME"))
    assert b"SECRET" not in convert(source, tmp_path / "out.wav").target.read_bytes()
