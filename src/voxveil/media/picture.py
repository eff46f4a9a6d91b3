"""Carry over the frames that a video shows, and nothing else that its stream holds."""

import math
import re
import threading
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from typing import Any

import av
import av.filter
import av.logging
from av.container import InputContainer, OutputContainer

from voxveil.errors import InputError
from voxveil.media.edits import Edit, read_edits
from voxveil.media.read import BROADCASTS, CLOCK_RESTART_SECONDS, Recording, opened

# Codecs that may be copied: a filter that passes only slices and parameter sets, and the containers
# that hold them. Other units hold captions, dates and camera data. DV even holds the sound.
_COPYABLE = {
    "h264": ("filter_units=pass_types=1-5|7-11", {"matroska", "mp4", "mov", "3gp", "mpegts"}),
    "hevc": ("filter_units=pass_types=0-37", {"matroska", "mp4", "mov", "mpegts"}),
    "av1": ("filter_units=pass_types=1-4|6|7", {"matroska", "mp4", "webm"}),
    "vp9": ("null", {"matroska", "mp4", "webm"}),
    "vp8": ("null", {"matroska", "webm"}),
}
_MAX_PADDING = 15  # Pixels by which encoders round a frame up to whole blocks.
_UPRIGHT_ONLY = {"avi", "asf", "mpegts"}
_SEEK_MARGIN_SECONDS = 2
_ROUNDING_SECONDS = 0.001
_LOG_LEVEL_LOCK = threading.Lock()


def add_picture(
    output: OutputContainer, source: Recording, index: int, warnings: set[str]
) -> Iterator["av.Packet[Any]"]:
    """Add a stream for one of the source's pictures, and return its packets, timed from zero.

    The picture is copied if that is safe and the output holds its codec, or else encoded again.
    """
    with opened(source.path) as container:
        stream = _video(container, index)
        first = next(_decode(container, stream, warnings), None) if stream.codec_context else None
        if first is None:
            raise InputError(f"{source.path}: its picture is damaged or in an unknown codec")
        if first.rotation and output.format.name in _UPRIGHT_ONLY:
            raise av.error.InvalidDataError(0, "its picture is rotated")
        report = _describe(container, index)
        borders = re.search(r"(?i)frame cropping: (\d+)/(\d+)/(\d+)/(\d+)", report)
        edits = read_edits(source.path, stream.id) if "mp4" in container.format.name else []
        codec = stream.codec_context
        units, containers = _COPYABLE.get(codec.codec.canonical_name, ("", set()))
        can_copy = (
            output.format.name in containers
            and not borders
            and not re.search("(?i)ICC profile|EXIF", report)
            and codec.coded_width - first.width <= _MAX_PADDING
            and codec.coded_height - first.height <= _MAX_PADDING
            and _shows_every_packet(source, index, first, edits)
        )
        if can_copy:
            added, cleaner = _add_copy(output, stream, units)
            packets = _copy(source, index, cleaner, added)
        else:
            crop = tuple(map(int, borders.groups())) if borders else (0, 0, 0, 0)
            frames = _filter(_retime(source, index, edits, warnings), stream, first, crop)
            sample = next(frames)
            added = _add_encoder(output, stream, sample)
            packets = _encode(chain([sample], frames), added)
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            added.set_display_matrix(memoryview(bytes(matrix)).cast("i"))
    how = "copied" if can_copy else "encoded again"
    warnings.add(f"the picture was {how}, and shows whoever is in it")
    return packets


def _video(container: InputContainer, index: int) -> av.VideoStream:
    # Times that FFmpeg makes up can be frames late.
    container.flags &= ~av.container.Flags.gen_pts.value  # type: ignore[operator]
    return next(stream for stream in container.streams.video if stream.index == index)


def _describe(container: InputContainer, index: int) -> str:
    """Return FFmpeg's report on a stream, the only place where PyAV shows its side data."""
    with _LOG_LEVEL_LOCK:
        level = av.logging.get_level()
        av.logging.set_level(av.logging.INFO)
        try:
            report = container.dumps_format()  # type: ignore[attr-defined]
        finally:
            av.logging.set_level(level)
    return re.split(rf"Stream #0:{index}\b", report)[1].partition("Stream #0:")[0]


def _shows_every_packet(
    source: Recording, index: int, first: av.VideoFrame, edits: list[Edit]
) -> bool:
    """Tell whether no frame is trimmed by an edit list, cut off from its key frame or untimed."""
    if any(edit.stored is not None for edit in edits[:-1]):
        return False
    previous, end = -math.inf, edits[-1].end if edits else math.inf
    with opened(source.path) as container:
        longest_step = math.inf
        if container.format.name in BROADCASTS:
            longest_step = CLOCK_RESTART_SECONDS / float(first.time_base or 1)
        for packet in container.demux(_video(container, index)):
            if not packet.size:
                continue
            if packet.is_discard or packet.pts is None or packet.pts < (first.pts or 0):
                return False
            if (
                edits
                and not edits[-1].start - _ROUNDING_SECONDS <= packet.pts * packet.time_base < end
            ):
                return False
            if packet.dts is not None:
                if previous > -math.inf and not 0 < packet.dts - previous <= longest_step:
                    return False
                previous = packet.dts
    return True


