"""What a sweep finds. Rates are fractions, and intervals are 95%."""

from dataclasses import asdict, dataclass
from typing import Any

from voxveil.auditing.results import Interval

CLEAR, NOISY, BRIEF = "clear", "noisy", "brief"
CLOSED_SET = {
    "single": (False, CLEAR),
    "averaged": (True, CLEAR),
    "averaged_in_noise": (True, NOISY),
    "averaged_few_words": (True, BRIEF),
}
"""For each attack: whether it averages 30 vectors, and how the speech is heard."""
OPEN_SET = {"open_set": False, "open_set_averaged": True}

REFERENCE, LABEL_ONLY, BOTTLENECK = "deterministic", "label only", "bottleneck"
GATE = " + voice gate"


@dataclass(frozen=True)
class Figure:
    """A measured value and its interval."""

    value: float
    interval: Interval

    def __str__(self) -> str:
        low, high = self.interval
        return f"{100 * self.value:.1f} ({100 * low:.1f} to {100 * high:.1f})"


@dataclass(frozen=True)
class Bits:
    """The information in a vector: the paper's bound, the estimate, and the estimate for speech."""

    bound: float
    estimate: float
    speech: float


@dataclass(frozen=True)
class Point:
    """One design.

    `loss` is the reference's activity F1 less this one's, on the same sessions. `attacks` has the
    macro F1 of each attack's better attacker, `paper_attacker` that of the network on single
    vectors, and `eers` the open-set error rates.
    """

    design: str
    beta: float | None
    activity: Figure
    loss: Figure
    classes: dict[str, Figure]
    validation_f1: float
    attacks: dict[str, Figure]
    paper_attacker: Figure
    eers: dict[str, Figure]
    bits: Bits | None

    def as_json(self) -> dict[str, Any]:
        """Return all fields, after the two headline figures."""
        headline = {"activity_f1": self.activity.value, "attacker_f1": self.attacks["single"].value}
        return headline | asdict(self)


@dataclass(frozen=True)
class Sweep:
    """`default` is what `train` makes with the preset; `recommended` meets the `budget`."""

    preset: str
    folds: int
    seeds: int
    speakers: int
    chance: float
    budget: float
    reference: Point
    default: Point
    recommended: Point | None
    points: list[Point]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        """Return the content of sweep.json."""
        points = {"points": [point.as_json() for point in self.points]}
        named = {k: v.as_json() if isinstance(v, Point) else v for k, v in vars(self).items()}
        return {"version": 1} | named | points
