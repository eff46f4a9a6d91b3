"""Spans, lists and words from tables, workbooks and subtitles: used whole, or refused."""

import csv
import json
import zipfile
from datetime import time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from tests.interviews.test_annotations import elan, read_mutes, read_turns, textgrid
from voxveil import InputError
from voxveil.corpus import annotations, kaldi, trials, workbook
from voxveil.corpus.activities import read_activities
from voxveil.corpus.load import read_corpus
from voxveil.redact.patterns import matched_terms
from voxveil.redact.request import Request


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def book(path, rows, shown_as=None, change=lambda book: None):
    made = Workbook()
    for row in rows:
        made.active.append(row)
    for cell in (cell for row in made.active.rows for cell in row):
        if shown_as and isinstance(cell.value, time | timedelta):
            cell.number_format = shown_as
    change(made)
    made.save(path)
    return path


def repack(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def muted(path):
    return [(round(span.start, 6), round(span.end, 6)) for span in read_mutes(path)]


def spoken(path):
    return [(turn.start, turn.end, turn.speaker) for turn in read_turns(path)]


@pytest.mark.parametrize("shown_as", ["mm:ss.0", "h:mm:ss", "[h]:mm:ss.000", "[mm]:ss"])
def test_a_workbook_has_numbers_text_and_times_in_any_row(shown_as, tmp_path):
    def hide(made):
        made.active.row_dimensions[5].hidden = True
        made.create_sheet("Empty", 0)

    rows = [["To hide"], [], [None, "Start", "End"], [None, 0.25, "1,5"]]
    rows.append([None, time(0, 1, 2, 500_000), timedelta(seconds=64)])
    path = book(tmp_path / "a.XLSX", rows, shown_as, hide)
    assert muted(path) == muted(repack(path, b'ref="A1:C5"', b'ref="A1:B3"'))
    assert muted(path) == [(0.25, 1.5), (62.5, 64)]


@pytest.mark.parametrize("shown_as", ["h:mm", "mm:ss"])
def test_a_time_that_excel_took_for_hours_is_refused(shown_as, tmp_path):
    path = book(tmp_path / "a.xlsx", [["start", "end"], [time(1, 23), time(1, 25)]], shown_as)
    with pytest.raises(InputError, match=r"row 2: .*hours or minutes"):
        muted(path)


def test_a_formula_gives_its_result_or_a_refusal(tmp_path):
    path = book(tmp_path / "a.xlsx", [["start", "end"], [1, 2], ["=A2+4", "=A2+4+1"]])
    with pytest.raises(InputError, match="formula in A3"):
        muted(path)
    repack(repack(path, b"4</f><v />", b"4</f><v>5</v>"), b"1</f><v />", b"1</f><v>6</v>")
    assert muted(path) == [(1, 2), (5, 6)]


def test_no_sheet_is_passed_over(tmp_path):
    def add(made):
        made.create_sheet("More").append([3, 4])
        made["More"].sheet_state = "hidden"

    with pytest.raises(InputError, match="'Sheet' and 'More'"):
        muted(book(tmp_path / "a.xlsx", [[1, 2]], change=add))


@pytest.mark.parametrize("row", [[3, 4], ["also 0:40-0:42"], ["0:40", "0:42"], [time(0, 0, 40)]])
def test_a_sheet_of_notes_is_left_out_unless_it_may_hold_a_span(row, tmp_path):
    def add(made):
        made.create_sheet("Read me", 0).append(["Checked by Ines on 3 May 2024"])

    path = book(tmp_path / "a.xlsx", [["start", "end"], [1, 2]], change=add)
    assert muted(path) == [(1, 2)]
    with pytest.raises(InputError, match="'Sheet' and 'Notes'"):
        muted(book(path, [[1, 2]], "h:mm", lambda made: made.create_sheet("Notes").append(row)))


def test_a_small_workbook_cannot_unpack_past_the_limits(tmp_path, monkeypatch, saved):
    path = book(tmp_path / "a.xlsx", [[1, 2]])
    with pytest.raises(InputError, match="100 MB when unpacked"):
        muted(repack(path, b"<sheetData>", b"<sheetData>" + b" " * 10**8))
    monkeypatch.setattr(workbook, "MOST_CELLS", 1000)
    with pytest.raises(InputError, match="1,000 cells"):
        muted(repack(book(path, [[1, 2]]), b'<row r="1"', b'<row r="99999999999"'))
    with pytest.raises(InputError, match="no workbook"):
        muted(saved("b.xlsx", "1,2"))


def test_every_table_can_be_a_workbook(tmp_path):
    def pad(made):
        made.active["B2"].number_format = "000"

    book(tmp_path / "Metadata.xlsx", [["file", "speaker"], ["a.wav", 7]], change=pad)
    assert read_corpus(tmp_path).utterances[0].speaker == "007"
    listed = book(tmp_path / "t.xlsx", [["a", "u1", "target"], ["a", "u2", "nontarget"]])
    assert [trial.target for trial in trials.read_trials(listed)] == [True, False]
    words = book(tmp_path / "w.xlsx", [[1, "Ines"], [2, "Old Mill"]])
    assert Request.parse([], [words], None).terms == ("Ines", "Old Mill")


@pytest.mark.parametrize(
    ("name", "text", "spans"),
    [
        ("a.csv", "start;end\n#00:01:02-5#;#00:01:04-0#", [(62.5, 64)]),
        ("a.csv", 'start,end,note\n1,2,"Ines\nRoy, a nurse, 40"\n3,4,', [(1, 2), (3, 4)]),
        ("a.csv", "start,end\n1,2\nstart,end\n3,4", [(1, 2), (3, 4)]),
        ("a.csv", "start,end,words\n1.0,2.0,10:30 to 11:15", [(1, 2)]),
        ("a.csv", "start,end,speaker,score\n1,2,1,0.9", [(1, 2)]),
        ("a.csv", "start,end,Page\n10,15,3\n20,25,4", [(10, 15), (20, 25)]),
        ("a.csv", "start,end,segment_id,in transcript\n10,15,1,12", [(10, 15)]),
        ("a.csv", "start,end,confidence,score\n1.0,2.0,0.5,0.9", [(1, 2)]),
        ("a.csv", "start;end;Low Freq (Hz);High Freq (Hz)\n1;2;80.0;4000.0", [(1, 2)]),
        ("a.csv", "start,end,note\n1,2,in her 40s to 50s; 1990-1995", [(1, 2)]),
        ("a.csv", "Visit 3,12.03.2024\nstart,end\n1,2", [(1, 2)]),
        (
            "a.vtt",
            'WEBVTT\n\nNOTE duration:"00:45:12.3400000"\n\n00:01.000 --> 00:02.000',
            [(1, 2)],
        ),
        ("a.csv", "start_s,end_s\n2600,3200", [(2600, 3200)]),
        ("a.csv", "start_ms,end_ms\n5.00E+02,900 ms", [(0.5, 0.9)]),
        ("a.csv", "start,end\n2600,2610", [(2600, 2610)]),
        ("a.tsv", 'start\tend\ttext\n0\t9000\t"So\n9000\t12500\tno."', [(0, 9), (9, 12.5)]),
        ("a.json", json.dumps({"segments": [{"start": 1, "end": 2.5}]}), [(1, 2.5)]),
        ("a.vtt", "WEBVTT\n\n0:0:7.40 --> 0:0:7.800\nx", [(7.04, 7.8)]),
        ("a.srt", "1\n00:00:07,5 --> 00:00:08,25\nopen 9:30 to 11:00", [(7.005, 8.25)]),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<00:01.500><c>x</c>", [(1, 2)]),
        ("a.TextGrid", textgrid({"mute": [("-0", 1, "x"), ("-1e-17", 2, "y")]}), [(0, 1), (0, 2)]),
    ],
)
def test_spans_as_programs_write_them(name, text, spans, saved):
    assert muted(saved(name, text)) == spans


CUE = "WEBVTT\n\n00:01.000 --> 00:02.000\nx\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "start,end,Start 2,End 2\n1.5,2.5,4,5", "row 2: .*may hold a time"),
        ("a.csv", "start,end,also,until\n1.5,2.5,4.5,5.5", "row 2: .*may be a span"),
        ("a.csv", "start;end;;\n1;2;4;5", "row 2: .*may be a span"),
        ("a.csv", "start,end,note\n1.5,2.5,again at 0:40-0:42", "row 2: .*may be a span"),
        ("a.csv", "start,end,kind,words\n0.5,0.7,a,b\n4,5,5", "row 3: 5,5 may be one number"),
        ("a.csv", "start,end,note\n1.5,2.5,also 40-42 s", "row 2: .*may be a span"),
        ("a.csv", "start,end,note\n1.5,2.5,also 1m10s to 1m12s", "row 2: .*may be a span"),
        ("a.csv", "start,end,In 2,Out 2\n1.5,2.5,4,5", "row 2: .*may hold a time"),
        ("a.csv", "start,end,speaker 2 start\n1.5,2.5,4", "row 2: .*may hold a time"),
        ("a.vtt", f"{CUE}\nNOTE duration: 0:05.000 - 0:06.000", "line 6 needs a start"),
        ("a.csv", "start,end,kind\n1,2,3.5", "row 2: .*may be one number"),
        ("a.csv", "start,end\n1,5,2,5", "row 2 .*decimal comma"),
        ("a.csv", "start,end,duration\n1.0,2.0,3.0", "row 2: .*duration"),
        ("a.csv", "4,5,5", "row 1: .*may be one number"),
        ("a.txt", "1\t2\t4\t5", "row 1 .*add a header"),
        ("a.txt", "O.5\t2\tx\n3\t4\ty", "row 1 is no span"),
        ("a.csv", "Also 0:40-0:42\nstart,end\n1,2", "row 1 may be a damaged row"),
        ("a.csv", 'start,end,note\n1,2,"Ines\n3,4,Roy"', "row 2 has a quote"),
        ("a.tsv", "start\tend\ttext\n1200\t1900\tx", "seconds or milliseconds"),
        ("a.csv", "segment_onset,segment_offset\n41000,47000", "seconds or milliseconds"),
        ("a.csv", "start,end\n41000.0,47000.0", "seconds or milliseconds"),
        ("a.csv", "start,start_ms,end\n1,2,3", "two columns"),
        ("a.json", '{"segments": [{"start": 1, "end": 2}, {"start": 3}]}', "start and an end"),
        ("a.json", '{"segments": [{"start": 1, "end": NaN}]}', "segment 1"),
        ("a.rttm", "SPEAKER x 1 0 1 - - A\nx 1 2 1 - - B", "row 2"),
        ("a.rttm", "SPEAKER,x,1,0,5,1,5,<NA>,<NA>,A", "row 1"),
        *[
            ("a.vtt", f"{CUE}{gap}{line}\ny", "line [56] needs a start")
            for gap in ("", "\n")
            for line in (
                *["[00:05 --> 00:06]", "(0:05 - 0:06)", "0:05 to 0:06", "2 00:05 --> 00:06"],
                *["00:05.000 -->", "00:05 --> 00:06 00:08 --> 00:09", "00:05.000 => 00:06.000"],
            )
        ],
    ],
)
def test_what_might_be_a_span_is_never_ignored(name, text, cause, saved):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        muted(saved(name, text))


