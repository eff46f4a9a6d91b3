"""Read whatever FFmpeg reads from a local file."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from voxveil.dsp import Floats
from voxveil.errors import InputError
from voxveil.media.edits import read_edits
from voxveil.media.endings import has_ogg_ending, is_cut_matroska, mend_stale_header, tag_size

RATES = range(4_000, 384_001)
MOST_CHANNELS = 64
MOST_HOURS = 240

_LONGEST_GAP = 3600  # Seconds. Missing time is filled with silence, to keep the timing.
_SHORTEST_GAP = 0.1
_SHORTFALL = 0.2  # Seconds by which a whole file may fall short of its declared length.
BROADCASTS = {"mpeg", "mpegts"}  # Their clocks restart where parts were joined.
CLOCK_RESTART_SECONDS = 10
# These would open the files that their input names, or that lie beside it.
_REFERRING = {"concat", "dash", "hls", "imf", "image2", "mlv", "vobsub", "rtsp", "sdp", "lavfi"}
_CONFINED = {
    "protocol_whitelist": "file",
    "format_whitelist": ",".join(av.formats_available - _REFERRING),
}
# A tag need not be UTF-8. PyAV 19, which needs Python 3.12, allows that by itself.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
# Else its packets are so small that Python's work on each outweighs the decoding.
_WAV = {"max_size": "65536", "max_probe_packets": "1"}
_PADDING = 2048  # The most samples by which a codec's last frame overshoots the end.


class NotAudioError(InputError):
    """The file is of some other kind."""


@dataclass(frozen=True)
class Track:
    """One audio stream. `start` and `seconds` are what the container declares, or 0."""

    index: int
    rate: int
    channels: int
    layout: str
    codec: str
    sample_format: str
    recorded_rate: int
    start: float
    seconds: float


@dataclass(frozen=True)
class Recording:
    """A file's audio tracks, the indices of its moving pictures, and when the first starts."""

    path: Path
    tracks: tuple[Track, ...]
    pictures: tuple[int, ...]
    start: float = 0


@contextmanager
def opened(path: Path, **options: str) -> Iterator[InputContainer]:
    """Open a file in a way that reaches no URL and no other file, whatever its name or content."""
    with ExitStack() as stack:
        try:
            if not path.is_file():
                cause = "is not a regular file" if path.exists() else "no such file"
                raise InputError(f"{path}: {cause}")
            options |= _CONFINED | (_WAV if path.suffix.lower() == ".wav" else {})
            mended = mend_stale_header(path)
            source = stack.enter_context(mended) if mended else f"file:{path}"
            container = av.open(source, "r", container_options=options, **_ANY_TAGS)
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror})") from error
        except av.FFmpegError as error:
            cause = "is damaged, or is a playlist or otherwise not audio"
            raise NotAudioError(
                f"{path}: {cause if path.stat().st_size else 'is empty'}"
            ) from error
        with container:
            yield container


def probe(path: Path) -> Recording:
    """Describe a file without decoding it."""
    with opened(path) as container:
        if not container.streams.audio:
            raise NotAudioError(f"{path}: has no audio track")
        still = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
        readable = filter(_has_decoder, container.streams.audio)
        tracks = tuple(_describe(path, container, stream) for stream in readable)
        if not tracks:
            raise InputError(f"{path}: its sound is damaged or in an unknown codec")
        if sum(track.channels for track in tracks) > MOST_CHANNELS:
            raise InputError(f"{path}: its tracks are past the limit of {MOST_CHANNELS} channels")
        _check_length(path, max(track.seconds for track in tracks))
        videos = [video for video in container.streams.video if not video.disposition & still]
        starts = [float((video.start_time or 0) * (video.time_base or 0)) for video in videos]
        start = min(starts + [track.start for track in tracks])
        return Recording(path, tracks, tuple(video.index for video in videos), start)


def _has_decoder(stream: av.AudioStream) -> bool:
    return stream.codec_context is not None and stream.codec_context.format is not None


def _describe(path: Path, container: InputContainer, stream: av.AudioStream) -> Track:
    codec = stream.codec_context
    if codec.sample_rate not in RATES or not 0 < codec.channels <= MOST_CHANNELS:
        raise InputError(
            f"{path}: has {codec.channels} channels at {codec.sample_rate} Hz; the limits are "
            f"{MOST_CHANNELS} channels and {RATES[0]} to {RATES[-1]} Hz"
        )
    # Opus always decodes to 48 kHz, and notes the recording's own rate in its header.
    noted = (codec.extradata or b"")[12:16] if codec.name == "opus" else b""
    tick = float(stream.time_base or 0)
    whole = container.duration if len(container.streams) == 1 else 0
    return Track(
        stream.index,
        codec.sample_rate,
        codec.channels,
        codec.layout.name,
        codec.codec.canonical_name,
        codec.format.packed.name,
        int.from_bytes(noted, "little") or codec.sample_rate,
        (stream.start_time or 0) * tick,
        (stream.duration or 0) * tick or (whole or 0) / av.time_base,
    )


