"""The JSON of Whisper, and of WhisperX, which adds speakers."""

import json
from pathlib import Path

from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.text import read_text
from voxveil.corpus.times import parse_span
from voxveil.errors import InputError


def read(path: Path) -> list[Annotation]:
    """Read each segment."""
    spans = []
    try:
        for number, one in enumerate(json.loads(read_text(path))["segments"], start=1):
            times = parse_span(str(one["start"]), str(one["end"]), f"{path}: segment {number}")
            speaker = one.get("speaker")
            spans.append(Annotation(*times, "" if speaker is None else str(speaker)))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f"{path}: needs JSON whose segments have a start and an end") from error
    return spans