@given(st.lists(st.text('ab ,;\t"\n', max_size=9), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_no_note_costs_a_span(tmp_path_factory, notes, separator):
    path = tmp_path_factory.getbasetemp() / "notes.csv"
    spans = [(n + 0.5, n + 1.25) for n in range(len(notes))]
    with path.open("w", newline="") as file:
        rows = [(*span, note) for span, note in zip(spans, notes, strict=True)]
        csv.writer(file, delimiter=separator).writerows([("start", "end", "note"), *rows])
    assert muted(path) == spans


def test_one_name_is_one_person_however_its_letters_are_stored(saved):
    assert {name for *_, name in spoken(saved("a.txt", "1\t2\tZo\xeb\n3\t4\tZoe\u0308"))} == {"Zoë"}
    with pytest.raises(InputError, match="one person or two"):
        spoken(saved("a.txt", "1\t2\tRoy\n3\t4\tRoy."))


def test_voices_are_turns(saved):
    cues = "0:0:1.50 --> 0:0:2.500\n<v.loud Ines Roy>Hi</v>\n<v R&amp;D>Oh\n\n0:0:3.0 --> 0:0:4.0\n"
    assert spoken(saved("a.vtt", f"WEBVTT\n\n{cues}<v B>So")) == [
        (1.05, 2.5, "Ines Roy"),
        (1.05, 2.5, "R&D"),
        (3, 4, "B"),
    ]
    segments = {"segments": [{"start": 1, "end": 2, "speaker": 0}]}
    assert spoken(saved("a.json", json.dumps(segments))) == [(1, 2, "0")]
    assert not annotations.may_hold_turns(saved("b.json", '{"speaker": "A"}'))


@pytest.mark.parametrize("form", ["{} - {}", "{}_{}", "{1}@{0}"])
@pytest.mark.parametrize(("name", "write"), [("a.TextGrid", textgrid), ("a.eaf", elan)])
def test_a_speakers_words_and_phones_are_one_speaker(form, name, write, saved):
    tiers = {
        form.format("A", "words"): [(1, 2, "so"), (2, 3, "no")],
        form.format("A", "phones"): [(1, 1.5, "S"), (1.5, 3, "OW"), (3, 9, "sil")],
        form.format("Headphones", "words"): [(4, 5, "yes")],
    }
    assert spoken(saved(name, write(tiers))) == [(1, 3, "A"), (4, 5, "Headphones")]
    assert spoken(saved(name, write({"words": [(1, 2, "so"), (2, 3, "no")]}))) == [(1, 3, "1")]


def test_elans_offset_is_that_of_the_named_recording(saved):
    media = (
        'MEDIA_URL="file:///C:/a/film.mp4"/><MEDIA_DESCRIPTOR MEDIA_URL="file:///a/my%20tape.wav"'
    )
    text = elan({"mute": [(3, 4, "")]}, origin=2000).replace("TIME_ORIGIN", f"{media} TIME_ORIGIN")
    path = saved("a.eaf", text)
    for name, start in (("my tape.wav", 3), ("film.mp4", 1)):
        found = annotations.read_mutes(path, name.__eq__)
        assert {key: spans[0].start for key, spans in found.items()} == {name: start}
    with pytest.raises(InputError, match="different offsets"):
        annotations.read_mutes(path, "other.wav".__eq__)


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("start_ms,end_ms", "1500,4000"),
        ("Onset (s),duration", "1.5,2.5"),
        ("begin,end", "0:01.5,4"),
    ],
)
def test_a_corpus_has_times_in_any_unit(columns, cells, saved):
    path = saved("a.csv", f"file,speaker,{columns}\na.wav,x,{cells}\nb.wav,y,,")
    assert [utterance.span for utterance in read_corpus(path).utterances] == [(1.5, 4), None]


