"""Write converted tracks in their source's format, with nothing of the source's metadata."""

import heapq
import io
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from voxveil.dsp import Floats
from voxveil.errors import OutputError
from voxveil.media.formats import FORMATS, Format, choose_encoder, choose_sample_format, is_lossy
from voxveil.media.picture import add_picture
from voxveil.media.read import Recording, Track
from voxveil.storage import atomic


def write(
    target: Path,
    source: Recording,
    tracks: Sequence[Iterable[Floats]],
    *,
    picture: bool,
    replace: bool,
    warnings: set[str],
) -> None:
    """Write a stream of blocks for each of the source's tracks, and if asked its picture."""
    kind = FORMATS[target.suffix.lower()]
    pictures = source.pictures if picture else ()
    if len(tracks) > 1 and not kind.many_tracks:
        raise OutputError(f"{target}: cannot hold {len(tracks)} audio tracks; use .mka or .m4a")
    if pictures and not kind.picture:
        raise OutputError(f"{target}: cannot hold a picture; use .mp4 or .mkv")
    if source.pictures and not picture:
        warnings.add("the picture was dropped; --keep picture copies it")
    with atomic(target, replace=replace) as temporary:
        if kind.muxer == "ogg" and [track.codec for track in source.tracks] == ["vorbis"]:
            _write_vorbis(temporary, source.tracks[0], tracks[0])
            return
        try:
            _mux(temporary, kind, source, tracks, pictures, warnings)
        except OSError:
            raise
        except av.FFmpegError as error:
            raise OutputError(
                f"{target}: this format cannot hold the recording ({error.strerror}); use .mkv"
            ) from error
        if kind.muxer == "aiff" and temporary.stat().st_size >= 2**32:
            raise OutputError(f"{target}: this format cannot hold 4 GiB; use .wav or .flac")


def _mux(
    path: Path,
    kind: Format,
    source: Recording,
    tracks: Sequence[Iterable[Floats]],
    pictures: Sequence[int],
    warnings: set[str],
) -> None:
    # `bitexact` leaves out even the encoder's own name. A WAV file turns into RF64 at 4 GiB.
    options = {"fflags": "+bitexact"} | ({"rf64": "auto"} if kind.muxer == "wav" else {})
    with av.open(f"file:{path}", "w", kind.muxer, options) as output:
        # A broadcast's clock can tell the time of day, so ours starts at zero.
        origin = source.start if pictures else min(track.start for track in source.tracks)
        packets = [add_picture(output, source, index, warnings) for index in pictures]
        for track, blocks in zip(source.tracks, tracks, strict=True):
            stream = _add_track(output, kind, source.path, track, warnings)
            start = track.start - origin
            if kind.muxer == "avi" and start * track.rate >= 1:  # Its tracks all start together.
                silence = np.zeros((round(start * track.rate), track.channels), np.float32)
                blocks, start = chain([silence], blocks), 0
            packets.append(_encode(stream, track, blocks, start))
        for packet in heapq.merge(*packets, key=_time):
            output.mux(packet)


def _add_track(
    output: OutputContainer, kind: Format, source: Path, track: Track, warnings: set[str]
) -> av.AudioStream:
    codec = choose_encoder(kind, source, track, output.supported_codecs)
    wanted = track.recorded_rate if codec.name == "libopus" else track.rate
    rates = codec.audio_rates or [wanted]
    rate = min((rate for rate in rates if rate >= wanted), default=max(rates))
    if track.rate != rate != wanted:
        warnings.add(f"the output's format cannot hold {wanted} Hz, so it has {rate} Hz")
    # Encoders want named channels, and a plain WAV file only counts them.
    layout = track.layout
    if layout == f"{track.channels} channels" and track.channels <= 8:
        layout = f"{track.channels}c"
    if codec.name == "aac":
        layout = layout.removesuffix("(side)")
    stream = output.add_stream(codec.name, rate, layout=layout)
    assert isinstance(stream, av.AudioStream)
    stream.codec_context.format = av.AudioFormat(choose_sample_format(codec, track))
    stream.codec_context.flags |= av.codec.context.Flags.bitexact
    if is_lossy(codec):
        # The source's own bit rate would tell its recordings from others.
        stream.codec_context.bit_rate = track.channels * (64_000 if rate < 32_000 else 96_000)
    return stream


def _encode(
    stream: av.AudioStream, track: Track, blocks: Iterable[Floats], start: float
) -> Iterator["av.Packet[Any]"]:
    position = round(start * track.rate)
    for block in blocks:
        samples = np.ascontiguousarray(block).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "flt", stream.codec_context.layout.name)
        frame.rate, frame.time_base, frame.pts = track.rate, Fraction(1, track.rate), position
        position += len(block)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _time(packet: "av.Packet[Any]") -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))


def _write_vorbis(path: Path, track: Track, blocks: Iterable[Floats]) -> None:
    """PyAV comes without a working Vorbis encoder."""
    import soundfile

    content = io.BytesIO()  # Not a file, whose errors libsndfile would only print.
    with soundfile.SoundFile(
        content, "w", track.rate, track.channels, "VORBIS", format="OGG"
    ) as output:
        for block in blocks:
            # libsndfile keeps what it is given on the stack.
            for piece in np.array_split(block, len(block) // 8192 + 1):
                output.write(piece)
    path.write_bytes(content.getbuffer())


def write_wav(target: Path, audio: Floats, rate: int) -> None:
    """Write mono samples to a new 16-bit WAV file."""
    track = Track(0, rate, 1, "mono", "pcm_s16le", "s16", rate, 0, len(audio) / rate)
    source = Recording(target, (track,), ())
    write(target, source, [[audio[:, None]]], picture=False, replace=False, warnings=set())
