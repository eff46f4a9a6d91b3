"""What an audit found. Rates are fractions, and intervals are 95% over speakers."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

Interval = tuple[float, float]

TRANSCRIPTS = "transcripts"
"""The `reference` for word errors, if the corpus has them."""


class Verdict(StrEnum):
    """The answer in a word."""

    LEAKS = "leaks"
    HELD = "held against these attackers"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Attack:
    """One attacker in one scenario. `control_` figures are its results on unprotected speech.

    `identified` is how often it ranks the true speaker first, and `top_five` among the first five.
    `length` names how much speech a test is, and `seconds` is its mean.
    """

    attacker: str
    scenario: str
    eer: float
    interval: Interval
    control_eer: float
    identified: float
    control_identified: float
    chance_identified: float
    in_headline: bool
    length: str
    seconds: float
    top_five: float
    chance_top_five: float

    @property
    def kind(self) -> str:
        """The attacker's name without the length."""
        return self.attacker.removesuffix(f", {self.length}")


@dataclass(frozen=True)
class Null:
    """The headline with speakers permuted: its median, its 1st percentile, and the p value."""

    eer: float
    low: float
    p: float


@dataclass(frozen=True)
class AtLength:
    """The most successful attack on tests of one length, and the null of that search."""

    attack: Attack
    null: Null


@dataclass(frozen=True)
class Pair:
    """A measure on the original speech and on what was released."""

    original: float
    anonymized: float
    interval: Interval | None = None


@dataclass(frozen=True)
class SpeakerRisk:
    """How well the strongest single-utterance attacker finds one person."""

    speaker: str
    eer: float
    identified: float


@dataclass(frozen=True)
class Utility:
    """What is left. A measure that could not be taken is None."""

    recognizer: str
    reference: str
    wer: Pair | None
    pitch_correlation: float | None
    distinctiveness: float
    emotion_recall: Pair | None
    quality: Pair


@dataclass(frozen=True)
class Finding:
    """All about one system. `measures` and the risks are those of the attack `detailed`."""

    name: str
    verdict: Verdict
    reasons: list[str]
    headline: Attack
    null: Null
    attacks: list[Attack]
    mcadams_eer: float | None
    detailed: Attack
    measures: dict[str, Pair]
    speakers: list[SpeakerRisk]
    sexes: dict[str, float]
    sex_recall: Pair | None
    utility: Utility
    notes: list[str]
    lengths: list[AtLength]


@dataclass(frozen=True)
class Audit:
    """A finding for each system, on one set of trials."""

    findings: list[Finding]
    speakers: int
    target_trials: int
    other_trials: int
    verifier: str | None
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        """Return all of it, with the most exposed system's main figures at the top."""
        worst = asdict(min(self.findings, key=lambda finding: finding.headline.eer))
        top = {name: worst[name] for name in ("name", "verdict", "attacks")}
        top |= {"worst_eer": worst["headline"]["eer"], "wer": worst["utility"]["wer"]}
        return {"version": 1} | top | asdict(self)
