"""Run the attackers on anonymized data, on all cores and through the cache."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from voxveil.auditing import attackers, recognition, words
from voxveil.auditing.dataset import AnonymizedData, Dataset, Speech
from voxveil.auditing.durations import DURATIONS, DurationAttacker
from voxveil.auditing.features import FeatureSet, extract
from voxveil.auditing.pronunciation import PRONUNCIATION, PronunciationAttacker
from voxveil.auditing.recognition import Recognition
from voxveil.auditing.statistics import ScoreTable
from voxveil.cache import Arrays, cached, code_digest, digest, once
from voxveil.dsp import Floats
from voxveil.engine.clips import Clip
from voxveil.parallel import Progress, each
from voxveil.pretrained.verifier import Verifier

ALL_TOGETHER = "all together"

_WEIGHTS = {attackers.FUSION: 1, DURATIONS: 2, PRONUNCIATION: 3}  # Set on development speakers.
_TRAINED = {"ignorant": "ignorant", "lazy": "retrained", "informed": "informed"}
"""What each scenario is called when its attacker learns from the enrolments."""
_Key = tuple[str, str, str]  # A length, a scenario and an attacker.
_Scored = Iterator[tuple[_Key, Floats]]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

Model = Callable[[], Callable[[Floats], Any]]
"""Opens a model, which takes audio."""
Tables = dict[tuple[str, str], ScoreTable]
"""The scores of each attacker in each scenario."""


@dataclass(frozen=True)
class Runner:
    """The speech, the verifier and the settings that all systems of one audit share."""

    dataset: Dataset
    verifier: Verifier | None
    quick: bool
    jobs: int
    progress: Progress
    language: str = "en"

    def map(
        self, step: str, work: Callable[[_Item], _Result], items: Sequence[_Item]
    ) -> list[_Result]:
        """Do the work for each item."""
        return each(work, items, partial(self.progress, step), self.jobs)

    def apply(self, step: str, model: Model, clips: Sequence[Clip]) -> list[Any]:
        """Give each clip to a model, which is opened only if the cache lacks the step's result."""

        def result(clip: Clip) -> Any:
            name = digest(step, clip.digest, code_digest("pretrained", "dsp"))
            return cached(name, lambda: {"result": np.asarray(model()(clip.load()))})["result"]

        return self.map(step, result, clips)

    def features(self, speech: Speech, step: str = "Listening") -> FeatureSet:
        """Measure each clip."""
        items = self.map(step, partial(extract, verifier=self.verifier), speech.clips)
        return FeatureSet(items, [utterance.speaker for utterance in speech.utterances])

    def recognitions(self, speech: Speech) -> list[Recognition]:
        """Give each clip to wav2vec2."""
        return self.map("Reading with wav2vec2", recognition.recognize, speech.clips)

    def hypotheses(self, speech: Speech) -> list[str]:
        """Return the words that are recognized in each clip."""
        if self.language == "en":
            return [one.text for one in self.recognitions(speech)]
        step = f"Reading with Whisper small, {self.language}"
        return list(map(str, self.apply(step, once(self._open_whisper), speech.clips)))

    def attack(self, data: AnonymizedData, *, recognize: bool = True) -> Tables:
        """Return the scores of each attacker, at each length, in each scenario that there is.

        Without `recognize`, or in a quick audit, no attacker uses a speech recogniser.
        """
        trials, recognize = self.dataset.trials, recognize and not self.quick
        parts = self.dataset.enrolments, data.own, data.keyed, data.tests, data.training
        name = digest(
            [part and [u.speaker for u in part.utterances] for part in parts],
            [part and [clip.digest for clip in part.clips] for part in parts],
            (trials.lengths, recognize, self.quick, self.language),
            self.verifier and self.verifier.digest,
            code_digest("auditing", "learn", "metrics", "dsp", "pretrained"),
        )
        lengths, tables = {length.name: length for length in trials.lengths}, {}
        for key, scores in cached(name, partial(self._attack, data, recognize)).items():
            length, scenario, attacker = key.split("|")
            table = ScoreTable.of(scores, trials, lengths[length])
            tables[f"{attacker}, {length}" if table.pooled else attacker, scenario] = table
        return {key: table for key, table in tables.items() if table.usable}

    def _attack(self, data: AnonymizedData, recognize: bool) -> Arrays:
        sets = {"ignorant": self.dataset.enrolments, "lazy": data.own, "informed": data.keyed}
        enrolments = {scenario: speech for scenario, speech in sets.items() if speech}
        found = dict(self._by_sound(enrolments, data))
        if recognize:
            found |= self._by_recognition(enrolments, data.tests, found)
            found |= self._by_words(data.tests)
        return {"|".join(key): scores for key, scores in found.items()}

    def _by_sound(self, enrolments: dict[str, Speech], data: AnonymizedData) -> _Scored:
        single = self.features(data.tests, "Listening to the tests")
        step = "Listening to the enrolments"
        sets = {scenario: self.features(speech, step) for scenario, speech in enrolments.items()}
        training = self.features(data.training, "Listening to the training speech")
        self.progress("Training the attackers", 0)
        attacker = attackers.Retrained(training, network=not self.quick)
        for length in self.dataset.trials.lengths:
            tests = single.pooled(length.groups)
            for scenario, enrolled in sets.items():
                for name, scores in attackers.pretrained(enrolled, tests).items():
                    yield (length.name, scenario, name), scores
                if scenario != "ignorant":
                    for name, scores in attacker.score(enrolled, tests).items():
                        yield (length.name, _TRAINED[scenario], name), scores

    def _by_recognition(
        self, enrolments: dict[str, Speech], tests: Speech, by_sound: dict[_Key, Floats]
    ) -> _Scored:
        trials, tested = self.dataset.trials, self.recognitions(tests)
        for scenario, speech in enrolments.items():
            enrolled = self.recognitions(speech), trials.rows(speech.utterances)
            timing, accent = DurationAttacker(*enrolled), PronunciationAttacker(*enrolled)
            for length in trials.lengths:
                key = length.name, _TRAINED[scenario]
                found = {
                    DURATIONS: attackers.normalize(timing.score(tested, length.groups)),
                    PRONUNCIATION: attackers.normalize(accent.score(tested, length.groups)),
                }
                if (fusion := by_sound.get((*key, attackers.FUSION))) is not None:
                    parts = found | {attackers.FUSION: attackers.normalize(fusion)}
                    found[ALL_TOGETHER] = np.sum([w * parts[n] for n, w in _WEIGHTS.items()], 0)
                for name, scores in found.items():
                    yield (*key, name), scores

    def _by_words(self, tests: Speech) -> _Scored:
        trials, tested = self.dataset.trials, self.hypotheses(tests)
        enrolled = self.hypotheses(self.dataset.enrolments)
        for length in trials.lengths:
            scores = words.score(enrolled, trials.rows(trials.enrolments), tested, length.groups)
            yield (length.name, "ignorant", words.WORDS), attackers.normalize(scores)

    def _open_whisper(self) -> Callable[[Floats], str]:
        from voxveil.pretrained.recognizer import Whisper

        return partial(Whisper(self.jobs).transcribe, language=self.language)
