"""Minutes of speech: how they are chosen, converted and joined, and the attackers who need them."""

from collections import Counter, defaultdict
from itertools import pairwise, product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pytest
from scipy import ndimage

import voxveil
from tests.helpers import RATE, Stretch, babble, envelope, hum_of, save
from voxveil.auditing import statistics, verdict, words
from voxveil.auditing.attackers import normalize
from voxveil.auditing.dataset import load_dataset
from voxveil.auditing.durations import DurationAttacker
from voxveil.auditing.features import FeatureSet
from voxveil.auditing.pronunciation import PronunciationAttacker
from voxveil.auditing.recognition import Recognition, recognize
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.systems import FolderSystem, MethodSystem
from voxveil.auditing.trials import make_trials
from voxveil.cache import digest
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Corpus, Utterance
from voxveil.engine.clips import Clip
from voxveil.engine.voices import Strategy
from voxveil.methods import METHODS
from voxveil.metrics.identity import identified
from voxveil.pretrained.wav2vec2 import LETTERS


@pytest.fixture
def interviews(monkeypatch):
    """Make trials of so many people, who speak in turns of 1 to 70 s in recordings for two."""
    monkeypatch.setattr("voxveil.auditing.trials.duration", lambda _: 10_000)

    def make(people, turns, **options):
        rng, utterances = np.random.default_rng(0), []
        for recording in range(people // 2):
            edges = np.cumsum(np.append(0, 70 ** rng.random(2 * turns))).tolist()
            for turn, span in enumerate(pairwise(edges)):
                name, who = f"{recording}-{turn:03}", f"p{2 * recording + turn % 2:02}"
                utterances.append(Utterance(name, Path(f"{recording}"), who, "one", span=span))
        return make_trials(Corpus(Path(), tuple(utterances)), **options)

    return make


def test_whole_interviews_are_tested_at_each_length(interviews):
    trials = interviews(8, 40)
    assert trials.used == pytest.approx(1)
    assert len(trials.in_one_session) == 8
    assert [one.name for one in trials.lengths] == [
        "one utterance",
        "30 s",
        "2 minutes",
        "all speech",
    ]
    assert [one.seconds for one in trials.lengths[1:3]] == pytest.approx([30, 120], rel=0.1)
    for length in trials.lengths:
        assert all(len({trials.tests[i].speaker for i in group}) == 1 for group in length.groups)
        assert max(Counter(i for group in length.groups for i in group).values()) == 1
    spoken = sum(end - start for start, end in (u.span for u in trials.tests))
    assert 8 * trials.lengths[-1].seconds == pytest.approx(spoken)


def test_a_length_that_there_is_too_little_speech_for_is_left_out(interviews):
    assert "2 minutes" not in [length.name for length in interviews(8, 8).lengths]


def test_much_speech_is_sampled(interviews):
    full, quick = interviews(40, 60), interviews(40, 60, quick=True)
    assert sum(full.seconds) == pytest.approx(3 * 3600, rel=0.1)
    assert quick.lengths[-1].seconds < 90
    assert quick.used < full.used < 0.5


def test_features_are_pooled_by_length():
    items = [{"v": np.array([value]), "frames": np.ones((n, 2))} for value, n in ((0, 1), (4, 3))]
    (item,) = FeatureSet(items, ["a", "a"]).pooled([[0, 1]]).items
    assert (item["v"].item(), len(item["frames"])) == (3, 4)


def test_the_first_five_share_ties_by_lot():
    scores = np.array([[9, 8, 7, 1, 1, 1, 1, 0]] * 3, float).T
    assert identified(scores, [2, 3, 7], first=5).tolist() == [1, 0.5, 0]


@pytest.fixture
def dataset(tmp_path):
    for speaker, index in product(range(6), range(6)):
        save(tmp_path / f"s{speaker}/{index}.wav", babble(1 + index / 4, seed=9 * speaker + index))
    return load_dataset(read_corpus(tmp_path), [], 0)


@pytest.mark.usefixtures("hum")
@pytest.mark.parametrize("strategy", [Strategy.RAND, Strategy.PERM])
def test_a_speakers_tests_have_one_voice_and_the_training_speech_many(strategy, dataset):
    data = MethodSystem("hum", strategy).release(dataset)

    def spread(speech):
        own = [i for i, utterance in enumerate(speech.utterances) if utterance.speaker == "s0"]
        assert len(own) > 1
        return np.ptp([hum_of(clip.load()) for clip in speech.only(own).clips])

    assert spread(data.tests) < 1 < spread(data.training)


def test_tests_are_cut_out_by_the_outputs_clock(tmp_path, monkeypatch):
    """Each utterance is a number of bursts, which must all end up in its own clip."""
    monkeypatch.setitem(METHODS, "stretch", Stretch)
    burst = np.pad(np.random.default_rng(0).normal(0, 0.1, RATE // 5), RATE // 10)
    for speaker, index in product(range(6), range(16)):
        save(tmp_path / f"s{speaker}/{index // 8}/{index:02}.wav", np.tile(burst, 1 + index))
    dataset = load_dataset(read_corpus(tmp_path), [], 0)
    clips = MethodSystem("stretch", Strategy.RAND).release(dataset).tests.clips[:8]
    bursts = [ndimage.label(envelope(clip.load(), RATE) > 0.02)[1] for clip in clips]
    assert bursts == list(range(9, 17))
    assert max(abs(len(clip.load()) / RATE - clip.seconds) for clip in clips) > 0.4


def tones(seconds, pace=1.0):
    """Return sound whose pitch tells the time: 500 Hz, and 10 more for each second."""
    time = np.arange(round(seconds * pace * RATE)) / RATE
    return np.sin(2 * np.pi * (500 * time + 5 * time**2 / pace)) / 4


def test_parts_are_found_in_a_tools_output_of_another_pace(tmp_path):
    for speaker in range(6):
        save(tmp_path / f"in/s{speaker}/x.wav", tones(32 + speaker))
        save(tmp_path / f"out/s{speaker}/x.wav", tones(32 + speaker, 0.7))
    system = FolderSystem(tmp_path / "out", None, [], Strategy.RAND, 0)
    test = system.release(load_dataset(read_corpus(tmp_path / "in"), [], 0)).tests.clips[0].load()
    assert [hum_of(test[:800]), hum_of(test[-800:])] == pytest.approx([660, 820], abs=3)

    rows = [f"s{s}/x.wav,s{s},{start},{start + 5}" for s in range(6) for start in (0, 10)]
    (tmp_path / "in/turns.csv").write_text("\n".join(["file,speaker,start,end", *rows]))
    with pytest.raises(voxveil.InputError, match="is not as long as"):
        system.release(load_dataset(read_corpus(tmp_path / "in/turns.csv"), [], 0))


VOCABULARY = ["THE", "OF", "AND", "WATER", "MORNING", "LITTLE", "HOUSE", "BEFORE", "A", "QUICKLY"]
ROWS = np.arange(20).repeat(12)
GROUPS = {1: np.arange(240).reshape(-1, 1).tolist(), 12: np.arange(240).reshape(-1, 12).tolist()}


def say(rng, pace=1.0, vowels=1.0, pauses=1.0):
    """Return the letters that a recogniser would give for fifteen words."""
    frames = []
    for letter in " ".join(rng.choice(VOCABULARY, 15)):
        length = 3 * pace * vowels ** (0.6 if letter in "AEIOU" else -0.4) * rng.lognormal(0, 0.3)
        if letter == " " and rng.random() < 0.2:
            length += 20 * pauses * rng.lognormal(0, 0.3)
        frames += [LETTERS.index(letter)] + [0] * round(length)
    return Recognition(np.array(frames), None)


def table(scores, size):
    owners = ROWS[::size]
    return ScoreTable(scores, np.ones(scores.shape, bool), owners, f"{size} utterances")


def duration_tables(**spreads):
    rng = np.random.default_rng(0)
    habits = [{name: rng.lognormal(0, s) for name, s in spreads.items()} for _ in range(20)]
    enrolled, tests = ([say(rng, **habits[row]) for row in ROWS] for _ in range(2))
    attacker = DurationAttacker(enrolled, ROWS)
    return [table(attacker.score(tests, groups), size) for size, groups in GROUPS.items()]


HABITS = {"pace": 0.1, "vowels": 0.2, "pauses": 0.4}


@pytest.mark.parametrize("habit", HABITS)
def test_each_habit_of_timing_is_found_at_each_length(habit):
    by_length = statistics.nulls(duration_tables(**{habit: HABITS[habit]}))[1]
    assert max(null.p for null in by_length.values()) <= verdict.SIGNIFICANT


def test_timing_tells_more_in_more_speech():
    short, long = (one.eer() for one in duration_tables(**HABITS))
    assert long < min(short - 0.05, 0.2)


def test_speakers_without_habits_are_no_leak_at_any_length():
    overall, by_length = statistics.nulls(duration_tables())
    assert len(by_length) == 2
    assert min(null.p for null in (overall, *by_length.values())) > verdict.SIGNIFICANT
    assert by_length["12 utterances"].low < by_length["1 utterances"].low - 0.05


@pytest.mark.parametrize("heard", [[], [0, 0], [5], [5, 4], [5, 6]])
def test_speech_with_hardly_a_letter_is_scored(heard):
    silent = [Recognition(np.array(heard, int), None)] * 12
    scores = DurationAttacker(silent, np.arange(6).repeat(2)).score(silent, [[0], [1, 2]])
    assert np.isfinite(scores).all()
    assert not words.score([""] * 2, np.arange(2), [""], [[0]]).any()


def pronunciation_tables(accent, favourite):
    """A word's state shows mainly which word it is, then the voice, and last the accent.

    A speaker's tests share one voice, so that pooling them does not even it out.
    """
    rng = np.random.default_rng(0)
    accents, voices = rng.normal(0, accent, (20, 64)), rng.normal(0, 1, (4, 64))
    meanings = defaultdict(lambda: rng.normal(0, 3, 64))

    def heard(row, voice):
        own = ["X" + ascii_uppercase[row], VOCABULARY[row % 10]] * favourite
        said = [*rng.choice(VOCABULARY, 6), *own]
        letters = [number for letter in " ".join(said) for number in (LETTERS.index(letter), 0)]
        states = np.array([meanings[word] for word in said]) + accents[row] + voice @ voices
        return Recognition(np.array(letters), rng.normal(states))

    enrolled, drawn = [heard(row, rng.normal(size=4)) for row in ROWS], rng.normal(size=(20, 4))
    attacker, tests = PronunciationAttacker(enrolled, ROWS), [heard(r, drawn[r]) for r in ROWS]
    return [table(attacker.score(tests, groups), size) for size, groups in GROUPS.items()]


def test_an_accent_is_found_under_a_stronger_voice():
    assert pronunciation_tables(accent=0.4, favourite=0)[1].eer() < 0.1


def test_the_choice_of_words_does_not_pass_for_pronunciation():
    assert statistics.nulls(pronunciation_tables(accent=0, favourite=2))[0].p > 0.05


def test_recognized_words_and_their_states_go_together(speech):
    for audio in (speech, np.zeros(RATE, np.float32)):
        found = recognize(Clip(digest(len(audio)), 0, audio.copy))
        assert found.states.shape == (len(found.text.split()), 768)
        assert ("ELEVEN YEARS" in found.text) == (audio is speech)


def test_a_favourite_word_gives_a_speaker_away_and_is_listed():
    rng = np.random.default_rng(0)

    def texts():
        own = (f"WORD{row}" if rng.random() < 0.4 else "" for row in ROWS)
        return [" ".join([*rng.choice(VOCABULARY, 15), word]) for word in own]

    enrolled, tests = texts(), texts()
    scores = normalize(words.score(enrolled, ROWS, tests, GROUPS[12]))
    assert table(scores, 12).eer() < 0.1
    telling = words.telling_words(enrolled + tests, [f"s{row}" for row in [*ROWS, *ROWS]])
    assert [telling[f"s{row}"][0][0] for row in range(20)] == [f"word{row}" for row in range(20)]
    assert telling["s0"][0][1] == sum("WORD0" in text for text in enrolled + tests)
