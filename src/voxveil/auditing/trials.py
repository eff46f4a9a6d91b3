"""Who is enrolled, what is tried against them, and what the attacker may train on."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.utterance import Corpus, Utterance, by_speaker
from voxveil.engine.clips import LONGEST, duration
from voxveil.errors import InputError

FEWEST_SPEAKERS = 6
MOST_UTTERANCES, MOST_TRIALS = 10_000, 200_000

ONE_UTTERANCE, ALL_SPEECH = "one utterance", "all speech"
LENGTHS = {"30 s": 30, "2 minutes": 120}

_MOST_SPEAKERS = 100
_FEWEST_OF_A_SEX = 5
# Seconds of enrolments and of tests: what each speaker may have, and what they may share.
_QUICK_SECONDS, _OWN_SECONDS, _SHARED_SECONDS = (40, 80), (60, 150), (3600, 3 * 3600)
_LEAST_COUNTED_SECONDS = 3  # This limits the number of very short utterances.
_FULL_ENOUGH = 0.8  # The share of a length that a test must have.
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Length:
    """One way to join a speaker's tests. `groups` lists the utterances in each joined test."""

    name: str
    groups: list[list[int]]
    seconds: float


@dataclass(frozen=True)
class Trials:
    """Tables of scores have a row for each of `speakers` and a column for each of `tests`.

    `tried` marks the pairs that are trials, and `seconds` has each test's length. `wholes` leads
    from a part of a long utterance back to that. `used` is the share of these people's speech
    that is enrolled or tested.
    """

    speakers: list[str]
    enrolments: list[Utterance]
    tests: list[Utterance]
    tried: NDArray[np.bool_]
    seconds: list[float]
    wholes: dict[Utterance, Utterance]
    used: float

    def rows(self, utterances: Sequence[Utterance]) -> NDArray[np.int64]:
        """Return the row of each utterance's speaker, or -1 for one who is not enrolled."""
        rows = {speaker: row for row, speaker in enumerate(self.speakers)}
        return np.array([rows.get(utterance.speaker, -1) for utterance in utterances], np.int64)

    @property
    def own(self) -> NDArray[np.bool_]:
        """The pairs in which the test is the speaker's."""
        return np.asarray(np.arange(len(self.speakers))[:, None] == self.rows(self.tests))

    @property
    def in_one_session(self) -> set[str]:
        """The speakers whose enrolment and tests are not known to come from different sessions."""
        enrolled = {(u.speaker, u.session) for u in self.enrolments}
        return {
            u.speaker for u in self.tests if not u.session or (u.speaker, u.session) in enrolled
        }

    @cached_property
    def lengths(self) -> list[Length]:
        """The lengths that most speakers have, each clearly longer than the one before."""
        own = list(places_by_speaker(self.tests).values())
        joined = {name: [self._join(tests, s) for tests in own] for name, s in LENGTHS.items()}
        joined[ALL_SPEECH] = [[tests] for tests in own]
        lengths = [self._length(ONE_UTTERANCE, [[test] for test in range(len(self.tests))])]
        for name, speakers in joined.items():
            if sum(map(bool, speakers)) >= max(len(own) / 2, FEWEST_SPEAKERS):
                length = self._length(name, [group for groups in speakers for group in groups])
                if lengths[-1].seconds < _FULL_ENOUGH * length.seconds:
                    lengths.append(length)
        return lengths

    def _join(self, tests: list[int], seconds: float) -> list[list[int]]:
        """Fill one group after another, as near to the length as whole utterances allow."""
        groups: list[list[int]] = [[]]
        totals = [0.0]
        for test in tests:
            if totals[-1] + self.seconds[test] / 2 > seconds:
                groups.append([])
                totals.append(0)
            groups[-1].append(test)
            totals[-1] += self.seconds[test]
        return groups if totals[-1] >= _FULL_ENOUGH * seconds else groups[:-1]

    def _length(self, name: str, groups: list[list[int]]) -> Length:
        return Length(name, groups, sum(self.seconds[i] for g in groups for i in g) / len(groups))


def places_by_speaker(utterances: Sequence[Utterance]) -> dict[str, list[int]]:
    """Return where in the list each speaker's utterances are."""
    places: dict[str, list[int]] = {}
    for place, utterance in enumerate(utterances):
        places.setdefault(utterance.speaker, []).append(place)
    return places


def bounds(utterance: Utterance, length: Callable[[Path], float]) -> tuple[float, float]:
    """Return when an utterance starts and ends, given what tells a file's `length`."""
    start, end = utterance.span or (0, math.inf)
    return start, max(min(end, length(utterance.path)), start)


def in_turn(utterances: Iterable[Utterance]) -> list[Utterance]:
    """Take one utterance from each speaker in turn, so that any first few are a fair sample."""
    return [u for turn in zip_longest(*by_speaker(utterances).values()) for u in turn if u]


def make_trials(corpus: Corpus, *, quick: bool = False) -> Trials:
    """Use the corpus's own lists, or else make them."""
    if bool(corpus.trials) != bool(corpus.enrolments):
        raise InputError(f"{corpus.root}: has only one of the lists enrolls and trials")
    length = cache(duration)

    def seconds(utterance: Utterance) -> float:
        start, end = bounds(utterance, length)
        return min(end - start, LONGEST)

    if corpus.trials:
        (enrolments, tests), wholes, used = _listed(corpus), {}, 1.0
    else:
        everyone = by_speaker(corpus.utterances).values()
        people = [own for own in everyone if len(own) > 1 or len(_parts(own[0], length)) > 1]
        chosen = [utterance for own in _spread(people, _MOST_SPEAKERS) for utterance in own]
        wholes = {part: whole for whole in chosen for part in _parts(whole, length)}
        enrolments, tests = _split(list(wholes), seconds, quick)
        used = sum(map(seconds, enrolments + tests)) / (sum(map(seconds, wholes)) or 1)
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
    return Trials(speakers, enrolments, tests, tried, list(map(seconds, tests)), wholes, used)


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


def _parts(utterance: Utterance, length: Callable[[Path], float]) -> list[Utterance]:
    """Cut a long utterance into parts of one length, which have no transcript."""
    start, end = bounds(utterance, length)
    if end - start <= LONGEST:
        return [utterance]
    edges = np.linspace(start, end, math.ceil((end - start) / LONGEST) + 1).tolist()
    return [
        replace(utterance, name=f"{utterance.name}@{span[0]:07.1f}", span=span, text="")
        for span in pairwise(edges)
    ]


def _split(
    utterances: list[Utterance], seconds: Callable[[Utterance], float], quick: bool
) -> tuple[list[Utterance], list[Utterance]]:
    """Cut each speaker's speech near the middle, between two sessions if there are two."""
    people = by_speaker(utterances).values()
    enrolments: list[Utterance] = []
    tests: list[Utterance] = []

    def sample(own: list[Utterance], most: float) -> list[Utterance]:
        total = sum(max(seconds(utterance), _LEAST_COUNTED_SECONDS) for utterance in own)
        return _spread(own, round(len(own) * most / total))

    for own in people:
        shares = np.maximum(_OWN_SECONDS, np.divide(_SHARED_SECONDS, len(people)))
        most_enrolled, most_tested = _QUICK_SECONDS if quick else shares
        ends = np.cumsum([seconds(utterance) for utterance in own])
        borders = [i for i in range(1, len(own)) if own[i - 1].session != own[i].session]
        _, cut = min((abs(2 * ends[i - 1] - ends[-1]), i) for i in borders or range(1, len(own)))
        enrolments += sample(own[:cut], most_enrolled)
        tests += sample(own[cut:], most_tested)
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
