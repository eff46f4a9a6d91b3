"""The rule that turns figures into a verdict."""

from collections.abc import Callable

from voxveil.auditing.results import Attack, Null, Pair, Verdict

HELD = 0.35
"""The least that the lower end of the headline's interval may be."""
SIGNIFICANT = 0.01
BROKEN = 0.15
"""The most that the retrained attacker's EER on McAdams may be."""
WER_RISE, WER_CEILING = 0.15, 0.5


def decide(
    headline: Attack,
    null: Null,
    wer: Pair | None,
    gaps: list[str],
    attack_mcadams: Callable[[], float],
) -> tuple[Verdict, list[str], float | None]:
    """Return the verdict, its reasons, and the EER on McAdams if it came to that slow test.

    `gaps` say what the audit lacked.
    """
    low = headline.interval[0]
    if low < HELD and null.p <= SIGNIFICANT:
        return (
            Verdict.LEAKS,
            ["An attacker tells the speakers apart better than chance does."],
            None,
        )
    doubts = list(gaps)
    if low < HELD:
        doubts.append(
            "No leak was shown, but there is too little to rule one out: the attacker's error "
            f"rate could be as low as {low:.0%}, and {HELD:.0%} is needed. More speakers would "
            "narrow that."
        )
    if wer is None or wer.anonymized > min(wer.original + WER_RISE, WER_CEILING):
        doubts.append(
            "The words could not be read well, and destroyed speech always looks private."
        )
    if doubts:
        return Verdict.INCONCLUSIVE, doubts, None
    mcadams = attack_mcadams()
    if mcadams > BROKEN:
        weak = f"The retrained attacker is too weak here: on McAdams its EER is {mcadams:.1%}."
        return Verdict.INCONCLUSIVE, [weak], mcadams
    reasons = [
        f"The EER is at least {low:.1%} for the attacker that did best, while the retrained one "
        f"breaks McAdams on this corpus (EER {mcadams:.1%}). A stronger attacker may do better, "
        "and an average can hide a few speakers who are found: see the most exposed."
    ]
    if null.p <= SIGNIFICANT:
        reasons.append("The attacker still does better than chance.")
    return Verdict.HELD, reasons, mcadams