def decode(path: Path, track: Track, warnings: set[str]) -> Iterator[Floats]:
    """Yield a track's samples, all of them finite, and add to `warnings` what had to be mended."""
    done, origin = 0, track.start
    with opened(path) as container:
        declared, kind = round(track.seconds * track.rate), container.format.name
        padded = "mp4" in kind
        edits = read_edits(path, container.streams[track.index].id) if padded else []
        pauses = [edit for edit in edits[1:] if edit.stored is None]
        if not all(map(_has_decoder, container.streams.audio)):
            warnings.add("an audio track is damaged or in an unknown codec, and was dropped")
        if kind == "ogg" and not has_ogg_ending(path):
            warnings.add("the file has no end mark, so it may be cut short")
        if "matroska" in kind and is_cut_matroska(path):
            warnings.add(_CUT)
        for time, block in _blocks(path, container, track, warnings):
            gap = 0 if time is None else time - origin - done / track.rate
            if kind in BROADCASTS and abs(gap) > CLOCK_RESTART_SECONDS:
                origin, gap = origin + gap, 0
            if gap > _LONGEST_GAP:
                raise InputError(f"{path}: its clock jumps by more than {_LONGEST_GAP} s")
            if gap > 1:
                warnings.add("the recording has gaps, which were filled with silence")
            _check_length(path, done / track.rate)
            missing = round(gap * track.rate) if gap > _SHORTEST_GAP else 0
            for start in range(0, missing, track.rate):
                yield np.zeros((min(track.rate, missing - start), track.channels), np.float32)
            done += missing
            if len(edits) > 1:  # The frame before a cut runs past it.
                block = block[max(round(-gap * track.rate), 0) :]
            for pause in pauses:
                times = origin + (done + np.arange(len(block))) / track.rate
                block = np.where(((pause.start <= times) & (times < pause.end))[:, None], 0, block)
            if padded and done < declared < done + len(block) < declared + _PADDING:
                block = block[: declared - done]
            done += len(block)
            if len(block):
                yield mend(block, warnings)
    if not done:
        raise InputError(f"{path}: holds no samples")
    if declared - done > _SHORTFALL * track.rate and _declares_length(path, track):
        warnings.add(_CUT)


def _declares_length(path: Path, track: Track) -> bool:
    """Tell a length that the file declares from one that FFmpeg guessed from the file's size."""
    with opened(path) as container:
        if container.format.name != "mp3":
            return container.format.name != "aac"
        stream = container.streams.audio[0]
        held = path.stat().st_size - (next(container.demux(stream)).pos or 0)
        return (track.seconds - _SHORTFALL) * (stream.bit_rate or 0) / 8 > held


def measure(path: Path) -> float:
    """Return the seconds of the first track, from its packets if the header may not know them."""
    track = probe(path).tracks[0]
    if track.seconds and path.suffix.lower() not in (".mp3", ".aac"):
        return track.seconds
    end = track.start
    with opened(path) as container, suppress(OSError, av.FFmpegError):
        for packet in container.demux(container.streams[track.index]):
            if packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
    return end - track.start


def reported(
    blocks: Iterable[Floats], track: Track, report: Callable[[float, float], None]
) -> Iterator[Floats]:
    """Pass a track's blocks on. After each, report the seconds so far and their share of all."""
    seconds = 0.0
    for block in blocks:
        yield block
        seconds += len(block) / track.rate
        report(seconds, seconds / max(track.seconds, seconds) if track.seconds else 0)


def _check_length(path: Path, seconds: float) -> None:
    if seconds > 3600 * MOST_HOURS:
        raise InputError(f"{path}: is past the limit of {MOST_HOURS} hours; cut it in parts")


def mend(block: Floats, warnings: set[str]) -> Floats:
    """Silence the samples that are not numbers, or so large that their squares are not."""
    sound = np.abs(block) < np.float32(1e12)
    if sound.all():
        return block
    warnings.add("some samples are not finite numbers, and were taken as silence")
    return np.where(sound, block, 0)


_CUT = "the file is cut short or damaged; what could be read was used"


def _blocks(
    path: Path, container: InputContainer, track: Track, warnings: set[str]
) -> Iterator[tuple[float | None, Floats]]:
    """Yield each frame's time and samples. A stream may change its format on the way."""
    previous, converter = None, av.AudioResampler()
    for frame in _frames(path, container, track, warnings):
        shape = frame.format.name, frame.layout.name, frame.rate
        if shape != previous:
            previous, converter = shape, av.AudioResampler("flt", track.layout, track.rate)
        for converted in converter.resample(frame):
            block = converted.to_ndarray().astype(np.float32, copy=False)
            yield frame.time, block.reshape(-1, track.channels)


def _without_tags(packets: Iterable["av.Packet[Any]"]) -> Iterator["av.Packet[Any]"]:
    """Leave out the tags between MP3 files that were put end to end, and the time they took."""
    tag_bytes, joined = 0, False
    for packet in packets:
        if tag_bytes <= 0:
            tag_bytes = tag_size(bytes(packet))
        if tag_bytes > 0 and packet.size:
            joined = True
            tag_bytes += tag_size(bytes(packet)[tag_bytes:]) - packet.size
            continue
        if joined:
            packet.pts = packet.dts = None
        yield packet


def _frames(
    path: Path, container: InputContainer, track: Track, warnings: set[str]
) -> Iterator[av.AudioFrame]:
    stream = next(stream for stream in container.streams.audio if stream.index == track.index)
    try:
        packets = container.demux(stream)
        for packet in _without_tags(packets) if container.format.name == "mp3" else packets:
            if packet.is_corrupt:
                warnings.add(_CUT)
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                warnings.add(_CUT)
    except OSError as error:
        raise InputError(f"{path}: cannot be read to its end ({error.strerror})") from error
    except av.FFmpegError:
        warnings.add(_CUT)