@pytest.mark.parametrize(
    ("read", "name", "text"),
    [
        (read_corpus, "a.csv", "file,speaker,start_sample,end_sample\na.wav,x,100,9000"),
        (read_corpus, "a.csv", "file,speaker,offset,duration\na.wav,x,1.5,2.5"),
        (read_corpus, "a.csv", "a.wav,x\nfile,speaker\nb.wav,y"),
        (read_activities, "meta.txt", "a.wav washing up\nb.wav playing music"),
        (read_activities, "meta.txt", "a\tx\nb.wav\tx\nc.wav\ty"),
        (trials.read_trials, "t", "x u0 tgt\na u1 target\nb u2 nontarget"),
        (trials.read_trials, "t", "x;one;?\na;u1;target"),
        (trials.read_trials, "t", "x y z 0.5\na u1 1.5"),
        (kaldi.read_table, "spk2gender", "Ines Roy f"),
    ],
)
def test_no_row_or_column_is_misread(read, name, text, saved):
    with pytest.raises(InputError, match=name):
        read(saved(name, text))


def test_facts_about_speakers_are_not_taken_for_times_or_ids(saved):
    path = saved("a.csv", "file,speaker,age of onset,years in school,duration\na.wav,x,7,12,3.5")
    assert read_corpus(path).utterances[0].span is None
    path = saved("a.csv", "file,speaker,start_date,in_train,onset\na.wav,x,2020,1,early")
    assert read_corpus(path).utterances[0].span is None
    path = saved("a.csv", "file,speaker,start,end,age\na.wav,x,1,5,35")
    assert read_corpus(path).utterances[0].span == (1, 5)
    assert kaldi.read_table(saved("spk2gender", "a f\t\nb m\t"), empty=True) == {"a": "f", "b": "m"}


