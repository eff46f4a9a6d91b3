"""Files of time spans, one module a format, read as speakers' turns or as spans to mute."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from voxveil.corpus.annotations import elan, rttm, sheet, subtitles, textgrid
from voxveil.corpus.span import Span, clock
from voxveil.corpus.text import check_people
from voxveil.errors import InputError

READERS: dict[str, Callable[[Path], list[Span]]] = {
    ".csv": sheet.read,
    ".tsv": sheet.read,
    ".txt": sheet.read,
    ".eaf": elan.read,
    ".rttm": rttm.read,
    ".srt": subtitles.read,
    ".vtt": subtitles.read,
    ".textgrid": textgrid.read,
}

_SHORTEST = 0.005  # Seconds. A spreadsheet keeps a time as a fraction of a day.
_SPEAKER_TIERS = {"speaker", "speakers", "turn", "turns", "diarization"}
_ID = re.compile(r"[\w.-]+( \w+)?")
_MUTE_TIER = re.compile(r"(?<![a-z])(mute[sd]?|redact(ed|ions?)?|secrets?|bl?eeps?)(?![a-z])", re.I)


def read_turns(path: Path) -> list[Span]:
    """Return spans whose labels are speakers.

    Each tier is a speaker, unless a tier is named for speakers, or is alone and holds only ids.
    """
    spans = [span for span in _read(path) if span.marked and span.end > span.start]
    tiers = {span.tier for span in spans}
    if named := [span for span in spans if span.tier.strip().lower() in _SPEAKER_TIERS]:
        spans = named
    elif tiers != {""} and (len(tiers) > 1 or not all(_ID.fullmatch(s.label) for s in spans)):
        spans = [replace(span, label=span.speaker) for span in spans]
    for span in spans:
        if not span.label:
            raise InputError(f"{path}: the turn at {clock(span.start)} names no speaker")
    check_people((span.label for span in spans), path)
    return [Span(span.start, span.end, span.label, recording=span.recording) for span in spans]


def read_mutes(path: Path) -> list[Span]:
    """Return the spans of the tiers that are named for muting, or else of the only tier."""
    every = _read(path)
    named = [span for span in every if _MUTE_TIER.search(span.tier)]
    spans = [span for span in named or every if span.marked]
    empty = Counter(span.tier for span in named or every if not span.marked)
    if not spans and max(empty.values(), default=0) > 1:
        raise InputError(f"{path}: has intervals without a label; label those to be muted")
    if not named and len({span.tier for span in spans}) > 1:
        raise InputError(f"{path}: has spans on several tiers; call the one to be muted 'mute'")
    for span in spans:
        if span.end == span.start:
            raise InputError(f"{path}: {clock(span.start)} is a point; give it a start and an end")
    return [Span(span.start, span.end, recording=span.recording) for span in spans]


def _read(path: Path) -> list[Span]:
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: needs one of the endings {' '.join(READERS)}")
    spans = reader(path)
    for span in spans:
        if not 0 <= span.start <= span.end:
            raise InputError(
                f"{path}: the span from {span.start:g} s to {span.end:g} s runs backwards"
            )
    if 0 < max((span.end - span.start for span in spans), default=0) < _SHORTEST:
        raise InputError(
            f"{path}: no span lasts {_SHORTEST} s; save its times as seconds, not days"
        )
    return spans
