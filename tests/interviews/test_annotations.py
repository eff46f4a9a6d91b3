import contextlib
import csv
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxveil import InputError
from voxveil.corpus import annotations
from voxveil.corpus.annotations import READERS
from voxveil.corpus.table import format_rows, read_rows
from voxveil.corpus.times import parse_time
from voxveil.timeline import clock

TURNS = [(0.5, 2.25, "Zoë"), (2.0, 61.5, "B")]


def read_turns(path):
    return [turn for own in annotations.read_turns(path).values() for turn in own]


def read_mutes(path):
    return [span for own in annotations.read_mutes(path).values() for span in own]


def textgrid(tiers, *, short=False):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    rows = ["xmin = 0", "xmax = 99", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, spans) in enumerate(tiers.items(), start=1):
        rows += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"']
        rows += ["xmin = 0", "xmax = 99", f"intervals: size = {len(spans) + 1}"]
        for index, (start, end, text) in enumerate([*spans, (98, 99, "")], start=1):
            quoted = text.replace('"', '""')
            rows += [
                f"intervals [{index}]:",
                f"xmin = {start}",
                f"xmax = {end}",
                f'text = "{quoted}"',
            ]
    if short:
        rows = [row.split(" = ", 1)[-1] for row in rows if not row.endswith(":")]
    return "\n".join(lines + rows)


def elan(tiers, origin=0):
    slots, body = [], []
    for name, spans in tiers.items():
        body.append(f'<TIER TIER_ID="{name}">')
        for start, end, text in spans:
            slots += [start, end]
            n = len(slots)
            body.append(
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="t{n - 2}" '
                f'TIME_SLOT_REF2="t{n - 1}"><ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>'
                "</ALIGNABLE_ANNOTATION></ANNOTATION>"
            )
        body.append("</TIER>")
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="t{i}" TIME_VALUE="{round(1000 * t) - origin}"/>'
        for i, t in enumerate(slots)
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><ANNOTATION_DOCUMENT><HEADER><MEDIA_DESCRIPTOR '
        f'TIME_ORIGIN="{origin}"/></HEADER><TIME_ORDER>{order}</TIME_ORDER>{"".join(body)}'
        "</ANNOTATION_DOCUMENT>"
    )


