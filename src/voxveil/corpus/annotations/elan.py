"""ELAN's annotation format."""

from pathlib import Path
from xml.etree import ElementTree

from voxveil.corpus.span import Span, parse_time
from voxveil.corpus.text import read_text
from voxveil.errors import InputError

_DEEPEST = 16  # Tiers within tiers.


def read(path: Path) -> list[Span]:
    """Read the annotations of all tiers. One without times of its own covers its parent."""
    text = read_text(path)
    try:
        if "<!ENTITY" in text:
            raise ValueError
        root = ElementTree.fromstring(text.lstrip())
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError
        return _spans(root, path)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not from ELAN") from error


def _spans(root: ElementTree.Element, path: Path) -> list[Span]:
    # The annotations' clock may start later than the recording's.
    media = root.findall("HEADER/MEDIA_DESCRIPTOR")
    origins = {int(one.get("TIME_ORIGIN", 0)) for one in media} or {0}
    if len(origins) > 1:
        raise InputError(f"{path}: its media files have different offsets; unlink all but one")
    slots = root.findall("TIME_ORDER/TIME_SLOT")
    starts, ends = _times(slots, path), _times(slots[::-1], path)
    annotations = {one.attrib["ANNOTATION_ID"]: one for one in root.iterfind("TIER/ANNOTATION/*")}
    tiers = {tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}
    spans, offset = [], origins.pop() / 1000
    for name, tier in tiers.items():
        top = tier
        for _ in range(_DEEPEST):
            top = tiers.get(top.get("PARENT_REF", ""), top)
        speaker = top.get("PARTICIPANT", "").strip() or top.attrib["TIER_ID"]
        spans.append(Span(0, 0, tier=name, marked=False))
        for annotation in tier.iterfind("ANNOTATION/*"):
            timed = annotation
            for _ in range(_DEEPEST):
                if "ANNOTATION_REF" not in timed.attrib:
                    break
                timed = annotations[timed.attrib["ANNOTATION_REF"]]
            start, end = (
                starts[timed.attrib["TIME_SLOT_REF1"]],
                ends[timed.attrib["TIME_SLOT_REF2"]],
            )
            label = annotation.findtext("ANNOTATION_VALUE", "").strip()
            spans.append(Span(start + offset, end + offset, label, name, speaker=speaker))
    return spans


def _times(slots: list[ElementTree.Element], path: Path) -> dict[str, float]:
    """Give a slot without a time that of the one before it."""
    times, last = {}, None
    for slot in slots:
        if value := slot.get("TIME_VALUE"):
            last = parse_time(f"{value}ms", path)
        if last is not None:
            times[slot.attrib["TIME_SLOT_ID"]] = last
    return times