def neutral(kind, old):
    return f"{kind[0]}{sum(old.encode())}"


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_an_id_with_a_space_is_replaced_whole(mark, saved):
    lists = {
        "utt2spk": ("u1|Ines Roy", "i166 s745"),
        "spk2gender": ("Ines Roy|f", "s745 f"),
        "spk2utt": ("Ines Roy|u2|u1", "s745 i166 i167"),
        "trials": ("Ines Roy|u1|target", "s745 i166 target"),
        "text": ("u1|I am Roy", "i166 I am Roy"),
    }
    for name, (old, new) in lists.items():
        assert kaldi.rewrite(saved(name, old.replace("|", mark)), neutral) == f"{new}\n".encode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *[("spk2gender", "Ines Roy"), ("spk2gender", "Ines Roy f"), ("utt2dur", "roy_1 Roy")],
        *[("utt2emo", "roy_1 Ines"), ("utt2emo", "roy_1 sad roy_2"), ("text", "Ines roy_1 hi")],
        *[("segments", "roy_1 tape 0 Roy"), ("enrolls", "Ines Roy"), ("trials", "a roy_1 Roy")],
    ],
)
def test_no_part_of_an_id_stays_in_a_list(name, text, saved):
    saved("utt2spk", "roy_1,Ines Roy")
    with pytest.raises(InputError, match=name):
        kaldi.rewrite(saved(name, text), neutral)


