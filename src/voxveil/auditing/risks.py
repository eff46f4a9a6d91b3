"""One attacker's scores in detail: other measures, and who is most exposed."""

import numpy as np

from voxveil.auditing.design import Design
from voxveil.auditing.evidence import Table
from voxveil.auditing.result import Pair, SpeakerRisk
from voxveil.metrics import disclosure, identity
from voxveil.metrics.detection import Doubles, eer


def closed_set(table: Table) -> tuple[float, float]:
    """Return how often an enrolled speaker is ranked first, and how often chance would."""
    scores, owners = _enrolled(table)
    chance = np.mean(1 / (~np.isnan(scores)).sum(0))
    return float(identity.identified(scores, owners).mean()), float(chance)


def similarity(table: Table) -> Doubles:
    """Return the voice similarity matrix."""
    return identity.similarity(*_enrolled(table))


def measures(control: Table, table: Table) -> dict[str, Pair]:
    """Return every measure, on the unprotected speech and on the release."""
    before, after = _measures(control), _measures(table)
    return {name: Pair(before[name], after[name]) for name in after}


def by_speaker(table: Table, design: Design) -> list[SpeakerRisk]:
    """Return each enrolled speaker's risk, the most exposed first."""
    scores, owners = _enrolled(table)
    found, risks = identity.identified(scores, owners), []
    for row, speaker in enumerate(design.speakers):
        own = table.pairs[0] == row
        if len(set(table.labels[own])) == 2:
            rate = eer(table.values[own], table.labels[own])
            risks.append(SpeakerRisk(speaker, rate, float(found[owners == row].mean())))
    return sorted(risks, key=lambda risk: (risk.eer, -risk.identified))


def by_sex(table: Table, design: Design) -> dict[str, float]:
    """Return the equal error rate on each sex's enrolled speakers."""
    known = {utterance.speaker: utterance.sex for utterance in design.enrolments}
    sexes = np.array([known[speaker] for speaker in design.speakers])[table.pairs[0]]
    return {
        sex: eer(table.values[sexes == sex], table.labels[sexes == sex])
        for sex in "fm"
        if len(set(table.labels[sexes == sex])) == 2
    }


def _enrolled(table: Table) -> tuple[Doubles, np.ndarray]:
    known = (table.owners < len(table.scores)) & ~np.isnan(table.scores).all(0)
    return table.scores[:, known].astype(float), table.owners[known]


def _measures(table: Table) -> dict[str, float]:
    trials = table.values, table.labels
    expected, worst = disclosure.zebra(*trials)
    values = {
        "min_cllr": disclosure.min_cllr(*trials),
        "linkability": disclosure.linkability(*trials),
        "zebra_expected": expected,
        "zebra_worst": worst,
    }
    for count in (1, 3, 6):
        if not (pooled := table.averaged(count)) or not pooled.usable:
            continue
        values[f"legal_linkability_{count}"] = closed_set(pooled)[0]
        if (alone := _singling_out(pooled)) is not None:
            values[f"singling_out_{count}"] = alone
    return values


def _singling_out(table: Table) -> float | None:
    """Give every speaker the same number of tests, which must be two or more."""
    own = table.columns_by_owner
    count = int(np.median([len(tests) for tests in own]))
    if count < 2:
        return None
    cube = table.scores[:, [tests[:count] for tests in own if len(tests) >= count]].astype(float)
    scored = [row[~np.isnan(row[:, 0])] for row in cube]
    rates = [identity.singling_out(row[None]) for row in scored if len(row) > 1]
    return float(np.mean(rates)) if rates else None
