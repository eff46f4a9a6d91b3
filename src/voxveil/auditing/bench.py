"""Run the attackers on a release, on all cores and through the cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from voxveil.auditing import attackers
from voxveil.auditing.attackers import Observed
from voxveil.auditing.evidence import Table
from voxveil.auditing.observe import observe
from voxveil.auditing.protectors import Material, Release, Speech
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.engine.clips import Clip
from voxveil.parallel import Progress, each
from voxveil.pretrained.verifier import Verifier

_AVERAGES = (3, 6)
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Bench:
    """The speech, the verifier and the settings that all protectors of one audit share."""

    material: Material
    verifier: Verifier | None
    quick: bool
    jobs: int
    progress: Progress

    def map(
        self, step: str, work: Callable[[Clip], _Result], clips: Sequence[Clip]
    ) -> list[_Result]:
        """Do the work for each clip."""
        return each(work, clips, partial(self.progress, step), self.jobs)

    def observed(self, speech: Speech, step: str = "Listening") -> Observed:
        """Measure each clip."""
        observations = self.map(step, partial(observe, verifier=self.verifier), speech.clips)
        return Observed(observations, [utterance.speaker for utterance in speech.utterances])

    def attack(self, release: Release) -> dict[tuple[str, str], Table]:
        """Return the scores of each attacker in each scenario that the release allows."""
        parts = (
            self.material.enrolments,
            release.own,
            release.keyed,
            release.tests,
            release.training,
        )
        name = digest(
            [part and [(u.speaker, u.sex) for u in part.utterances] for part in parts],
            [part and [clip.digest for clip in part.clips] for part in parts],
            (release.folds, self.quick, self.verifier and self.verifier.digest),
            code_digest("auditing", "learn", "dsp", "pretrained"),
        )
        tables = {}
        for key, scores in cached(name, partial(self._score, release)).items():
            scenario, attacker = key.split(" ", 1)
            table = tables[attacker, scenario] = Table.of(scores, self.material.design)
            for count in _AVERAGES if attacker == attackers.FUSION or "centred" in attacker else ():
                if scenario != "ignorant" and (averaged := table.averaged(count)):
                    tables[f"{attacker}, {count} utterances", scenario] = averaged
        return {key: table for key, table in tables.items() if table.usable}

    def _score(self, release: Release) -> Arrays:
        tests = self.observed(release.tests, "Listening to the tests")
        sets = {
            "ignorant": self.material.enrolments,
            "lazy": release.own,
            "informed": release.keyed,
        }
        enrolments = {
            scenario: self.observed(speech, "Listening to the enrolments")
            for scenario, speech in sets.items()
            if speech
        }
        plain = {
            name: attackers.pretrained(enrolled, tests) for name, enrolled in enrolments.items()
        }
        training = self.observed(release.training, "Listening to the training speech")
        self.progress("Training the attackers", 0)
        sexes = {u.speaker: u.sex for u in self.material.design.enrolments}
        sexes = {speaker: sex for speaker, sex in sexes.items() if speaker in tests.speakers}
        renamed = {"lazy": "retrained", "informed": "informed"}
        trained = attackers.retrained(
            {new: enrolments[old] for old, new in renamed.items() if old in enrolments},
            tests,
            training,
            order=sorted(sexes, key=sexes.__getitem__) if release.folds else None,
            network=not self.quick,
        )
        return {
            f"{scenario} {attacker}": scores
            for scenario, tables in [*plain.items(), *trained.items()]
            for attacker, scores in tables.items()
        }