def test_a_new_id_is_checked_but_an_emotion_may_be_in_an_old_one(saved):
    path = saved("utt2emo", "roy_sad_1 sad")
    assert kaldi.rewrite(path, neutral).split()[1] == b"sad"
    with pytest.raises(InputError, match="part of an id"):
        kaldi.rewrite(path, lambda kind, old: "roy-1")


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("1. Ines\n2) Old Mill\n(3) Roy\n4.Tam\n5. 555 0199", "Ines|Old Mill|Roy|Tam|555 0199"),
        ("- Ines\n* Roy\n\u2022 Tam\n- [x] Ulm", "Ines|Roy|Tam|Ulm"),
        ("No,Name\n1,Ines\n2,Roy", "No|Name|Ines|Roy"),
        ("1 - Ines\na. Roy\niv. Tam\nii) Ulm\nJ. Berg", "Ines|Roy|Tam|Ulm|J. Berg"),
        ("(02) 5550 0199\n02) Roy", "(02) 5550 0199|Roy"),
        ("1 Ines\n2 Roy", "Ines|Roy"),
        ("10 Mill Lane\n3.5 million\n(555) 0199", "10 Mill Lane|3.5 million|(555) 0199"),
        ("Ines (a nurse, retired)\nRoy - her son\nTam # twice", "Ines|Roy|Tam"),
        ("Robert (Bob)\nnurse: ines\nAnn-Marie/Annie", "Robert|Bob|nurse|ines|Ann-Marie|Annie"),
        ("Names: ines, roy\nTam (a nurse), ulm", "Names|roy|ines|Tam|ulm"),
    ],
)
def test_listed_words_may_be_numbered_or_annotated(text, terms, saved):
    assert Request.parse([], [saved("w.txt", text)], None).terms == tuple(terms.split("|"))


def test_the_terms_that_were_heard_are_told_from_the_others():
    terms = ["Katherine", "Saint Ives", "St. Ives", "Smyth", "Quentin"]
    heard = ["ask", "Catherine", "Smith", "in", "St", "Ives"]
    assert matched_terms(heard, terms) == set(terms[:-1])
    assert matched_terms(heard, []) == matched_terms([], terms) == set()