def _add_copy(
    output: OutputContainer, stream: av.VideoStream, units: str
) -> tuple[av.VideoStream, av.BitStreamFilterContext]:
    added = output.add_stream_from_template(stream, opaque=True)
    cleaner = av.BitStreamFilterContext(units, stream, added)
    codec = added.codec_context
    if codec.extradata:  # The filter leaves the stream's header as it is.
        header_cleaner = av.BitStreamFilterContext(units, codec.codec)
        codec.extradata = b"".join(map(bytes, header_cleaner.filter(av.Packet(codec.extradata))))
    # Apple's players need this tag.
    apple = stream.codec_context.codec_tag == "hvc1" and output.format.name in ("mp4", "mov")
    codec.codec_tag = "hvc1" if apple else "\0\0\0\0"
    return added, cleaner


def _copy(
    source: Recording, index: int, cleaner: av.BitStreamFilterContext, added: av.VideoStream
) -> Iterator["av.Packet[Any]"]:
    with opened(source.path) as container:
        stream = _video(container, index)
        shift = round(source.start / (stream.time_base or 1))
        for packet in container.demux(stream):
            if not packet.size:
                continue
            for clean in cleaner.filter(packet):
                copy: av.Packet[Any] = av.Packet(bytes(clean))  # Without the packet's side data.
                copy.stream, copy.time_base = added, stream.time_base or Fraction(1)
                copy.pts = None if clean.pts is None else clean.pts - shift
                copy.dts = None if clean.dts is None else clean.dts - shift
                copy.duration, copy.is_keyframe = clean.duration or 0, clean.is_keyframe
                yield copy


def _decode(
    container: InputContainer, stream: av.VideoStream, warnings: set[str]
) -> Iterator[av.VideoFrame]:
    stream.codec_context.flags |= av.codec.context.Flags.unaligned.value  # Or a left border stays.
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            warnings.add("some frames of the picture are damaged")


def _play(
    container: InputContainer, stream: av.VideoStream, edits: list[Edit], warnings: set[str]
) -> Iterator[tuple[int | None, av.VideoFrame]]:
    """Yield each frame that a player shows, after its time in the stream's ticks."""
    if not edits:
        for frame in _decode(container, stream, warnings):
            yield frame.dts if frame.pts is None else frame.pts, frame
    tick = stream.time_base or Fraction(1)
    for edit in edits:
        if edit.stored is None:
            continue
        container.seek(max(edit.stored - round(_SEEK_MARGIN_SECONDS / tick), 0), stream=stream)
        for frame in _decode(container, stream, warnings):
            elapsed = (frame.pts or 0) - edit.stored
            if edit.start + elapsed * tick >= edit.end - _ROUNDING_SECONDS:
                break
            if elapsed >= 0:
                yield round(edit.start / tick) + elapsed, frame


def _retime(
    source: Recording, index: int, edits: list[Edit], warnings: set[str]
) -> Iterator[av.VideoFrame]:
    """Yield frames with rising times from zero, as the sound has them where clips were joined."""
    options = {"ignore_editlist": "1"} if edits else {}
    with opened(source.path, **options) as container:
        stream = _video(container, index)
        tick = stream.time_base or Fraction(1)
        shift, previous, expected = round(source.start / tick), -1, 0
        for shown, frame in _play(container, stream, edits, warnings):
            time = expected if shown is None else shown - shift
            jump = abs(time - expected) * tick > CLOCK_RESTART_SECONDS
            if container.format.name in BROADCASTS and (jump or time <= previous):
                shift, time = shift + time - expected, expected
            frame.pts = previous = max(time, previous + 1)
            expected = previous + (frame.duration or round(1 / (stream.guessed_rate or 25) / tick))
            yield frame


def _filter(
    frames: Iterator[av.VideoFrame],
    stream: av.VideoStream,
    first: av.VideoFrame,
    crop: tuple[int, ...],
) -> Iterator[av.VideoFrame]:
    """Make frames of one even size, without cropped borders, interlacing or side data."""
    left, right, top, bottom = crop
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(None, first.width, first.height, first.format, None, stream.time_base),
        graph.add("scale", f"{first.width}:{first.height}:interl=-1"),
        graph.add("crop", f"iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1"),
        graph.add("yadif", "deint=interlaced"),
        graph.add("scale", "ceil(iw/2)*2:ceil(ih/2)*2"),
        graph.add("format", "yuv420p"),
        graph.add("sidedata", "mode=delete"),
        graph.add("buffersink"),
    ).configure()
    for frame in chain(frames, [None]):
        graph.vpush(frame)
        try:
            while True:
                yield graph.vpull()
        except (BlockingIOError, EOFError):
            continue


def _add_encoder(
    output: OutputContainer, stream: av.VideoStream, sample: av.VideoFrame
) -> av.VideoStream:
    name, options = "libx264", {"crf": "18", "preset": "veryfast", "bf": "0"}
    if output.format.name == "webm":
        name, options = "libvpx-vp9", {"crf": "24", "b": "0", "deadline": "realtime"}
    rate = stream.guessed_rate or Fraction(25)
    added = output.add_stream(name, rate, options, width=sample.width, height=sample.height)
    assert isinstance(added, av.VideoStream)
    codec = added.codec_context
    codec.time_base = stream.time_base or Fraction(1)
    codec.sample_aspect_ratio = stream.sample_aspect_ratio or Fraction(1)
    for field in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(codec, field, getattr(sample, field))
    return added


def _encode(frames: Iterator[av.VideoFrame], added: av.VideoStream) -> Iterator["av.Packet[Any]"]:
    for frame in frames:
        frame.pict_type = av.video.frame.PictureType.NONE  # Let the encoder choose key frames.
        yield from added.encode(frame)
    yield from added.encode(None)
