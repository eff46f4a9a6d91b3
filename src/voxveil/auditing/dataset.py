"""The speech of an audit: what is enrolled, what is tested, and what attackers train on."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from voxveil.auditing.trials import FEWEST_SPEAKERS, Trials, bounds, in_turn, make_trials
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Corpus, Utterance
from voxveil.engine.clips import LONGEST, Clip, duration, open_clips
from voxveil.errors import InputError

PIECE_SECONDS = 4
"""How much training speech gets one draw of a voice."""
_FEWEST_EXAMPLES = 3
_MOST_SHARED_SECONDS = 0.5  # Neighbouring segments may overlap this much.


@dataclass(frozen=True)
class Speech:
    """Utterances and their audio."""

    utterances: list[Utterance]
    clips: list[Clip]

    @classmethod
    def open(cls, utterances: Sequence[Utterance]) -> "Speech":
        """Check the files, and name their content."""
        return cls(list(utterances), open_clips(utterances))

    @property
    def transcribed(self) -> bool:
        """Whether there is a transcript of exactly what each clip holds."""
        return all(u.text for u in self.utterances) and all(
            c.seconds <= LONGEST for c in self.clips
        )

    def only(self, indices: Sequence[int]) -> "Speech":
        """Keep the utterances at these places."""
        return Speech([self.utterances[i] for i in indices], [self.clips[i] for i in indices])

    def split(self, counts: Sequence[int]) -> "Speech":
        """Cut each clip into so many pieces."""
        pieces = [clip.split(count) for clip, count in zip(self.clips, counts, strict=True)]
        utterances = [u for u, own in zip(self.utterances, pieces, strict=True) for _ in own]
        return Speech(utterances, [piece for own in pieces for piece in own])

    def __add__(self, other: "Speech") -> "Speech":
        return Speech(self.utterances + other.utterances, self.clips + other.clips)


@dataclass(frozen=True)
class Dataset:
    """The unprotected speech: the trials' two lists, and other speakers' whole and in pieces."""

    trials: Trials
    enrolments: Speech
    tests: Speech
    others: Speech | None
    training: Speech | None

    def unprotected(self) -> "AnonymizedData":
        """Return the control: everything released as it is."""
        training = for_training(self.enrolments, self.training)
        return AnonymizedData(self.tests, self.enrolments, None, training, bool(self.training))


@dataclass(frozen=True)
class AnonymizedData:
    """What the attacker gets.

    `own` are enrolments protected with the attacker's draws, and `keyed` with the defender's.
    `training` is what the attacker learns from, which holds other people if `has_others` is set.
    """

    tests: Speech
    own: Speech | None
    keyed: Speech | None
    training: Speech
    has_others: bool


def load_dataset(
    corpus: Corpus, train: Sequence[Path], minutes: float, *, quick: bool = False
) -> Dataset:
    """Check the unprotected speech, with up to that many minutes for training."""
    trials = make_trials(corpus, quick=quick)
    others = Speech.open(choose_training(train, trials, minutes)) if train else None
    lists = Speech.open(trials.enrolments), Speech.open(trials.tests)
    dataset = Dataset(trials, *lists, others, others and in_pieces(others))
    _check_apart(dataset)
    return dataset


def choose_training(roots: Sequence[Path], trials: Trials, minutes: float) -> list[Utterance]:
    """Take an utterance from each speaker in turn, until there are enough."""
    audited = {utterance.speaker for utterance in trials.enrolments + trials.tests}
    utterances = [u for root in roots for u in read_corpus(root).utterances]
    if shared := audited.intersection(u.speaker for u in utterances):
        raise InputError(
            f"{roots[0]}: {min(shared)} is among the audited speakers too; "
            "training needs other people, under other ids"
        )
    chosen, seconds, length = [], 0.0, cache(duration)
    for utterance in in_turn(utterances):
        start, end = bounds(utterance, length)
        chosen.append(utterance)
        seconds += min(end - start, LONGEST)
        if seconds >= 60 * minutes:
            break
    return chosen


def count_pieces(clip: Clip) -> int:
    """Return into how many pieces a clip is cut for training."""
    return max(round(min(clip.seconds, LONGEST) / PIECE_SECONDS), 1)


def in_pieces(speech: Speech) -> Speech:
    """Cut training speech into short pieces, which show how one speaker varies."""
    pieces = speech.split(list(map(count_pieces, speech.clips)))
    counts = Counter(utterance.speaker for utterance in pieces.utterances)
    if (repeated := sum(count > 1 for count in counts.values())) < FEWEST_SPEAKERS:
        raise InputError(
            f"{speech.utterances[0].path}: its corpus has {repeated} speakers with "
            f"{2 * PIECE_SECONDS} s; training needs {FEWEST_SPEAKERS}, and a hundred are better"
        )
    return pieces


def for_training(enrolments: Speech, others: Speech | None) -> Speech:
    """Add the enrolments to other people's speech. Those of a speaker who has few are cut up."""
    counts = Counter(utterance.speaker for utterance in enrolments.utterances)
    own = enrolments.split(
        [
            count_pieces(clip) if counts[utterance.speaker] < _FEWEST_EXAMPLES else 1
            for utterance, clip in zip(enrolments.utterances, enrolments.clips, strict=True)
        ]
    )
    return others + own if others else own


def _check_apart(dataset: Dataset) -> None:
    """Refuse one recording on both sides of a trial, which any attacker would match."""
    enrolled = dict(
        zip((c.digest for c in dataset.enrolments.clips), dataset.trials.enrolments, strict=True)
    )
    for clip, test in zip(dataset.tests.clips, dataset.trials.tests, strict=True):
        if clip.digest in enrolled:
            raise InputError(f"{test.path}: is a copy of {enrolled[clip.digest].path}; remove one")
    spans = defaultdict(list)
    for utterance in dataset.trials.enrolments:
        spans[utterance.path, utterance.speaker].append(utterance.span or (0, math.inf))
    for test in dataset.trials.tests:
        start, end = test.span or (0, math.inf)
        if any(
            min(end, b) - max(start, a) > _MOST_SHARED_SECONDS
            for a, b in spans[test.path, test.speaker]
        ):
            raise InputError(f"{test.path}: {test.name} overlaps its speaker's enrolment")
