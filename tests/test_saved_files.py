"""Each list that we parse ourselves: as people save it, and damaged."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

import voxveil
from voxveil.asr import Encoding
from voxveil.corpus import annotations, kaldi, metadata, people, trials
from voxveil.corpus.activities import read_activities
from voxveil.keys import Key


def scored(path):
    path.with_name("trials").write_text("Zoë u1 target\nZoë u2 nontarget\n", "utf-8")
    return [array.tolist() for array in trials.read_scored(path, path.with_name("trials"))]


# For each file: its reader, its rows, its own separator, and whether it may have a title.
LISTS = {
    "trials": (trials.read_trials, ["Zoë|u1|target", "Zoë|u2|nontarget"], " ", True),
    "scores": (scored, ["Zoë|u2|-0.25", "Zoë|u1|1.5"], " ", True),
    "utt2spk": (kaldi.read_table, ["u1|Zoë", "u2|Åke"], " ", False),
    "text": (kaldi.read_table, ["u1|so it goes", "u2|naïve"], " ", False),
    "meta.txt": (read_activities, ["a/1.wav|café|s1", "a/2.wav|other|s2"], "\t", True),
    "a.rttm": (annotations.read_turns, ["SPEAKER|a|1|0.5|1.5|<NA>|<NA>|Zoë|<NA>|<NA>"], " ", True),
    "labels.txt": (annotations.read_turns, ["0.5|1.5|Zoë", "2.5|3.5|Åke"], "\t", True),
    "turns.csv": (annotations.read_turns, ["start|end|speaker", "0.5|1.5|Zoë"], ",", True),
    "corpus.csv": (
        metadata.read_corpus,
        ["file|speaker|start|end", "é.wav|Zoë|0.5|1.5"],
        ",",
        True,
    ),
    "people.csv": (people.read_roles, ["file|label|speaker", "é.wav|S1|Zoë"], ",", True),
    "sounds.csv": (read_activities, ["file|label", "1.wav|café", "2.wav|other"], ",", True),
}


def written(rows, separator):
    return [row.replace("|", separator) for row in rows]


@pytest.mark.parametrize("name", LISTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ["\t", ";"])
def test_a_list_reads_the_same_from_a_spreadsheet(name, encoding, separator, tmp_path):
    (read, rows, own, titled), path = LISTS[name], tmp_path / name
    path.write_text("\n".join(written(rows, own)), "utf-8")
    expected, filler = read(path), separator * rows[0].count("|")
    lines = [row.replace(".5", ",5").replace(".25", ",25") for row in written(rows, separator)]
    if name.endswith(".csv"):
        lines[0] = lines[0].upper()
    lines = [f"Our study{filler}", filler] * titled + [lines[0], filler, *lines[1:], filler]
    path.write_bytes("\r\n".join(lines).encode(encoding))
    assert read(path) == expected


def test_an_index_is_found_in_any_letter_case(tmp_path):
    (tmp_path / "MetaData.CSV").write_text("file,label\n1.wav,a\n2.wav,b\n")
    assert read_activities(tmp_path).labels == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a u1 tagret\na u2 nontarget\n", "row 1 may be a damaged row"),
        ("a u2 nontarget\na u1 tagret\n", "neither target nor nontarget"),
        ("a u1 target\na u2\nb u3 4 target\n", "line 2 needs 3 fields"),
        ("a u1 target\na u2 nontarget\na u1 nontarget\n", "a u1 both target and nontarget"),
        ("a u1 target\na u9 nontarget\n", "no score for a u9"),
        ("", "needs both"),
    ],
)
def test_no_trial_is_dropped_or_guessed(text, cause, tmp_path):
    (tmp_path / "scores").write_text("speaker utterance score\na u1 1\na u2 0\n")
    (tmp_path / "trials").write_text(text)
    with pytest.raises(voxveil.InputError, match=cause):
        voxveil.score(tmp_path / "scores", tmp_path / "trials")


def test_a_repeated_score_counts_once_and_another_is_refused(tmp_path):
    scores, trials = tmp_path / "scores", tmp_path / "trials"
    trials.write_text("a u1 target\na u2 nontarget\n" * 3)
    scores.write_text("a u2 0\na u1 1\n" * 2)
    found = voxveil.score(scores, trials)
    assert (found.eer, found.target_trials, found.other_trials) == (0, 1, 1)
    scores.write_text("a u2 0\na u1 1\na u2 2\n")
    with pytest.raises(voxveil.InputError, match="two scores for a u2"):
        voxveil.score(scores, trials)


def test_scores_in_many_blocks_and_any_order(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.random(40_000) < 0.2
    scores = (rng.normal(size=len(labels)) + 2 * labels).round(2)
    for name, column in (("scores", scores), ("trials", np.where(labels, "target", "NonTarget"))):
        rows = (f"s{i % 50} u{i // 50} {column[i]}" for i in rng.permutation(len(labels)))
        (tmp_path / name).write_text("\n".join(row + "\n" * (rng.random() < 1e-4) for row in rows))
    false_alarms, hits, _ = roc_curve(labels, scores)
    found = voxveil.score(tmp_path / "scores", tmp_path / "trials")
    assert (found.target_trials, found.other_trials) == (labels.sum(), (~labels).sum())
    assert found.eer == pytest.approx(np.interp(0, false_alarms + hits - 1, false_alarms), abs=2e-3)


SAMPLES = {
    name: (read, "\n".join(written(rows, own)).encode())
    for name, (read, rows, own, _) in LISTS.items()
} | {
    "key": (Key.open, b"voxveil-key 1 " + b"0a" * 32),
    "a.enc": (
        lambda path: Encoding.parse(path.read_bytes(), path),
        bytes(Encoding("0" * 16, np.ones((9, 2), np.uint8))),
    ),
}
PIECES = st.binary(max_size=4) | st.sampled_from([c.encode() for c in '\n\r\t\0 ,;"-9\ufeff\x85é'])


@pytest.mark.parametrize("name", SAMPLES)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), PIECES), max_size=5))
def test_a_damaged_list_gives_a_result_or_a_message(name, edits, tmp_path_factory):
    (read, content), path = SAMPLES[name], tmp_path_factory.mktemp("fuzz") / name
    for share, cut, piece in edits:
        place = int(share * len(content))
        content = content[:place] + piece + content[place + cut :]
    path.write_bytes(content)
    try:
        read(path)
    except voxveil.VoxveilError as error:
        assert str(error).startswith(str(path.parent))


RTTM = "SPEAKER a 1 5 1 <NA> <NA> B <NA> <NA>"
FIRST_ROWS = [
    (lambda path: annotations.read_mutes(path)["a"], "a.rttm", f"{first}\n{RTTM}")
    for first in (
        "SPEAKER a 1 0.1s 0.2s <NA> <NA> A <NA> <NA>",
        " SPEAKER;a;1;1.;2.;<NA>;<NA>;A;<NA>;<NA>",
        '"SPEAKER a 1 1 2 <NA> <NA> A <NA> <NA>"',
        'SPEAKER,a,1,"1,5","2,5",<NA>,<NA>,A,<NA>,<NA>',
    )
] + [
    (lambda path: read_activities(path).examples, "meta.txt", "a.3gp\tx\ts\nb\ty\ts"),
    (lambda path: read_activities(path).examples, "meta.txt", "a.wav x,z s1\nb.wav y s1"),
    (lambda path: read_activities(path).examples, "meta.txt", "Our data\na.wav x s1\nb.wav y s1"),
    (lambda path: read_activities(path).labels, "meta.txt", "Clip\tKind\na.wav\tx\nb.wav\ty"),
    (trials.read_trials, "trials", "speaker utterance target\na u1 target\na u2 nontarget"),
    (trials.read_trials, "trials", "speaker u1 target\nspeaker u2 nontarget"),
    (trials.read_trials, "trials", "model/a spk.1 target\nb u2 nontarget"),
    (trials.read_trials, "trials", "speaker one target\nspeaker two nontarget"),
    (trials.read_trials, "trials", "enrol_id test_utt target\na u1 target\na u2 nontarget"),
    (trials.read_trials, "trials", "speaker,filename,target\na,u1,target\na,u2,nontarget"),
    (trials.read_trials, "trials", "speaker clip is_target\na u1 target\na u2 nontarget"),
    (trials.read_trials, "trials", "a test target\na u2 nontarget"),
    (trials.read_trials, "trials", "Dev trial list\na, u1, target\na, u2, nontarget"),
    (trials.read_trials, "trials", '"a"\t"u1"\t"target"\n"a"\t"u2"\t"nontarget"\n'),
]


@pytest.mark.parametrize(("read", "name", "text"), FIRST_ROWS)
def test_a_row_is_never_taken_for_a_title(read, name, text, tmp_path):
    (tmp_path / name).write_text(text)
    assert len(read(tmp_path / name)) == 2


@pytest.mark.parametrize(
    ("read", "name", "text"),
    [
        (annotations.read_mutes, "a.txt", "onset duration label\n2 3 x"),
        (annotations.read_mutes, "a.txt", "Times in ms\n2000\t3000\tx"),
        (annotations.read_mutes, "a.csv", "minutes;;\n2;3;x"),
        (annotations.read_mutes, "a.txt", "Name at 90\n2 3"),
        (trials.read_trials, "t", "a u1\nb u2 target"),
        (trials.read_trials, "t", "spk u1 tagret\nb u2 target"),
        (trials.read_trials, "t", "a;u1;\na;u2;target"),
        (trials.read_trials, "t", "Jo Ann u1 target\na u2 target"),
        (kaldi.read_table, "utt2spk", "u1\tanna\tRemarks\nu2\tanna"),
        (kaldi.read_table, "utt2spk", "u1;anna;Remarks\nu2;anna"),
        (read_activities, "meta.txt", "file\tsession\tlabel\na.wav\ts\tx\nb.wav\tt\ty"),
        (metadata.read_corpus, "a.csv", "file;speaker\n.;Anna"),
        (metadata.read_corpus, "a.csv", "file;speaker\na.wav;Anna\nb.wav;anna"),
        (people.read_roles, "a.csv", "file;speaker\na.wav;Anna\nb.wav;anna"),
        (annotations.read_turns, "a.csv", "start;end;speaker\n1;2;Anna\n3;4;anna"),
        (scored, "s", "Zoë,u1,3,1\nZoë,u2,-2,0"),
        (scored, "s", "Zoë u1 1,234\nZoë u2 999.5"),
    ],
)
def test_what_may_change_the_meaning_is_not_skipped(read, name, text, tmp_path):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(voxveil.InputError, match=name):
        read(tmp_path / name)


@pytest.mark.parametrize(
    "line",
    [
        *['u1,"Hello, ""you"""', 'u1;"Hello, ""you"""', 'u1 Hello, "you"'],
        *['"u1 Hello, ""you"""', '"u1"\t"Hello, ""you"""', 'sep=;\nu1;"Hello, ""you"""'],
    ],
)
def test_a_transcript_keeps_its_commas_and_quotes(line, tmp_path):
    (tmp_path / "text").write_text(line)
    assert kaldi.read_table(tmp_path / "text") == {"u1": 'Hello, "you"'}


def test_a_space_may_follow_a_comma(tmp_path):
    (tmp_path / "spk2gender").write_text("a, f\nb, m")
    assert kaldi.read_table(tmp_path / "spk2gender") == {"a": "f", "b": "m"}
