from itertools import combinations, permutations

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from tests.helpers import DATA, RATE, Broken, Hum, babble, envelope, hum_of, needs_data, save
from voxveil.diarize.turns import find_turns
from voxveil.diarize.windows import Windows
from voxveil.engine.turns import pieces
from voxveil.engine.voices import Assignment, Strategy
from voxveil.keys import Key
from voxveil.methods.neural import Neural
from voxveil.metrics.diarization import diarization_errors


class Apart(Hum):
    def contrast(self, one, other):
        return abs(one - other) / 200


def run(source, target, **options):
    return voxveil.anonymize(source, target, **{"method": Apart()} | options)


def hums(path, *spans, channel=0):
    audio = soundfile.read(path, always_2d=True)[0][:, channel]
    return [round(hum_of(audio[int(a * RATE) : int(b * RATE)]) / 50) * 50 for a, b in spans]


def alike(one, other):
    return abs(one - other) <= 50


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def test_each_person_has_a_voice_and_no_stretch_is_left_out(tmp_path):
    audio = babble(30)
    turns = write(tmp_path / "t.csv", "start,end,speaker\n0,5,A\n2,2.5,B\n5,16,B\n24,30,A\n")
    (done,) = run(save(tmp_path / "in.wav", audio), tmp_path / "out.wav", speakers=turns).converted
    a, b, late_b, nobody, late_a = hums(done.target, (0, 5), (5, 7), (13, 16), (17, 23), (24, 30))
    assert (alike(a, late_a), alike(b, late_b), done.voices) == (True, True, 2)
    assert not any(alike(*pair) for pair in combinations([a, b, nobody], 2))
    output = soundfile.read(done.target)[0]
    assert np.corrcoef(envelope(output, RATE), envelope(audio, RATE))[0, 1] > 0.97
    assert abs(np.corrcoef(output, audio)[0, 1]) < 0.05


def test_the_guard_watches_unlabelled_stretches_too(tmp_path):
    audio = np.concatenate([np.zeros(4 * RATE, np.float32), babble(3)])
    turns = write(tmp_path / "t.csv", "start,end,speaker\n0,1,A\n")
    with pytest.raises(voxveil.LeakError):
        run(
            save(tmp_path / "in.wav", audio),
            tmp_path / "o.wav",
            speakers=turns,
            method=Broken(lambda a, *_: a),
        )


