"""Files of time spans, one module a format, read as speakers' turns or as spans to mute."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from voxveil.corpus.annotations import elan, rttm, sheet, subtitles, textgrid, whisper
from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.text import check_people, read_text
from voxveil.errors import InputError
from voxveil.timeline import Segment, clock, merge

READERS: dict[str, Callable[[Path], list[Annotation]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx"), sheet.read),
    ".eaf": elan.read,
    ".json": whisper.read,
    ".rttm": rttm.read,
    ".srt": subtitles.read,
    ".vtt": subtitles.read,
    ".textgrid": textgrid.read,
}

_SHORTEST = 0.005  # Seconds. A spreadsheet keeps a time as a fraction of a day.
_SPEAKER_TIERS = {"speaker", "speakers", "turn", "turns", "diarization"}
_ID = re.compile(r"[\w.-]+( \w+)?")
_MUTE_TIER = re.compile(r"(?<![a-z])(mute[sd]?|redact(ed|ions?)?|secrets?|bl?eeps?)(?![a-z])", re.I)
# Aligners name a speaker's tiers "Anna - words" and "Anna - phones", or "words@Anna".
_LEVEL = r"(words?|phones?|phonemes?|syllables?|utterances?)"
_ALIGNED_TIER = re.compile(rf"(^|[ _:@/-]{{1,3}}){_LEVEL}$|^{_LEVEL}[ _:@/-]{{1,3}}", re.I)
_PAUSES = {"sil", "sp", "<eps>", "<p:>"}


def read_turns(
    path: Path, is_recording: Callable[[str], object] | None = None
) -> dict[str, list[Segment]]:
    """Return the turns by their recording's name, which is empty if the file gives none.

    Each tier is a speaker, unless a tier is named for speakers, or is alone and holds only ids.
    `is_recording` chooses among the media files of ELAN, if their offsets differ.
    """
    spans = [span for span in _read(path, is_recording) if span.marked and span.end > span.start]
    tiers = {span.tier for span in spans}
    if named := [span for span in spans if span.tier.strip().lower() in _SPEAKER_TIERS]:
        spans = named
    elif any(map(_ALIGNED_TIER.search, tiers)):
        spans = _join_aligned(spans)
    elif tiers != {""} and (len(tiers) > 1 or not all(_ID.fullmatch(s.label) for s in spans)):
        spans = [replace(span, label=span.speaker) for span in spans]
    turns = defaultdict(list)
    for span in spans:
        if not span.label:
            raise InputError(f"{path}: the turn at {clock(span.start)} names no speaker")
        turns[span.recording].append(
            Segment(span.start, span.end, speaker=normalize("NFC", span.label))
        )
    check_people((turn.speaker for own in turns.values() for turn in own), path)
    return dict(turns)


def may_hold_turns(path: Path) -> bool:
    """Tell an annotation from the other JSON that often lies beside a recording."""
    return path.suffix.lower() != ".json" or all(
        key in read_text(path) for key in ('"segments"', '"speaker"')
    )


def _join_aligned(spans: list[Annotation]) -> list[Annotation]:
    """Make turns of each speaker's words and phones."""
    spoken = defaultdict(list)
    for span in spans:
        if span.label not in _PAUSES:
            speaker = _ALIGNED_TIER.sub("", span.speaker, count=1).strip() or "1"
            spoken[span.recording, speaker].append(Segment(span.start, span.end))
    return [
        Annotation(turn.start, turn.end, speaker, recording=recording)
        for (recording, speaker), own in spoken.items()
        for turn in merge(own)
    ]


def read_mutes(
    path: Path, is_recording: Callable[[str], object] | None = None
) -> dict[str, list[Segment]]:
    """Return the spans of the tiers that are named for muting, or else of the only tier.

    A span covers every reading of its times. The rest is as in `read_turns`.
    """
    every = _read(path, is_recording)
    named = [span for span in every if _MUTE_TIER.search(span.tier)]
    spans = [span for span in named or every if span.marked]
    empty = Counter((span.recording, span.tier) for span in named or every if not span.marked)
    if not spans and max(empty.values(), default=0) > 1:
        raise InputError(f"{path}: has intervals without a label; label those to be muted")
    if not named and len({span.tier for span in spans}) > 1:
        raise InputError(f"{path}: has spans on several tiers; call the one to be muted 'mute'")
    mutes = defaultdict(list)
    for span in spans:
        if span.end == span.start:
            raise InputError(f"{path}: {clock(span.start)} is a point; give it a start and an end")
        times = span.start, span.end, *span.other_reading
        mutes[span.recording].append(Segment(min(times), max(times)))
    return dict(mutes)


def _read(path: Path, is_recording: Callable[[str], object] | None) -> list[Annotation]:
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: needs one of the endings {' '.join(READERS)}")
    spans = reader(path)
    if reader is elan.read and is_recording and (media := {s.recording for s in spans} - {""}):
        if not (wanted := set(filter(is_recording, media))):
            raise InputError(
                f"{path}: has different offsets for {' and '.join(sorted(media))}, "
                "and no recording has one of these names"
            )
        spans = [span for span in spans if span.recording in wanted]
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
