"""Examine one protector."""

from dataclasses import dataclass, replace

from voxveil.auditing import evidence, risks, traits
from voxveil.auditing.attackers import FEWEST_FOR_FOLDS, FUSION, Observed
from voxveil.auditing.bench import Bench
from voxveil.auditing.evidence import Table
from voxveil.auditing.protectors import Material, MethodProtector, Protector, Release
from voxveil.auditing.result import Attack, Finding, Pair, Utility
from voxveil.auditing.tasks import Tasks
from voxveil.auditing.verdict import decide
from voxveil.engine.strategy import Strategy
from voxveil.metrics.identity import distinctiveness


@dataclass(frozen=True)
class Examined:
    """A finding, and what its plots and score files are made from. Pairs are original, released."""

    finding: Finding
    tables: dict[tuple[str, str], Table]
    detailed: tuple[Table, Table]
    tests: tuple[Observed, Observed]


def examine(protector: Protector, release: Release, bench: Bench, tasks: Tasks) -> Examined:
    """Attack the release, measure its use, and decide."""
    material, strategy = bench.material, protector.strategy
    tables = bench.attack(release)
    if release.folds:  # The control gets no more to learn from than the attacker had.
        material = replace(material, training=None)
    clear = material.unprotected()
    if clear.folds and not release.folds:  # Only protected training speech was given.
        clear = replace(clear, training=release.training, folds=False)
    controls = {name: table for (name, _), table in bench.attack(clear).items()}
    # Where the attacker has draws of their own, the defender's may well be one voice a speaker.
    on_purpose = strategy is Strategy.PERM or (strategy is None and release.own is not None)
    bench.progress("Weighing the evidence", 0)
    attacks = [
        _attack(name, scenario, table, controls[name], not (on_purpose and scenario == "informed"))
        for (name, scenario), table in tables.items()
    ]
    counted = {
        attack: tables[attack.attacker, attack.scenario] for attack in attacks if attack.in_headline
    }
    headline = min(counted, key=lambda attack: attack.eer)
    null = evidence.null(list(counted.values()))
    single = [
        a for a, table in counted.items() if table.scores.shape == material.design.tried.shape
    ]
    detailed = min(single, key=lambda attack: attack.eer)
    control, table = controls[detailed.attacker], counted[detailed]

    tests = bench.observed(material.tests), bench.observed(release.tests)
    # Whether the released voices differ from each other, whatever an attacker makes of them.
    plain = next(attack.attacker for attack in attacks)
    voices = tables.get((plain, "informed")) or tables[plain, "lazy"]
    utility = Utility(
        tasks.recognizer,
        tasks.reference,
        tasks.wer(release.tests),
        tasks.pitch(release.tests),
        distinctiveness(risks.similarity(controls[plain]), risks.similarity(voices)),
        _emotion_recall(bench, release),
        tasks.quality(release.tests),
    )
    gaps = _gaps(protector, release, bench, list(counted))
    verdict, reasons, mcadams = decide(
        headline, null, utility.wer, gaps, lambda: _attack_mcadams(bench, material)
    )
    finding = Finding(
        protector.name,
        verdict,
        reasons,
        headline,
        null,
        attacks,
        mcadams,
        detailed,
        risks.measures(control, table),
        risks.by_speaker(table, material.design),
        risks.by_sex(table, material.design),
        traits.recall(*tests, [u.sex for u in material.design.tests], retrain=True),
        utility,
        _notes(strategy, release, on_purpose, FUSION in controls) + tasks.notes,
    )
    return Examined(finding, tables, (control, table), tests)


def _attack(name: str, scenario: str, table: Table, control: Table, in_headline: bool) -> Attack:
    found, chance = risks.closed_set(table)
    figures = table.eer(), table.interval(), control.eer(), found, risks.closed_set(control)[0]
    return Attack(name, scenario, *figures, chance, in_headline)


def _emotion_recall(bench: Bench, release: Release) -> Pair | None:
    """Use the enrolments too: files sorted by emotion would leave the tests with only one."""
    original, enrolments = (
        bench.material.enrolments + bench.material.tests,
        release.keyed or release.own,
    )
    labels = [utterance.emotion for utterance in original.utterances]
    if not enrolments or not any(labels):
        return None
    sides = bench.observed(original), bench.observed(enrolments + release.tests)
    return traits.recall(*sides, labels, retrain=False)


def _attack_mcadams(bench: Bench, material: Material) -> float:
    """Give the same attacker a protector that is known to be weak."""
    weak = MethodProtector("mcadams", Strategy.RAND).release(material)
    fused = bench.attack(weak).get((FUSION, "retrained"))
    return fused.eer() if fused else 0.5


def _gaps(protector: Protector, release: Release, bench: Bench, attacks: list[Attack]) -> list[str]:
    borrowed = release.folds and not isinstance(protector, MethodProtector)
    gaps = {
        "No speaker verifier was loaded; name one with --verifier.": not bench.verifier,
        "A quick audit leaves out the x-vector network and the test on McAdams.": bench.quick,
        f"Retraining needs other people's speech, or {FEWEST_FOR_FOLDS} speakers.": all(
            attack.attacker != FUSION for attack in attacks
        ),
        "The attacker was trained on what may be one voice a speaker, which misleads it; "
        "give --train-anonymized.": borrowed
        and release.own is not None
        and protector.strategy in (None, Strategy.PERM),
    }
    return [gap for gap, applies in gaps.items() if applies]


def _notes(
    strategy: Strategy | None, release: Release, on_purpose: bool, retrained: bool
) -> list[str]:
    notes = {
        "With one voice a speaker, informed links recordings on purpose. It is shown outside "
        "the headline.": on_purpose and release.keyed is not None,
        "The enrolments came from the defender's own output, so the scenario is informed. "
        "For lazy and retrained, give --enrol-anonymized, or --strategy rand if the tool "
        "draws a voice for each file.": release.own is None,
        "Informed was not run: under rand there is no key to know.": strategy is Strategy.RAND,
        "The retrained attackers were cross-validated over these speakers, and scored on the "
        "trials within each fold. Other people's speech makes them stronger: give --train, "
        "and for another tool --train-anonymized too.": release.folds and retrained,
    }
    return [note for note, applies in notes.items() if applies]
