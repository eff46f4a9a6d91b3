"""SubRip and WebVTT."""

import html
import re
from pathlib import Path

from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.text import read_text
from voxveil.corpus.times import RANGE, parse_time
from voxveil.errors import InputError

_ARROW = r"(?:[-\u2013\u2014]{1,3} ?>|\u2192)"
_TIME = r"(\d[\d:.,]*)"
_TIMING = re.compile(rf"\s*{_TIME}\s*{_ARROW}\s*{_TIME}(\s+[a-z]\w*:\S+)*[\s;,]*", re.I)
# What may be a cue's times with a slip in them, even in the text of another cue.
_DAMAGED = re.compile(
    rf"\d:\d\d?[.,]\d{{3}}|\d:\d\d\W{{0,9}}{_ARROW}|{_ARROW}\W{{0,9}}\d+:\d|\d\s{{0,9}}-->"
    r"|^\W*\d+:\d\d[\d:.,]*(\W+|\sto\s)\d+:\d\d\b[\d:.,]*\W*$"
)
# The whole recording's times, as streams and Teams note them.
_WHOLE_FILE = re.compile(r'X-TIMESTAMP-MAP.*|NOTE duration: ?"?[\d:.]+"?\s*')
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")


def read(path: Path) -> list[Annotation]:
    """Read each cue's times, once for each voice in it."""
    cues: list[tuple[str, tuple[str, str], list[str]]] = []
    inside = False
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        place = f"{path}: line {number}"
        text = re.sub(r'</?[\w.:]+( [^<>]*)?>|["\u200e\u200f\u202a-\u202e]', "", line)
        if (timing := _TIMING.fullmatch(text)) and re.search(":|-->", text):
            cues.append((place, (timing[1], timing[2]), []))
            inside = True
        elif _WHOLE_FILE.fullmatch(line):
            continue
        elif _DAMAGED.search(text) or (
            not inside and (RANGE.search(text) or re.match(r"\W*\d+:\d\d", text))
        ):
            raise InputError(f"{place} needs a start, --> and an end, and nothing before them")
        elif cues and (inside := inside and bool(line.strip())):
            cues[-1][2].extend(html.unescape(name).strip() for name in _VOICE.findall(line))
    if not cues:
        raise InputError(f"{path}: has no subtitles")
    # Teams pads no field with zeros, so that its 0:0:3.90 is 3.090 s.
    unpadded = any(re.search(r":\d\b", time) for _, times, _ in cues for time in times)
    spans = []
    for place, times, voices in cues:
        plain = [parse_time(time, place) for time in times]
        padded = [parse_time(_padded(time), place) for time in times]
        (start, end), other = (padded, plain) if unpadded else (plain, padded)
        for voice in dict.fromkeys(voices or [""]):
            spans.append(Annotation(start, end, voice, other_reading=tuple(other)))
    return spans


def _padded(time: str) -> str:
    return re.sub(r"(?<=[.,])\d\d?$", lambda digits: digits[0].zfill(3), time)
