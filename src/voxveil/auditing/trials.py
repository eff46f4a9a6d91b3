"""Who is enrolled, what is tried against them, and what the attacker may train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.utterance import Corpus, Utterance, by_speaker
from voxveil.errors import InputError

FEWEST_SPEAKERS = 6
MOST_UTTERANCES, MOST_TRIALS = 10_000, 200_000

# The most that our own lists have: speakers, and utterances of each.
_SPEAKERS, _ENROLMENTS, _TESTS = 100, 6, 12
_FEWEST_OF_A_SEX = 5
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Trials:
    """Tables of scores have a row for each of `speakers` and a column for each of `tests`.

    `tried` marks the pairs that are trials.
    """

    speakers: list[str]
    enrolments: list[Utterance]
    tests: list[Utterance]
    tried: NDArray[np.bool_]

    def rows(self, utterances: Sequence[Utterance]) -> NDArray[np.int64]:
        """Return the row of each utterance's speaker, or -1 for one who is not enrolled."""
        rows = {speaker: row for row, speaker in enumerate(self.speakers)}
        return np.array([rows.get(utterance.speaker, -1) for utterance in utterances], np.int64)

    @property
    def own(self) -> NDArray[np.bool_]:
        """The pairs in which the test is the speaker's."""
        return np.asarray(np.arange(len(self.speakers))[:, None] == self.rows(self.tests))

    @property
    def across_sessions(self) -> bool:
        """Whether every test is known to come from another session than its speaker's enrolment."""
        enrolled = {(u.speaker, u.session) for u in self.enrolments}
        return all(u.session and (u.speaker, u.session) not in enrolled for u in self.tests)


def in_turn(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Take one utterance from each speaker in turn, so that any first few are a fair sample."""
    return [u for turn in zip_longest(*by_speaker(utterances).values()) for u in turn if u]


def make_trials(corpus: Corpus) -> Trials:
    """Use the corpus's own lists, or else make them."""
    if bool(corpus.trials) != bool(corpus.enrolments):
        raise InputError(f"{corpus.root}: has only one of the lists enrolls and trials")
    enrolments, tests = _listed(corpus) if corpus.trials else _split(corpus)
    speakers = list(by_speaker(enrolments))
    usable = len(set(speakers).intersection(u.speaker for u in tests))
    if usable < FEWEST_SPEAKERS:
        raise InputError(
            f"{corpus.root}: has {usable} speakers with two or more utterances; an audit needs "
            f"{FEWEST_SPEAKERS}, and 20 speakers with 10 utterances each for a firm result"
        )
    if len(corpus.trials) > MOST_TRIALS or len(enrolments) + len(tests) > MOST_UTTERANCES:
        raise InputError(
            f"{corpus.root}: is past the limit of {MOST_TRIALS} trials and "
            f"{MOST_UTTERANCES} utterances; audit a sample"
        )
    tried = _listed_trials(corpus, speakers, tests) if corpus.trials else _same_sex(speakers, tests)
    return Trials(speakers, enrolments, tests, tried)


def _listed(corpus: Corpus) -> tuple[list[Utterance], list[Utterance]]:
    named = {utterance.name: utterance for utterance in corpus.utterances}
    tests = dict.fromkeys(trial.utterance for trial in corpus.trials)
    for name in [*corpus.enrolments, *tests]:
        if name not in named:
            raise InputError(f"{corpus.root}: its lists name {name}, which is not in it")
    if both := tests.keys() & set(corpus.enrolments):
        raise InputError(f"{corpus.root}: {min(both)} is both enrolled and tried")
    tried = {trial.speaker for trial in corpus.trials}
    enrolments = [named[name] for name in sorted(corpus.enrolments) if named[name].speaker in tried]
    return enrolments, [named[name] for name in sorted(tests)]


def _listed_trials(
    corpus: Corpus, speakers: list[str], tests: list[Utterance]
) -> NDArray[np.bool_]:
    rows = {speaker: row for row, speaker in enumerate(speakers)}
    columns = {utterance.name: column for column, utterance in enumerate(tests)}
    tried = np.zeros((len(rows), len(columns)), bool)
    for trial in corpus.trials:
        if trial.speaker not in rows:
            raise InputError(f"{corpus.root}: {trial.speaker} is tried but has no enrolment")
        if trial.target != (tests[columns[trial.utterance]].speaker == trial.speaker):
            raise InputError(f"{corpus.root}: trials and utt2spk disagree on {trial.utterance}")
        tried[rows[trial.speaker], columns[trial.utterance]] = True
    if len({trial.target for trial in corpus.trials}) < 2:
        raise InputError(f"{corpus.root}: needs both target and nontarget trials")
    return tried


def _split(corpus: Corpus) -> tuple[list[Utterance], list[Utterance]]:
    """Cut each speaker's utterances near the middle, between two sessions if there are two."""
    enrolments, tests = [], []
    repeated = [own for own in by_speaker(corpus.utterances).values() if len(own) > 1]
    for own in _spread(repeated, _SPEAKERS):
        borders = [i for i in range(1, len(own)) if own[i - 1].session != own[i].session]
        _, cut = min((abs(2 * i - len(own)), i) for i in borders or [len(own) // 2])
        enrolments += _spread(own[:cut], _ENROLMENTS)
        tests += _spread(own[cut:], _TESTS)
    return enrolments, tests


def _spread(items: list[_Item], most: int) -> list[_Item]:
    count = min(most, len(items))
    return [items[index * len(items) // count] for index in range(count)]


def _same_sex(speakers: list[str], tests: list[Utterance]) -> NDArray[np.bool_]:
    """Compare within a sex, as the challenge does, if both are known and numerous enough."""
    known = {utterance.speaker: utterance.sex for utterance in tests}
    sexes = [known[speaker] for speaker in speakers]
    if "" in sexes or min(sexes.count(sex) for sex in "fm") < _FEWEST_OF_A_SEX:
        return np.ones((len(speakers), len(tests)), bool)
    return np.asarray(np.array(sexes)[:, None] == [known[u.speaker] for u in tests])
