"""Evaluate one system."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from voxveil.auditing import privacy, statistics
from voxveil.auditing.attackers import FEWEST_FOR_FOLDS, FUSION
from voxveil.auditing.dataset import AnonymizedData, Dataset
from voxveil.auditing.features import FeatureSet
from voxveil.auditing.results import Finding, Pair, Utility
from voxveil.auditing.runner import Runner, Tables
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.systems import MethodSystem, System
from voxveil.auditing.utility import UtilityMeter
from voxveil.auditing.verdict import decide
from voxveil.engine.voices import Strategy
from voxveil.metrics.identity import distinctiveness


@dataclass(frozen=True)
class Evaluation:
    """A finding, and the sources of its plots and score files. Pairs are original, anonymized."""

    finding: Finding
    tables: Tables
    detailed: tuple[ScoreTable, ScoreTable]
    tests: tuple[FeatureSet, FeatureSet]


def evaluate(
    system: System, data: AnonymizedData, runner: Runner, meter: UtilityMeter
) -> Evaluation:
    """Attack the data, measure its use, and decide."""
    dataset, strategy = runner.dataset, system.strategy
    tables = runner.attack(data)
    if data.folds:  # The control gets no more to learn from than the attacker had.
        dataset = replace(dataset, training=None)
    clear = dataset.unprotected()
    if clear.folds and not data.folds:  # Only protected training speech was given.
        clear = replace(clear, training=data.training, folds=False)
    controls = {name: table for (name, _), table in runner.attack(clear).items()}
    # Where the attacker has draws of their own, the defender's may well be one voice a speaker.
    on_purpose = strategy is Strategy.PERM or (strategy is None and data.own is not None)
    aside = {"informed"} if on_purpose else set()
    runner.progress("Weighing the evidence", 0)
    attacks = [
        privacy.summarize(name, scenario, table, controls[name], scenario not in aside)
        for (name, scenario), table in tables.items()
    ]
    counted = {
        attack: tables[attack.attacker, attack.scenario] for attack in attacks if attack.in_headline
    }
    headline = min(counted, key=lambda attack: attack.eer)
    null = statistics.null(list(counted.values()))
    detailed = min((a for a in counted if not counted[a].pooled), key=lambda attack: attack.eer)
    control, table = controls[detailed.attacker], counted[detailed]

    tests = runner.features(dataset.tests), runner.features(data.tests)
    # Whether the anonymized voices differ from each other, whatever an attacker makes of them.
    plain = next(attack.attacker for attack in attacks)
    voices = tables.get((plain, "informed")) or tables[plain, "lazy"]
    utility = Utility(
        meter.recognizer,
        meter.reference,
        meter.wer(data.tests),
        meter.pitch(data.tests),
        distinctiveness(privacy.similarity(controls[plain]), privacy.similarity(voices)),
        _emotion_recall(runner, data),
        meter.quality(data.tests),
    )
    gaps = list(_gaps(system, data, runner, any(attack.attacker == FUSION for attack in counted)))
    verdict, reasons, mcadams = decide(
        headline, null, utility.wer, gaps, lambda: _attack_mcadams(runner, dataset)
    )
    finding = Finding(
        system.name,
        verdict,
        reasons,
        headline,
        null,
        attacks,
        mcadams,
        detailed,
        privacy.measures(control, table),
        privacy.by_speaker(table, dataset.trials),
        privacy.by_sex(table, dataset.trials),
        privacy.trait_recall(*tests, [u.sex for u in dataset.trials.tests], retrain=True),
        utility,
        [*_notes(system, data, on_purpose, FUSION in controls), *meter.notes],
    )
    return Evaluation(finding, tables, (control, table), tests)


def _emotion_recall(runner: Runner, data: AnonymizedData) -> Pair | None:
    """Use the enrolments too: files sorted by emotion would leave the tests with only one."""
    original, enrolments = runner.dataset.enrolments + runner.dataset.tests, data.keyed or data.own
    labels = [utterance.emotion for utterance in original.utterances]
    if not enrolments or not any(labels):
        return None
    sides = runner.features(original), runner.features(enrolments + data.tests)
    return privacy.trait_recall(*sides, labels, retrain=False)


def _attack_mcadams(runner: Runner, dataset: Dataset) -> float:
    """Give the same attacker a system that is known to be weak."""
    weak = MethodSystem("mcadams", Strategy.RAND).release(dataset)
    fused = runner.attack(weak).get((FUSION, "retrained"))
    return fused.eer() if fused else 0.5


def _gaps(system: System, data: AnonymizedData, runner: Runner, retrained: bool) -> Iterator[str]:
    """Say what keeps this audit from showing that the system holds."""
    if not runner.verifier:
        yield "No speaker verifier was loaded; name one with --verifier."
    if runner.quick:
        yield "A quick audit leaves out the x-vector network and the test on McAdams."
    if not retrained:
        yield f"Retraining needs other people's speech, or {FEWEST_FOR_FOLDS} speakers."
    borrowed = data.folds and not isinstance(system, MethodSystem)
    if borrowed and data.own and system.strategy in (None, Strategy.PERM):
        yield (
            "The attacker was trained on what may be one voice a speaker, which misleads it; "
            "give --train-anonymized."
        )


def _notes(
    system: System, data: AnonymizedData, on_purpose: bool, retrained: bool
) -> Iterator[str]:
    if on_purpose and data.keyed:
        yield "With one voice a speaker, informed links on purpose. It is outside the headline."
    if not data.own:
        yield (
            "The enrolments came from the defender's own output, so the scenario is informed. "
            "For lazy and retrained, give --enrol-anonymized, or --strategy rand if the tool "
            "draws a voice for each file."
        )
    if system.strategy is Strategy.RAND:
        yield "Informed was not run: under rand there is no key to know."
    if data.folds and retrained:
        yield (
            "The retrained attackers were cross-validated over these speakers, and scored on the "
            "trials within each fold. Other people's speech makes them stronger: give --train, "
            "and for another tool --train-anonymized too."
        )
