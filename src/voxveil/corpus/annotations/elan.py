"""ELAN's annotation format."""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from voxveil.corpus.annotations.record import Annotation
from voxveil.corpus.text import read_text
from voxveil.corpus.times import parse_time
from voxveil.errors import InputError

_DEEPEST = 16  # Tiers within tiers.
_MOST_MEDIA = 16


def read(path: Path) -> list[Annotation]:
    """Read the annotations of all tiers. One without times of its own covers its parent.

    If the media files have different offsets, each annotation is given once for each of them.
    """
    text = read_text(path)
    try:
        if "<!ENTITY" in text:
            raise ValueError
        root = ElementTree.fromstring(text.lstrip())
        if root.tag != "ANNOTATION_DOCUMENT":
            raise ValueError
        spans = _spans(root, path)
        return [
            replace(span, start=span.start + offset, end=span.end + offset, recording=name)
            for name, offset in _offsets(root)
            for span in spans
        ]
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path}: is damaged, or is not from ELAN") from error


def _offsets(root: ElementTree.Element) -> list[tuple[str, float]]:
    """Return where the annotations' clock starts in each media file, or in all under no name."""
    media = [
        (Path(unquote(one.get("MEDIA_URL", ""))).name or "?", int(one.get("TIME_ORIGIN", 0)) / 1000)
        for one in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
    ]
    offsets = {offset for _, offset in media}
    if len(media) > _MOST_MEDIA:
        raise ValueError
    return media if len(offsets) > 1 else [("", max(offsets, default=0))]


def _spans(root: ElementTree.Element, path: Path) -> list[Annotation]:
    slots = root.findall("TIME_ORDER/TIME_SLOT")
    starts, ends = _times(slots, path), _times(slots[::-1], path)
    annotations = {one.attrib["ANNOTATION_ID"]: one for one in root.iterfind("TIER/ANNOTATION/*")}
    tiers = {tier.attrib["TIER_ID"]: tier for tier in root.iterfind("TIER")}
    spans = []
    for name, tier in tiers.items():
        top = tier
        for _ in range(_DEEPEST):
            top = tiers.get(top.get("PARENT_REF", ""), top)
        speaker = top.get("PARTICIPANT", "").strip() or top.attrib["TIER_ID"]
        spans.append(Annotation(0, 0, tier=name, marked=False))
        for annotation in tier.iterfind("ANNOTATION/*"):
            timed = annotation
            for _ in range(_DEEPEST):
                if "ANNOTATION_REF" not in timed.attrib:
                    break
                timed = annotations[timed.attrib["ANNOTATION_REF"]]
            start = starts[timed.attrib["TIME_SLOT_REF1"]]
            end = ends[timed.attrib["TIME_SLOT_REF2"]]
            label = annotation.findtext("ANNOTATION_VALUE", "").strip()
            spans.append(Annotation(start, end, label, name, speaker=speaker))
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
