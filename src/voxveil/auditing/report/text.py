"""A finding in words and rows, for the terminal and the page alike."""

from voxveil.auditing.results import Audit, Finding, Interval, Pair

ATTACK_COLUMNS = ("Scenario", "Attacker", "EER %", "Original", "Identified %", "Original", "Chance")

_MEASURES = {
    "min_cllr": "minCllr (1 is no knowledge)",
    "linkability": "Linkability (0 is none)",
    "zebra_expected": "ZEBRA, expected disclosure in bits",
    "zebra_worst": "ZEBRA, worst case in log10 of the odds",
}
for _count, _from in ((1, "1 utterance"), (3, "3 utterances"), (6, "6 utterances")):
    _MEASURES[f"legal_linkability_{_count}"] = f"Legal linkability from {_from}"
    _MEASURES[f"singling_out_{_count}"] = f"Singling out from {_from} (chance is near 0.37)"


def percent(value: float, interval: Interval | None = None) -> str:
    """Write a rate, and its interval if it has one."""
    span = f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else ""
    return f"{100 * value:.1f}{span}"


def setting(audit: Audit) -> str:
    """Say what the figures rest on."""
    return (
        f"{audit.speakers} speakers, {audit.target_trials} same-speaker and {audit.other_trials} "
        f"other trials; verifier: {audit.verifier or 'none'}. The equal error rate (EER) runs from "
        "0%, where the attacker is always right, to 50%. Brackets are 95% intervals over speakers."
    )


def headline(finding: Finding) -> str:
    """Give the headline with its attacker, control, null and utility."""
    attack, null, wer = finding.headline, finding.null, finding.utility.wer
    words = f"go from {wer.original:.1%} to {wer.anonymized:.1%}" if wer else "could not be counted"
    return (
        f"The most successful attacker ({attack.attacker}; {attack.scenario}) has an EER of "
        f"{percent(attack.eer, attack.interval)}, and of {percent(attack.control_eer)} on the "
        f"original. With the speakers shuffled, the same search gives {percent(null.eer)}, and "
        f"once in a hundred {percent(null.low)} (p = {null.p:.3f}). Word errors {words}."
    )


def attack_rows(finding: Finding) -> list[tuple[str, ...]]:
    """Return a row under `ATTACK_COLUMNS` for each attack."""
    return [
        (
            attack.scenario if attack.in_headline else f"{attack.scenario} (on purpose)",
            attack.attacker,
            percent(attack.eer, attack.interval),
            percent(attack.control_eer),
            *map(percent, (attack.identified, attack.control_identified, attack.chance_identified)),
        )
        for attack in finding.attacks
    ]


def measure_rows(finding: Finding) -> list[tuple[str, str, str]]:
    """Return the name, the original's value and the release's for each other privacy measure."""
    rows = [
        (_MEASURES[name], f"{pair.original:.2f}", f"{pair.anonymized:.2f}")
        for name, pair in finding.measures.items()
    ]
    sexes = {"f": "women", "m": "men"}
    return rows + [(f"EER of {sexes[sex]}, %", "", percent(v)) for sex, v in finding.sexes.items()]


def utility_rows(finding: Finding) -> list[tuple[str, str, str]]:
    """Return such rows for what is left in the speech."""
    use = finding.utility
    pitch = "not measured" if use.pitch_correlation is None else f"{use.pitch_correlation:.2f}"
    return [
        _rates(f"Word errors by {use.recognizer}, against {use.reference}, %", use.wer),
        (
            "Quality by DNSMOS, 1 to 5",
            f"{use.quality.original:.2f}",
            f"{use.quality.anonymized:.2f}",
        ),
        ("Pitch correlation", "", pitch),
        ("Gain in voice distinctiveness, dB", "", f"{use.distinctiveness:.1f}"),
        _rates("Emotions recognized, %", use.emotion_recall),
        _rates("Sex inferred by an attacker, % (chance is 50)", finding.sex_recall),
    ]


def _rates(name: str, pair: Pair | None) -> tuple[str, str, str]:
    if pair is None:
        return name, "", "too few labels"
    return name, percent(pair.original), percent(pair.anonymized, pair.interval)
