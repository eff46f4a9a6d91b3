"""Evaluate one system."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from voxveil.auditing import privacy, statistics
from voxveil.auditing.attackers import FUSION
from voxveil.auditing.dataset import AnonymizedData, Dataset
from voxveil.auditing.features import FeatureSet
from voxveil.auditing.results import AtLength, Attack, Finding, Pair, Utility
from voxveil.auditing.runner import Runner, Tables
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.systems import FolderSystem, MethodSystem, System
from voxveil.auditing.utility import UtilityMeter
from voxveil.auditing.verdict import decide
from voxveil.auditing.words import WORDS, telling_words
from voxveil.engine.voices import Strategy
from voxveil.metrics.identity import distinctiveness


@dataclass(frozen=True)
class Evaluation:
    """A finding, and the sources of its plots and score files. Pairs are original, anonymized."""

    finding: Finding
    tables: Tables
    detailed: tuple[ScoreTable, ScoreTable]
    tests: tuple[FeatureSet, FeatureSet]
    telling: dict[str, list[tuple[str, int]]]


def evaluate(
    system: System, data: AnonymizedData, runner: Runner, meter: UtilityMeter
) -> Evaluation:
    """Attack the data, measure its use, and decide."""
    dataset, strategy, tables = runner.dataset, system.strategy, runner.attack(data)
    if not data.has_others:  # The control gets no more to learn from than the attacker had.
        dataset = replace(dataset, training=None)
    controls = {name: table for (name, _), table in runner.attack(dataset.unprotected()).items()}
    # Where the attacker has draws of their own, the defender's may well be one voice a speaker.
    on_purpose = strategy is Strategy.PERM or (strategy is None and data.own is not None)
    runner.progress("Weighing the evidence", 0)
    attacks = []
    for (name, scenario), table in tables.items():
        aside = name.startswith(WORDS) or (on_purpose and scenario == "informed")
        attacks.append(privacy.summarize(name, scenario, table, controls[name], not aside))
    counted = {
        attack: tables[attack.attacker, attack.scenario] for attack in attacks if attack.in_headline
    }
    null, nulls = statistics.nulls(list(counted.values()))
    lengths = [
        AtLength(min((attack for attack in counted if attack.length == name), key=_rank), own)
        for name, own in nulls.items()
    ]
    headline = min(counted, key=_rank)
    detailed = lengths[0].attack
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
    gaps = list(_gaps(system, data, runner))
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
        [*_notes(system, data, runner, on_purpose), *meter.notes],
        lengths,
    )
    return Evaluation(finding, tables, (control, table), tests, _telling_words(runner, data))


def _rank(attack: Attack) -> tuple[float, float]:
    """Put the lowest EER first, and of equals the one that names the most people."""
    return attack.eer, -attack.identified


def _telling_words(runner: Runner, data: AnonymizedData) -> dict[str, list[tuple[str, int]]]:
    """Look in the output, where a word that was muted is no longer."""
    if runner.quick:
        return {}
    enrolments = data.keyed or data.own
    speech = enrolments + data.tests if enrolments else data.tests
    return telling_words(runner.hypotheses(speech), [u.speaker for u in speech.utterances])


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
    fused = runner.attack(weak, recognize=False).get((FUSION, "retrained"))
    return fused.eer() if fused else 0.5


def _gaps(system: System, data: AnonymizedData, runner: Runner) -> Iterator[str]:
    """Say what keeps this audit from showing that the system holds."""
    if not runner.verifier:
        yield "No speaker verifier was loaded; name one with --verifier."
    if runner.quick:
        yield "A quick audit hears little speech, and leaves out the strongest attackers."
    borrowed = not data.has_others and not isinstance(system, MethodSystem)
    if borrowed and data.own and system.strategy in (None, Strategy.PERM):
        yield (
            "The attacker was trained on what may be one voice a speaker, which misleads it; "
            "give --train-anonymized."
        )


def _notes(system: System, data: AnonymizedData, runner: Runner, on_purpose: bool) -> Iterator[str]:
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
    if not data.has_others:
        yield (
            "The attackers learnt from the enrolments alone. Other people's speech makes them "
            "stronger: give --train, and for another tool --train-anonymized too."
        )
    files = {utterance.path for utterance in data.tests.utterances}
    if isinstance(system, FolderSystem) and len(files) > len(runner.dataset.trials.speakers):
        yield (
            "Longer tests join files that the tool converted one by one. If it draws a voice for "
            "each file, one long recording may give another result."
        )