BY_SPEAKER = {name: [(start, end, 'he said "1 ! <2>"')] for start, end, name in TURNS}
SAMPLES = {
    "a.rttm": ";; made\nSPEAKER x 1 0.5 1.75 <NA> <NA> Zoë <NA> <NA>\nspeaker\tx 1 2 59.5 - - B -",
    "b.csv": "start,end,speaker\n0.5,2.25,Zoë\n2,61.5,B\n",
    "c.CSV": "Interview 7\n\nSpeaker;Start (s);End time\nZoë;0,5;2,25\n;;\nB;0:02;1:01,5\n",
    "d.csv": "onset_ms,duration_ms,who\n500,1750,Zoë\n2000,59500,B\n",
    "e.csv": "0.5, 2.25, Zoë\n2s, 1m1.5s, B\n",
    "f.txt": "0,500000\t2,250000\tZoë\n\\\t100\t200\n2,000000\t61,500000\tB\n",
    "p.rttm": "SPEAKER x 1 0.5 1.75 - - Zoë\n\ufeffSPEAKER x 1 2 59.5 - - B",
    "title.rttm": "Speaker turns, tape 7\nSPEAKER x 1 .5 1.75 - - Zoë\nSPEAKER x 1 2 59.5 - - B",
    "g.TextGrid": textgrid({"speakers": TURNS}),
    "h.TextGrid": textgrid({"tier": TURNS}, short=True),
    "i.eaf": elan({"default": TURNS}, origin=200),
}
ONLY_TURNS = {"j.TextGrid": textgrid(BY_SPEAKER), "k.eaf": elan(BY_SPEAKER)}
ONLY_MUTES = {
    "l.srt": "1\n00:00:00,500 --> 00:00:02,250\nA --> B\n\n2\n0:0:2.0 -> 00:01:01,500 X1:4\n7\n",
    "s.srt": '"0:00:00,500 --> 0:00:02,250"\n5 -> 6 pears\n\n\u200e0:00:02,0 --> 0:01:01,500\n',
    "t.csv": "sep=;\nTimes in ms\nstart_ms;end_ms;x;x\n500;2250\n2000;61500\n",
    "m.vtt": "WEBVTT\n\n00:00.500 --> 00:02.250 line:0\nHi\n\n00:02.000 --> 01:01.500\nYes\n",
    "n.TextGrid": textgrid({"words": [(0, 9, "all")], "Mute": TURNS}),
    "q.TextGrid": textgrid({"Secretary": [(0, 9, "all")], "to_mute": TURNS}),
    "r.txt": "0.5\t2.25\tAnna\n2\t61.5\tfrom\n",
    "o.eaf": elan({"redacted": [(a, b, "") for a, b, _ in TURNS], "words": [(0, 9, "all")]}),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", SAMPLES | ONLY_TURNS | ONLY_MUTES)
def test_every_format_gives_the_same_spans(name, encoding, tmp_path):
    path = tmp_path / name
    path.write_text((SAMPLES | ONLY_TURNS | ONLY_MUTES)[name], encoding, newline="\r\n")
    if name not in ONLY_MUTES:
        assert [(round(s.start, 6), round(s.end, 6), s.speaker) for s in read_turns(path)] == TURNS
    if name not in ONLY_TURNS:
        assert [(round(s.start, 6), round(s.end, 6)) for s in read_mutes(path)] == [
            t[:2] for t in TURNS
        ]


@pytest.mark.parametrize(
    "typed",
    [
        *["83.5", " 83,5 ", "8.35e1", "1:23.5", "01:23,50", "0:01:23.500", "83.5s", "83500 ms"],
        *["1m23.5s", "1m23.5", "1 min 23,5 sec", "0h1m23.5s", "1'23.5\"", "1 Minute 23.5 Seconds"],
    ],
)
def test_times_as_people_type_them(typed):
    assert parse_time(typed, "here") == 83.5


@pytest.mark.parametrize(
    "typed", ["", "-1", "1:75", "1:2:3:4", "1.2.3", "nan", "inf", "1e99", "5 pm"]
)
def test_what_is_no_time_is_named(typed):
    with pytest.raises(InputError, match=r"^here: "):
        parse_time(typed, "here")


@given(st.integers(0, 10**6))
def test_the_times_in_messages_can_be_typed_back(tenths):
    assert parse_time(clock(tenths / 10), "") == pytest.approx(tenths / 10)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "start,end\n5,3\n", "backwards"),
        ("a.csv", "start,end\n5,\n", "needs its"),
        ("a.csv", 'start,end,words\n1,2,"Anna\n3,4,Bob', "quote"),
        ("a.csv", "file,start,end\nb,1,2\n,3,4", "some rows"),
        ("a.csv", "start_ms;end_ms\n1.500;2.500", "thousands"),
        ("a.csv", "start (mm:ss);end (mm:ss)\n1.23;1.25", "colon"),
        ("a.txt", "1\t10\t12\tAnna\n2\t20\t21\tBob", "number the rows"),
        ("a.srt", "0:01,0 --> 0:02,0\n\n00:00:03 - 00:00:04\n", "-->"),
        ("a.rttm", "SPEAKER x 1 0 1 <NA> <NA> Anna Smith", "spaces"),
        ("a.TextGrid", textgrid({"mute": [(1, 2, "")], "notes": TURNS}), "without a label"),
        ("a.csv", "1,5,2,5\n", "add a header"),
        ("a.csv", "", "no header"),
        ("a.txt", "3\t3\tname\n", "point"),
        ("a.srt", "1\n00:00:01,000 00:00:02,000\nhi\n", "-->"),
        ("a.TextGrid", textgrid(BY_SPEAKER), "several tiers"),
        ("a.TextGrid", textgrid({"mute": TURNS})[:-40], "damaged"),
        ("a.eaf", '<!DOCTYPE a [<!ENTITY b "c">]>' + elan({}).partition("?>")[2], "damaged"),
        ("a.docx", "", "endings"),
        ("a.csv", "Times in minutes\nstart;end\n0,02;0,04", "may be the unit"),
        ("a.csv", "start;end\n0,000011574;0,000023148", "not days"),
        ("a.csv", "0.5,1.5\nstart,end\n3,4", "row 1 may be a damaged row"),
        ("a.csv", 'file,start,end,kind,words,a,b,c\na.wav,1,2,name,"Anna\na.wav,3,4', "quote"),
        ("a.csv", "Datei;start;end\nb.wav;1;2", "call it file"),
        ("a.csv", "start;end\n5,5;6,5\n1.234;1.240", "thousands"),
        ("a.rttm", "SPEAKR x 1 0 1 <NA> <NA> A\nSPEAKER x 1 2 1 <NA> <NA> B", "start with"),
        ("a.rttm", "SPEAKER x 1 0 1 <NA> <NA> Speaker 2 <NA>", "spaces"),
        ("a.rttm", "SPEAKER x 1 0.5\nSPEAKER x 1 2 1 <NA> <NA> B", "10 fields"),
        ("a.srt", "0:01,0 --> 0:02,0\n\n[00:00:03,000 --> 00:00:04,000]\n", "-->"),
    ],
)
def test_spans_are_never_guessed(name, text, cause, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_mutes(tmp_path / name)


@pytest.mark.parametrize("name", SAMPLES | ONLY_MUTES)
@given(data=st.data())
def test_a_damaged_file_gives_spans_or_a_message(name, data, tmp_path_factory):
    text, path = (SAMPLES | ONLY_MUTES)[name], tmp_path_factory.getbasetemp() / name
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('0123456789:,;."<>-\n\t\0 e', max_size=4))
    path.write_text(text[:start] + junk + text[start + data.draw(st.integers(0, 30)) :])
    assert path.suffix.lower() in READERS
    with contextlib.suppress(InputError):
        assert all(0 <= span.start < span.end for span in read_mutes(path))


@given(st.text("=+-@' a01;\t,\"", min_size=1).map(str.strip).filter(bool))
def test_a_written_cell_is_no_formula_and_reads_back(tmp_path_factory, cell):
    path = tmp_path_factory.getbasetemp() / "cells.csv"
    path.write_bytes(format_rows([("n", "file"), ("1", cell)]))
    for separator in ",;\t":
        (row,) = csv.reader(path.read_text().splitlines()[1:], delimiter=separator)
        assert not any(seen.lstrip().startswith(tuple("=+-@")) for seen in row)
    assert read_rows(path, {"n": "n", "file": "file"}, needed=("n", "file"))[0]["file"] == cell


def test_a_name_that_looks_like_a_number_or_a_date_stays_a_name(tmp_path):
    changed, kept = ["007", "1-2", "1E5", "2024-03-05", "1" * 16], ["1089", "0.50", "19-198-0001"]
    (tmp_path / "a").write_bytes(format_rows([["n"], *([name] for name in changed + kept)]))
    assert (tmp_path / "a").read_text().split()[1:] == [f"'{name}" for name in changed] + kept
    assert [r["n"] for r in read_rows(tmp_path / "a", {"n": "n"}, needed=("n",))] == changed + kept
