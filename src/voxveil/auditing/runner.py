"""Run the attackers on anonymized data, on all cores and through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from voxveil.auditing import attackers
from voxveil.auditing.dataset import AnonymizedData, Dataset, Speech
from voxveil.auditing.features import FeatureSet, extract
from voxveil.auditing.statistics import ScoreTable
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.dsp import Floats
from voxveil.engine.clips import Clip
from voxveil.parallel import Progress, each
from voxveil.pretrained.verifier import Verifier

_AVERAGES = (3, 6)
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

    def attack(self, data: AnonymizedData) -> Tables:
        """Return the scores of each attacker in each scenario that the data allow."""
        parts = self.dataset.enrolments, data.own, data.keyed, data.tests, data.training
        name = digest(
            [part and [(u.speaker, u.sex) for u in part.utterances] for part in parts],
            [part and [clip.digest for clip in part.clips] for part in parts],
            (data.folds, self.quick, self.verifier and self.verifier.digest),
            code_digest("auditing", "learn", "dsp", "pretrained"),
        )
        return self.tables(cached(name, partial(self._attack, data)))

    def tables(self, found: Arrays) -> Tables:
        """Give scores their truth, and add the means over several utterances."""
        tables = {}
        for key, scores in found.items():
            scenario, attacker = key.split(" ", 1)
            table = tables[attacker, scenario] = ScoreTable.of(scores, self.dataset.trials)
            for count in _AVERAGES if attacker == attackers.FUSION or "centred" in attacker else ():
                if scenario != "ignorant" and (averaged := table.averaged(count)):
                    tables[f"{attacker}, {count} utterances", scenario] = averaged
        return {key: table for key, table in tables.items() if table.usable}

    def _attack(self, data: AnonymizedData) -> Arrays:
        tests = self.features(data.tests, "Listening to the tests")
        sets = {"ignorant": self.dataset.enrolments, "lazy": data.own, "informed": data.keyed}
        enrolments = {
            scenario: self.features(speech, "Listening to the enrolments")
            for scenario, speech in sets.items()
            if speech
        }
        training = self.features(data.training, "Listening to the training speech")
        return self.score(enrolments, tests, training, folds=data.folds)

    def score(
        self,
        enrolments: dict[str, FeatureSet],
        tests: FeatureSet,
        training: FeatureSet,
        *,
        folds: bool,
    ) -> Arrays:
        """Train the attackers, and try the tests against each scenario's enrolments."""
        plain = {
            name: attackers.pretrained(enrolled, tests) for name, enrolled in enrolments.items()
        }
        self.progress("Training the attackers", 0)
        sexes = {u.speaker: u.sex for u in self.dataset.trials.enrolments}
        sexes = {speaker: sex for speaker, sex in sexes.items() if speaker in tests.speakers}
        renamed = {"lazy": "retrained", "informed": "informed"}
        trained = attackers.retrained(
            {new: enrolments[old] for old, new in renamed.items() if old in enrolments},
            tests,
            training,
            order=sorted(sexes, key=sexes.__getitem__) if folds else None,
            network=not self.quick,
        )
        return {
            f"{scenario} {attacker}": scores
            for scenario, tables in [*plain.items(), *trained.items()]
            for attacker, scores in tables.items()
        }
