"""Which container, encoder and sample format a file name stands for."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import av

from voxveil.media.read import Track


@dataclass(frozen=True)
class Format:
    """A container, and its encoder for sound that does not keep its own."""

    muxer: str
    encoder: str
    many_tracks: bool = False
    picture: bool = False


_TABLE = {
    "wav wave bwf": Format("wav", "pcm_le"),
    "w64": Format("w64", "pcm_le"),
    "caf": Format("caf", "pcm_le"),
    "aif aiff aifc": Format("aiff", "pcm_be"),
    "au snd": Format("au", "pcm_be"),
    "flac": Format("flac", "flac"),
    "wv": Format("wv", "wavpack"),
    "mp3": Format("mp3", "libmp3lame"),
    "mp2": Format("mp2", "mp2"),
    "aac": Format("adts", "aac"),
    "ac3": Format("ac3", "ac3"),
    "opus": Format("opus", "libopus"),
    "ogg oga": Format("ogg", "libopus", many_tracks=True),
    "wma": Format("asf", "wmav2", many_tracks=True),
    "m4a m4b": Format("ipod", "aac", many_tracks=True),
    "mka": Format("matroska", "flac", many_tracks=True),
    "mkv": Format("matroska", "flac", many_tracks=True, picture=True),
    "webm": Format("webm", "libopus", many_tracks=True, picture=True),
    "mp4 m4v": Format("mp4", "aac", many_tracks=True, picture=True),
    "mov": Format("mov", "aac", many_tracks=True, picture=True),
    "3gp 3gpp": Format("3gp", "aac", many_tracks=True, picture=True),
    "avi": Format("avi", "pcm_le", many_tracks=True, picture=True),
    "wmv asf": Format("asf", "wmav2", many_tracks=True, picture=True),
    "ts mts m2ts": Format("mpegts", "aac", many_tracks=True, picture=True),
}
FORMATS = {f".{name}": kind for names, kind in _TABLE.items() for name in names.split()}
"""What can be written, by file name ending."""

_UNWRITABLE = "amr ape awb dss flv gsm mpg mpeg ogv sph spx"
READ_ONLY = {f".{name}" for name in _UNWRITABLE.split()}
"""Other endings that promise a recording."""

# Other encoders are missing, experimental, or pad the recording to whole blocks.
_KEPT = {"aac": "aac", "ac3": "ac3", "alac": "alac", "flac": "flac", "mp2": "mp2"}
_KEPT |= {"mp3": "libmp3lame", "opus": "libopus"}


def choose_encoder(kind: Format, source: Path, track: Track, held: Collection[str]) -> av.Codec:
    """Keep the codec within one kind of container, and otherwise at least the depth."""
    same = FORMATS.get(source.suffix.lower()) == kind
    own = track.codec if track.codec.startswith("pcm_") else _KEPT.get(track.codec)
    usual = kind.encoder
    if usual.startswith("pcm_"):
        # These containers cannot note the delay that MP3 and the like bring.
        same = same and track.codec.startswith(("pcm_", "alac"))
        deeper = usual.replace("_", f"_{_depth(track)}")
        usual = deeper if deeper in held else usual.replace("_", "_s16")
    return av.Codec(own if same and own and track.codec in held else usual, "w")


def is_lossy(codec: av.Codec) -> bool:
    """Tell whether the encoder works to a bit rate."""
    return codec.lossy and not codec.lossless and not codec.name.startswith("pcm")


def choose_sample_format(codec: av.Codec, track: Track) -> str:
    """Return the encoder's sample format that matches the track's depth, or else its first."""
    wanted = "flt" if is_lossy(codec) else "s16" if _depth(track) == "s16" else "s32"
    offered = codec.audio_formats or []
    return next((form for form in offered if form.packed.name == wanted), offered[0]).name


def _depth(track: Track) -> str:
    """Name the PCM that holds the track. Lossy codecs decode to floats, but 16 bits hold them."""
    for depth in ("s24", "s32", "f32", "f64"):
        if track.codec.startswith(f"pcm_{depth}"):
            return depth
    return "s24" if track.sample_format == "s32" else "s16"
