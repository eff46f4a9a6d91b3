"""A kept picture holds the frames that its source shows, and nothing else."""

import struct

import av
import numpy as np
import pytest

from tests.helpers import babble, decoded, encode
from voxveil import InputError, OutputError
from voxveil.media.read import decode, probe
from voxveil.media.write import write

RATE, FPS, FRAMES, STEP = 48_000, 10, 30, 8
X265 = {"x265-params": "log-level=none:keyint=10"}


def film(path, codec="libx264", options=None, *, mark=None, rotation=0, start=0, header=None):
    """Frame n has the brightness n * STEP. The sound rises likewise, so it tells the time."""
    with av.open(path, "w", options=header or {}) as output:
        video = output.add_stream(codec, FPS, {"g": "10"} | (options or {}), width=96, height=64)
        video.set_display_rotation(rotation)
        sound = output.add_stream(
            "mp2" if path.suffix == ".ts" else "pcm_s16le", RATE, layout="mono"
        )
        packets = []
        for n in range(FRAMES):
            frame = av.VideoFrame.from_ndarray(np.full((96, 96), 128, np.uint8), "yuv420p")
            frame.planes[0].update(bytes([n * STEP]) * frame.planes[0].buffer_size)
            frame.pts = n + start * FPS
            packets += video.encode(frame)
            samples = np.full((1, RATE // FPS), 1000 * n, np.int16)
            block = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            block.rate, block.pts = RATE, frame.pts * RATE // FPS
            packets += sound.encode(block)
        for packet in [*packets, *video.encode(None), *sound.encode(None)]:
            if mark and packet.stream is video:
                marked = av.Packet(mark + bytes(packet))
                for field in ("stream", "time_base", "pts", "dts", "is_keyframe"):
                    setattr(marked, field, getattr(packet, field))
                output.mux(marked)
            else:
                output.mux(packet)
    return path


def keep(source, name, *, silent=False):
    recording, warnings = probe(source), set()
    tracks = [[b * (not silent) for b in decode(source, t, warnings)] for t in recording.tracks]
    target = source.with_name(name)
    write(target, recording, tracks, picture=True, replace=False, warnings=warnings)
    return target, " ".join(warnings)


def frames(path, **options):
    with av.open(path, options=options) as container:
        container.flags &= ~av.container.Flags.gen_pts.value
        return list(container.decode(video=0))


def numbers(path):
    """Return the number of every frame that can be dug out of the file."""
    return [round(f.to_ndarray()[0, 0] / STEP) for f in frames(path, ignore_editlist="1")]


def assert_in_sync(path):
    sound, _, rate, start = decoded(path)
    for frame, number in zip(frames(path), numbers(path), strict=True):
        level = sound[round((frame.time - start + 0.5 / FPS) * rate), 0]
        assert round(level * 32.768) == number


def edit(path, edits):
    """Give both tracks an edit list of (start or None, seconds)."""
    content = path.read_bytes()
    (movie_scale,) = struct.unpack_from(">I", content, content.index(b"mvhd") + 16)

    def rewrite(data, scale=0):
        result = b""
        while data:
            size, name = struct.unpack(">I4s", data[:8])
            body, data = data[8:size], data[size:]
            if name == b"trak":
                scale = struct.unpack_from(">I", body, body.index(b"mdhd") + 16)[0]
            if name in (b"moov", b"trak", b"edts"):
                body = rewrite(body, scale)
            if name == b"elst":
                delay = struct.unpack_from(">i", body, 12)[0]
                body = struct.pack(">II", 0, len(edits))
                for start, seconds in edits:
                    at = -1 if start is None else delay + round(start * scale)
                    body += struct.pack(">IiI", round(seconds * movie_scale), at, 1 << 16)
            result += struct.pack(">I4s", 8 + len(body), name) + body
        return result

    path.write_bytes(rewrite(content))
    return path


@pytest.mark.parametrize("ending", ["mkv", "mov"])
@pytest.mark.parametrize(
    "edits",
    [
        [(0.5, 2.5)],
        [(1, 2)],
        [(0, 1.4)],
        [(0, 2)],
        [(0.3, 0.5), (1.6, 0.9)],
        [(0, 1), (2, 1)],
        [(2, 1), (0, 1)],
        [(None, 0.5), (0.4, 1.3)],
        [(1, 0.8), (None, 0.5), (2, 1)],
        [(1, 1), (None, 0.5)],
    ],
    ids=str,
)
def test_trimmed_frames_stay_out(edits, ending, tmp_path):
    source = edit(film(tmp_path / "in.mov", rotation=90), edits)
    target, _ = keep(source, f"out.{ending}")
    shown = [(round(at * FPS), round(seconds * FPS)) for at, seconds in edits if at is not None]
    assert numbers(target) == [n for at, count in shown for n in range(at, at + count)]
    assert frames(target)[0].rotation == 90
    assert_in_sync(target)
    levels = np.round(decoded(target)[0] * 32.768)
    heard = {n for n in range(1, FRAMES) if (levels == n).sum() > 1024}
    assert heard == set(numbers(target)) - {0}


def test_a_fragmented_file_is_trimmed_too(tmp_path):
    header = {"movflags": "frag_keyframe+delay_moov+default_base_moof"}
    source = edit(film(tmp_path / "in.mp4", header=header), [(0.5, 1.2)])
    target, _ = keep(source, "out.mkv")
    assert numbers(target) == list(range(5, 17))
    assert_in_sync(target)


@pytest.mark.parametrize("ending", ["mov", "mkv", "ts"])
def test_a_plain_picture_is_copied(ending, tmp_path):
    source = film(tmp_path / f"in.{ending}")
    target, said = keep(source, f"out.{ending}")
    assert "copied" in said
    assert numbers(target) == list(range(FRAMES))


@pytest.mark.parametrize("ending", ["avi", "mov", "mkv"])
def test_the_sound_and_date_inside_dv_stay_out(ending, tmp_path):
    voice = (babble(0.4, RATE) * 32767).astype(np.int16).repeat(2)[None]
    source = tmp_path / "in.dv"
    with av.open(source, "w") as output:
        output.metadata["creation_time"] = "2011-12-13T14:15:16Z"
        video = output.add_stream("dvvideo", 25, width=720, height=576)
        sound = output.add_stream("pcm_s16le", RATE, layout="stereo")
        for n, samples in enumerate(np.split(voice, 10, axis=1)):
            block = av.AudioFrame.from_ndarray(samples, "s16", "stereo")
            block.rate, block.pts = RATE, n * RATE // 25
            frame = av.VideoFrame.from_ndarray(np.full((864, 720), 99, np.uint8), "yuv420p")
            output.mux(video.encode(frame) + sound.encode(block))

    def blocks(path):
        """DV keeps its sound and date in blocks of 80 bytes beside the picture's."""
        with av.open(path) as container:
            data = b"".join(map(bytes, container.demux(video=0)))
        return {data[at : at + 80] for at in range(0, len(data), 80)}

    assert np.abs(decoded(source)[0]).max() > 0.1
    target, said = keep(source, f"out.{ending}", silent=True)
    assert "encoded again" in said
    assert len(frames(target)) == len(frames(source))
    assert not blocks(source) & blocks(target)


SECRET = b"0123456789abcdefSECRET"
USER_DATA = bytes([5, len(SECRET)]) + SECRET + b"\x80"
CAPTION = b"\xb5\x00\x31GA94\x03\x41\xff\xfcSE\xff"
CAPTIONS = b"\0\0\0\1\x06\x04" + bytes([len(CAPTION)]) + CAPTION + b"\x80"


@pytest.mark.parametrize("ending", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("codec", "options", "mark", "how"),
    [
        ("libx264", {}, b"\0\0\0\1\x06" + USER_DATA, "copied"),
        ("libx265", X265, b"\0\0\0\1\x4e\x01" + USER_DATA, "copied"),
        ("libsvtav1", {}, b"\x2a\x19\x04\xb5" + SECRET + b"\x80", "copied"),
        ("libvpx-vp9", {}, None, "copied"),
        ("mpeg4", {}, b"\0\0\1\xb2" + SECRET, "encoded again"),
        ("mpeg2video", {}, b"\0\0\1\xb2" + SECRET, "encoded again"),
    ],
    ids=["h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2"],
)
def test_data_inside_the_stream_stays_out(codec, options, mark, how, ending, tmp_path):
    source = film(tmp_path / "in.mkv", codec, options, mark=mark, rotation=90)
    assert not mark or SECRET in source.read_bytes()
    target, said = keep(source, f"out.{ending}")
    assert said == f"the picture was {how}, and shows whoever is in it"
    assert SECRET not in target.read_bytes()
    assert b"x265" not in target.read_bytes()
    assert numbers(target) == list(range(FRAMES))
    assert frames(target)[0].rotation == 90
    assert_in_sync(target)


@pytest.mark.parametrize("edits", [[(0, 3)], [(0.5, 2)]], ids=["copied", "encoded"])
def test_captions_stay_out(edits, tmp_path):
    source = edit(film(tmp_path / "in.mov", mark=CAPTIONS), edits)
    assert frames(source)[0].side_data.get("A53_CC")
    assert not any(f.side_data.get("A53_CC") for f in frames(keep(source, "out.mp4")[0]))


@pytest.mark.parametrize("where", ["stream", "container"])
def test_cropped_borders_stay_out(where, tmp_path):
    if where == "stream":
        source = film(tmp_path / "in.mov", options={"x264-params": "crop-rect=32,0,0,16"})
    else:
        source = film(tmp_path / "in.mov")
        aperture = struct.pack(">I4s8i", 40, b"clap", 64, 1, 48, 1, 16, 1, -8, 1)
        data = bytearray(source.read_bytes())
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
            at = data.index(name, data.index(b"moov")) - 4
            size = struct.unpack_from(">I", data, at)[0]
            struct.pack_into(">I", data, at, size + len(aperture))
        at = data.index(b"avcC") - 4
        source.write_bytes(data[:at] + aperture + data[at:])
    with av.open(keep(source, "out.mkv")[0]) as container:
        container.streams.video[0].codec_context.flags2 |= av.codec.context.Flags2.ignore_crop
        frame = next(container.decode(video=0))
        assert (frame.width, frame.height) == (64, 48)


@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
@pytest.mark.parametrize("ending", ["mp4", "mov", "3gp", "mkv", "webm", "avi", "wmv", "ts"])
def test_every_container_takes_a_picture_whose_sound_starts_late(codec, ending, tmp_path):
    source = edit(film(tmp_path / "in.mov", codec), [(0, 3)])
    recording = probe(source)
    (track,) = recording.tracks
    late = type(recording)(source, (type(track)(**vars(track) | {"start": 1}),), recording.pictures)
    target, tone = tmp_path / f"out.{ending}", np.sin(np.arange(RATE, dtype="f") / 9)[:, None] / 2
    write(target, late, [[tone]], picture=True, replace=False, warnings=set())
    assert [round(f.to_ndarray()[0, 0] / STEP) for f in frames(target)] == list(range(FRAMES))
    sound, _, rate, start = decoded(target)
    onset = start + np.argmax(np.abs(sound[:, 0]) > 0.25) / rate
    times = [f.dts * f.time_base if f.pts is None else f.time for f in frames(target)[:21]]
    assert onset == pytest.approx(float(times[FPS]), abs=0.06)
    assert float(times[20] - times[0]) == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("starts", [(2000, 0), (0, 2000), (0, 0)])
def test_joined_broadcasts_keep_their_picture_beside_the_sound(starts, tmp_path):
    parts = [film(tmp_path / f"{n}.ts", start=start) for n, start in enumerate(starts)]
    (tmp_path / "in.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    times = [frame.time for frame in frames(keep(tmp_path / "in.ts", "out.mkv")[0])]
    assert times == pytest.approx(np.arange(2 * FRAMES) / FPS, abs=0.06)


def test_a_rotation_that_would_be_lost_is_refused(tmp_path):
    source = encode(tmp_path / "in.mp4", [babble(1)[:, None]], 16_000, "aac", picture=True)
    with pytest.raises(OutputError, match="rotated"):
        keep(source, "out.avi")
    assert list(tmp_path.iterdir()) == [source]


def test_a_picture_in_an_unknown_codec_is_refused(tmp_path):
    source = film(tmp_path / "in.mov")
    source.write_bytes(source.read_bytes().replace(b"avc1", b"what"))
    with pytest.raises(InputError, match=r"in\.mov: its picture"):
        keep(source, "out.mov")
