import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from tests.helpers import babble, save
from voxveil.auditing.interviews import read_interviews

turn = st.tuples(st.integers(0, 20), st.integers(1, 6), st.sampled_from(["ann", "bo", "cy"]))


def write(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@given(st.lists(turn, max_size=7))
def test_an_utterance_holds_one_person_and_all_lone_speech_is_in_one(tmp_path_factory, turns):
    root = tmp_path_factory.mktemp("turns")
    (root / "a.wav").touch()
    turns = [(a, a + length, who) for a, length, who in turns] + [(30, 32, "ann")]
    corpus, _ = read_interviews(
        root, write(root / "a.csv", [("start", "end", "speaker"), *turns]), None
    )
    for second in range(33):
        talking = {who for start, end, who in turns if start <= second < end}
        found = [u.speaker for u in corpus.utterances if u.span[0] <= second < u.span[1]]
        if talking:
            assert found == (list(talking) if len(talking) == 1 else [])


@pytest.fixture
def study(tmp_path):
    for name in ("monday", "friday", "spare"):
        save(tmp_path / f"in/{name}.wav", babble(0.1))
    rows = [
        (f"{day}.wav", *turn)
        for day in ("monday", "friday")
        for turn in [(0, 4, "S1"), (3, 9, "S2")]
    ]
    return tmp_path / "in", write(tmp_path / "t.csv", [("file", "start", "end", "speaker"), *rows])


def test_the_table_says_who_is_who_and_each_recording_is_a_session(study, tmp_path):
    rows = [
        ("monday", "S1", "host"),
        ("monday", "S2", "p1"),
        ("friday", "S1", "p2"),
        ("friday", "S2", "host"),
    ]
    corpus, notes = read_interviews(
        *study, write(tmp_path / "p.csv", [("file", "label", "speaker"), *rows])
    )
    assert sorted((u.speaker, u.session, u.span) for u in corpus.utterances) == [
        ("host", "friday.wav", (4, 9)),
        ("host", "monday.wav", (0, 3)),
        ("p1", "monday.wav", (4, 9)),
        ("p2", "friday.wav", (0, 3)),
    ]
    assert [note.rpartition(": ")[2] for note in notes] == ["2 s.", "spare.wav."]


def test_a_diarizers_labels_are_not_taken_for_people(study):
    with pytest.raises(voxveil.InputError, match=r"S1 speaks in every recording.*--speaker-table"):
        read_interviews(*study, None)


def test_a_table_alone_names_the_one_speaker_of_each_recording(study, tmp_path):
    rows = [("file", "speaker"), ("monday", "p1"), ("friday", "p1"), ("spare", "p2")]
    corpus, _ = read_interviews(study[0], None, write(tmp_path / "p.csv", rows))
    assert [(u.speaker, u.span) for u in corpus.utterances] == [("p1", None)] * 2 + [("p2", None)]
