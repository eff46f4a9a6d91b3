"""A finding in words and rows, for the terminal and the page alike."""

from collections.abc import Callable

from voxveil.auditing.results import TRANSCRIPTS, Attack, Audit, Finding, Interval, Pair
from voxveil.auditing.trials import LENGTHS
from voxveil.auditing.verdict import SIGNIFICANT
from voxveil.auditing.words import WORDS

SCENARIOS = ("ignorant", "lazy", "retrained", "informed")
ASIDE = "An attacker with a * is outside the headline and the verdict."
LENGTH_COLUMNS = ("Speech", "Named", "In the first five", "EER", "By luck", "Original EER")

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
        "0%, where the attacker is always right, to 50%, where it guesses. "
        "Brackets are 95% intervals over speakers."
    )


def speech(seconds: float) -> str:
    """Write an amount of speech."""
    if seconds >= 90:
        return f"{round(seconds / 30) / 2:g} minutes"
    return "1 second" if seconds < 1.5 else f"{seconds:.0f} seconds"


def named_in_the_clear(finding: Finding) -> float:
    """Return how often the best attacker is right on the original, at the headline's length."""
    return max(a.control_identified for a in finding.attacks if a.length == finding.headline.length)


def in_plain_words(audit: Audit, finding: Finding) -> list[str]:
    """Say how often speakers are named, and what is left of the words, without any jargon."""
    attack, wer = finding.headline, finding.utility.wer
    lines = [
        f"The attacker has recordings of {audit.speakers} known people, hears about "
        f"{speech(attack.seconds)} of one of them after anonymization, and must say who it is.",
        "The strongest attacker names the right person "
        f"{attack.identified:.0%} of the time, and has them among its first five "
        f"{attack.top_five:.0%} of the time. Guessing would give {attack.chance_identified:.0%} "
        f"and {attack.chance_top_five:.0%}. Without anonymization, the right person is named "
        f"{named_in_the_clear(finding):.0%} of the time.",
    ]
    if finding.null.p > SIGNIFICANT:
        lines.append("This is the best of many attackers, and luck can explain its result.")
    if by_words := [a for a in finding.attacks if a.kind == WORDS and a.length == attack.length]:
        lines.append(
            f"From the words alone, another attacker names the right person "
            f"{by_words[0].identified:.0%} of the time. No change of voice can hide that, and it "
            "is not part of the verdict."
        )
    if wer:
        before = f", and {wer.original:.0%} before"
        if finding.utility.reference != TRANSCRIPTS:
            before = ", compared with what it reads in the original"
        lines.append(
            f"A speech recogniser gets {wer.anonymized:.0%} of the words wrong after anonymization"
            f"{before}."
        )
    return lines


def headline(finding: Finding) -> str:
    """Give the headline with its attacker, control and null."""
    attack, null = finding.headline, finding.null
    return (
        f"The lowest EER is {percent(attack.eer, attack.interval)}, by the attacker "
        f'"{attack.kind}" ({attack.scenario}), who gets {percent(attack.control_eer)} on the '
        f"original. The best of so many attackers reaches {percent(null.eer)} by luck, and "
        f"{percent(null.low)} once in a hundred (p = {null.p:.3f})."
    )


def length_rows(finding: Finding) -> list[tuple[str, ...]]:
    """Return a row under `LENGTH_COLUMNS` for the best attack at each length."""
    return [
        (
            _length(one.attack),
            f"{one.attack.identified:.0%}",
            f"{one.attack.top_five:.0%}",
            percent(one.attack.eer, one.attack.interval),
            percent(one.null.eer),
            percent(one.attack.control_eer),
        )
        for one in finding.lengths
    ]


def attack_table(finding: Finding, cell: Callable[[Attack], str]) -> list[tuple[str, ...]]:
    """Return titles, and then a row for each attacker, with a `cell` for each length."""
    lengths = [one.attack.length for one in finding.lengths]
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for attack in sorted(finding.attacks, key=lambda a: SCENARIOS.index(a.scenario)):
        name = attack.kind if attack.in_headline else f"{attack.kind} *"
        rows.setdefault((attack.scenario, name), {})[attack.length] = cell(attack)
    body = [(*key, *(cells.get(name, "") for name in lengths)) for key, cells in rows.items()]
    return [("Scenario", "Attacker", *lengths), *body]


def with_control(attack: Attack) -> str:
    """Write the EER, and that on the original."""
    return f"{percent(attack.eer)} / {percent(attack.control_eer):>4}"


def with_interval(attack: Attack) -> str:
    """Write the EER and its interval, and below them the EER on the original."""
    return f"{percent(attack.eer, attack.interval)}\noriginal {percent(attack.control_eer)}"


def _length(attack: Attack) -> str:
    if attack.length in LENGTHS:
        return attack.length
    return f"{attack.length} ({speech(attack.seconds)})"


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