@given(st.lists(st.integers(0, 2), min_size=1, max_size=9), st.sampled_from([8000, 11025, 44100]))
def test_the_voices_shares_add_up_to_one(owners, rate):
    owners = np.repeat(owners, 57)
    total = np.zeros(len(owners) * rate // 100 - 3)
    for _, span, shares in pieces(owners, len(total), rate):
        total[span] += shares
    np.testing.assert_allclose(total, 1, atol=1e-6)


@pytest.mark.parametrize("bleed", [0, 0.5])
def test_channels_are_people_even_if_each_microphone_hears_both(bleed, tmp_path):
    first = babble(8, seed=1) * (np.arange(8 * RATE) < 4 * RATE)
    second = babble(8, seed=2) * (np.arange(8 * RATE) >= 4 * RATE)
    source = save(
        tmp_path / "in.wav", np.stack([first + bleed * second, second + bleed * first], 1)
    )
    run(source, tmp_path / "out.wav", speakers="channels", strategy="const")
    assert not alike(
        *hums(tmp_path / "out.wav", (0, 3.5)), *hums(tmp_path / "out.wav", (4.5, 8), channel=1)
    )
    early, late = np.split(soundfile.read(tmp_path / "out.wav")[0], 2)
    assert (early.std(0).argmax(), late.std(0).argmax()) == (0, 1)


@pytest.fixture
def study(tmp_path):
    for name in ("one", "two"):
        save(tmp_path / f"in/{name}.wav", babble(4))
        write(tmp_path / f"turns/{name}.txt", "0\t2\tS1\n2\t4\tS2\n")
    rows = "File;Label;Speaker\none.wav;S1;host\none.wav;S2;guest 1\ntwo;S1;guest 2\ntwo;S2;host\n"
    table = write(tmp_path / "people.csv", rows)
    return {"speakers": tmp_path / "turns", "speaker_table": table, "key": tmp_path / "key"}


def test_a_person_keeps_their_voice_across_files_and_runs(study, tmp_path):
    run(tmp_path / "in", tmp_path / "out", **study)
    run(tmp_path / "in/two.wav", tmp_path / "alone.wav", **study)
    one, two, alone = (
        hums(tmp_path / n, (0, 2), (2, 4)) for n in ("out/one.wav", "out/two.wav", "alone.wav")
    )
    assert alike(one[0], two[1])
    assert not alike(*one)
    assert not alike(*two)
    assert alone == two


def test_an_unknown_speaker_stops_the_job(study, tmp_path):
    write(tmp_path / "turns/two.txt", "0\t2\tS1\n2\t4\tS3\n")
    with pytest.raises(voxveil.InputError, match=r"people\.csv: does not list S3.*two\.wav"):
        run(tmp_path / "in", tmp_path / "out", **study)
    assert not list(tmp_path.glob("out*"))


def test_a_table_also_names_lone_speakers(study, tmp_path):
    table = write(tmp_path / "lone.csv", "file,speaker\none.wav,x\ntwo.wav,x\n")
    run(tmp_path / "in", tmp_path / "out", speaker_table=table)
    assert hums(tmp_path / "out/one.wav", (0, 4)) == hums(tmp_path / "out/two.wav", (0, 4))


@pytest.mark.parametrize("seed", range(5))
def test_people_who_meet_get_different_base_voices(seed):
    groups = [["host", "second host", f"guest {n}", f"partner {n}"] for n in range(20)]
    assignment = Assignment(Strategy.PERM, Key(bytes([seed])))
    voices = assignment.people(Neural(), groups)
    assert all(len({voices[person].base for person in group}) == 4 for group in groups)
    assert assignment.people(Neural(), groups[:3]).items() <= voices.items()


@pytest.mark.parametrize(
    "options", [{"speakers": 0}, {"speakers": "gone.rttm"}, {"speakers": 2, "strategy": "perm"}]
)
def test_wrong_speakers(options, tmp_path):
    with pytest.raises(voxveil.UsageError):
        run(save(tmp_path / "in.wav"), tmp_path / "out.wav", **options)


@needs_data
def test_a_count_finds_the_turns(tmp_path):
    folders = [sorted((DATA / "librispeech/eval").iterdir())[index] for index in (0, 1)]
    files = [sorted(folder.rglob("*.flac"))[turn] for turn in range(3) for folder in folders]
    parts = [soundfile.read(file)[0] for file in files]
    edges = np.cumsum([0, *map(len, parts)]) / RATE
    truth = [(edges[i], edges[i + 1], str(i % 2)) for i in range(len(parts))]
    source = save(tmp_path / "in.wav", np.concatenate(parts))
    (done,) = run(source, tmp_path / "out.wav", speakers=2).converted
    errors = diarization_errors(truth, done.turns)
    assert errors.confused < 0.05 * errors.speech
    assert errors.missed < 0.25 * errors.speech


@pytest.mark.parametrize("audio", [np.zeros(RATE), babble(0.05), babble(0.6)])
def test_a_count_copes_with_next_to_no_speech(audio, tmp_path):
    run(save(tmp_path / "in.wav", audio), tmp_path / "out.wav", speakers=3)
    assert soundfile.info(tmp_path / "out.wav").frames == len(audio)


turn = st.tuples(st.integers(0, 9), st.integers(1, 5), st.sampled_from("abc"))
turns = st.lists(turn.map(lambda t: (t[0], t[0] + t[1], t[2])), min_size=1, max_size=5)


@given(turns, turns)
def test_diarization_errors_match_a_count_of_seconds(reference, found):
    def seconds(spans):
        return [{name for start, end, name in spans if start <= t < end} for t in range(15)]

    pairs = list(zip(seconds(reference), seconds(found), strict=True))
    fewest = min(
        sum(max(len(a), len(b)) - len(a & {order["abc".index(n)] for n in b}) for a, b in pairs)
        for order in permutations("abc")
    )
    assert diarization_errors(reference, found).rate == pytest.approx(
        fewest / sum(len(a) for a, _ in pairs)
    )


def test_one_who_does_nearly_all_the_talking_is_not_split():
    vectors = np.random.default_rng(0).standard_normal((200, 20)).astype(np.float32)
    vectors[100:108] += 2
    turns = find_turns([Windows([0.25 * i for i in range(200)], [[v] for v in vectors])], 4)
    assert [(round(turn.start), turn.speaker) for turn in turns] == [(0, "1"), (25, "2"), (27, "1")]
