"""What the page asks for. Each function reads a recording in a temporary folder."""

import io
import wave
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from voxveil.batch.run import anonymize
from voxveil.engine.channels import separate
from voxveil.engine.chunks import Chunk, ChunkPool
from voxveil.errors import InputError
from voxveil.media.formats import FORMATS
from voxveil.media.read import Track, decode, probe, reported
from voxveil.methods import Steps
from voxveil.redact.request import KINDS, Request

MAX_SECONDS = 3 * 3600

_RATE, _PEAKS_A_SECOND = 16_000, 20  # Of the preview.

Advance = Callable[[float], None]


@dataclass(frozen=True)
class Result:
    """What the page is told, and files for it to fetch."""

    facts: dict[str, Any]
    files: dict[str, bytes]


@dataclass(frozen=True)
class Choices:
    """The page's form."""

    mute: list[tuple[float, float]]
    speakers: int | Literal["channels"] | None
    tone: bool


def preview(path: Path, advance: Advance) -> Result:
    """Return a waveform and a sound that every browser plays."""
    tracks, warnings = probe(path).tracks, set[str]()
    if len(tracks) > 1:
        raise InputError(f"{path}: has {len(tracks)} audio tracks, and this page shows only one")
    samples = np.concatenate(_each(_mono, path, tracks[0], advance, warnings))
    peaks = np.maximum.reduceat(
        np.abs(samples), np.arange(0, len(samples), _RATE // _PEAKS_A_SECOND)
    )
    content = io.BytesIO()
    with wave.open(content, "wb") as sound:
        sound.setparams((1, 2, _RATE, 0, "NONE", ""))
        sound.writeframes(samples.tobytes())
    facts = {
        "seconds": len(samples) / _RATE,
        "channels": tracks[0].channels,
        "peaks": np.rint(peaks / max(peaks.max(), 1) * 99).astype(int).tolist(),
        "warnings": sorted(warnings),
    }
    return Result(facts, {"preview": content.getvalue()})


def transcribe(path: Path, advance: Advance) -> Result:
    """Return the words with their times, and the spans that look like secrets."""
    from voxveil.redact.finder import Finder, padded

    finder = Finder(Request(KINDS))
    read = partial(finder.read, rate=_RATE)
    transcripts = _each(read, path, probe(path).tracks[0], advance, set())
    heard = (word for transcript in transcripts for group in transcript.groups for word in group)
    words = [(*padded([word]), word.text) for word in heard]
    found = [(span.start, span.end, span.text or span.kind) for span in finder.find(transcripts)]
    return Result({"words": words, "secrets": found}, {})


def convert(path: Path, advance: Advance, choices: Choices, method: str | Steps) -> Result:
    """Return the anonymized file, and a preview of it."""
    recording = probe(path)
    ending = path.suffix.lower() if path.suffix.lower() in FORMATS else ".wav"
    target = path.with_name(f"anonymized{'.m4a' if recording.pictures else ending}")
    (done,) = anonymize(
        path,
        target,
        method=method,
        speakers=choices.speakers,
        mute=choices.mute or None,
        fill="tone" if choices.tone else "silence",
        unclear="mute",
        progress=advance,
    ).converted
    shown = preview(target, lambda share: None)
    warnings = [warning.partition("; --")[0] for warning in done.warnings]
    facts = shown.facts | {"name": target.name, "warnings": warnings}
    return Result(facts, shown.files | {"download": target.read_bytes()})


def _mono(chunk: Chunk) -> Any:
    mixed = np.sum(separate(chunk.own, _RATE), 0)
    return np.rint(mixed.clip(-1, 1) * 32767).astype("<i2")


def _each(
    work: Callable[[Chunk], Any], path: Path, track: Track, advance: Advance, warnings: set[str]
) -> list[Any]:
    def report(seconds: float, share: float) -> None:
        if max(seconds, track.seconds) > MAX_SECONDS:
            raise InputError(f"{path}: is longer than {MAX_SECONDS // 3600} hours; cut it in parts")
        advance(share)

    track = replace(track, rate=_RATE)
    with ChunkPool(None) as pool:
        blocks = reported(decode(path, track, warnings), track, report)
        return list(pool.on_chunks(work, blocks, _RATE))
