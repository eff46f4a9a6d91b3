"""What a training run is told."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from voxveil.asr.model import Bottleneck
from voxveil.errors import UsageError, check_choice

SCHEDULES = ("mean", "per-batch", "hypervolume")


@dataclass(frozen=True)
class Settings:
    """The bottleneck, and how it is trained.

    `warm_steps` come first and are cheap: they leave out the server's frozen layers. `beta` weighs
    the variational bound. With an `alpha`, each width in `adversaries` is a speaker classifier, and
    `siamese` adds a verifier. Without `transcripts`, wav2vec2's hypothesis is the truth.
    """

    bottleneck: Bottleneck
    warm_steps: int
    steps: int
    beta: float = 0
    alpha: float = 0
    adversaries: tuple[int, ...] = (128,)
    siamese: bool = False
    schedule: str = "mean"
    transcripts: bool = True

    def __post_init__(self) -> None:
        for name in ("warm_steps", "steps", "beta", "alpha"):
            if not 0 <= getattr(self, name) < math.inf:
                raise UsageError(f"{name} must be 0 or more, not {getattr(self, name)}")
        if not self.steps and (self.alpha or self.beta or not self.warm_steps):
            raise UsageError("these settings need steps through the recogniser; add --steps 200")
        if not all(1 <= width <= 2048 for width in self.adversaries):
            raise UsageError("an adversary's width must be from 1 to 2048")
        check_choice("schedule", self.schedule, SCHEDULES)
        if self.alpha and not (self.adversaries or self.siamese):
            raise UsageError("alpha needs an adversary")
        if not self.alpha and (
            self.siamese or self.schedule != "mean" or self.adversaries != (128,)
        ):
            raise UsageError("adversaries have no effect without an alpha above 0")

    def but(self, **changes: Any) -> Self:
        """Change settings, those of the bottleneck too. A `beta` makes it variational."""
        if "beta" in changes:
            changes["variational"] = changes["beta"] > 0
        neck = {f.name: changes.pop(f.name) for f in fields(Bottleneck) if f.name in changes}
        if unknown := changes.keys() - {field.name for field in fields(self)}:
            raise UsageError(f"there is no setting {min(unknown)!r}")
        if "adversaries" in changes:
            changes["adversaries"] = tuple(changes["adversaries"])
        return replace(self, bottleneck=replace(self.bottleneck, **neck), **changes)


PRESETS = {
    "default": Settings(Bottleneck(11, 16, untimed=True, codes=32), 2000, 200),
    "light": Settings(Bottleneck(2, 81, codes=256, groups=9, shortcut=True), 1500, 0),
    "plain": Settings(Bottleneck(11, 32), 300, 200),
}
