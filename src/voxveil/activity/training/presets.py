"""The settings of a training run."""

from dataclasses import dataclass

from voxveil.errors import UsageError, check_choice


@dataclass(frozen=True)
class Preset:
    """A network and its training. An epoch has as many examples of each activity as the rarest.

    A `beta` of None gives the deterministic reference, with no mu and sigma layers. `gather` and
    `adversary` weigh the two losses on extra speech. `gate` adds the voice detector.
    """

    filters: tuple[int, int]
    pool_means: bool
    dimensions: int
    beta: float | None
    batch: int
    rate: float
    epochs: int
    most_steps: int | None
    modern: bool
    """Whether examples are augmented, weights decay and the rate is annealed."""
    gate: bool
    attack_rate: float
    attack_epochs: int
    gather: float = 0
    adversary: float = 0


PRESETS = {
    "default": Preset(
        filters=(32, 64),
        pool_means=True,
        dimensions=32,
        beta=0.001,
        batch=64,
        rate=5e-3,
        epochs=300,
        most_steps=10_000,
        modern=True,
        gate=True,
        attack_rate=5e-3,
        attack_epochs=200,
    ),
    "paper": Preset(
        filters=(32, 64),
        pool_means=False,
        dimensions=128,
        beta=0.01,
        batch=256,
        rate=1e-4,
        epochs=400,
        most_steps=None,
        modern=False,
        gate=False,
        attack_rate=1e-4,
        attack_epochs=1000,
    ),
}
GATHER, ADVERSARY = 0.1, 2
"""The weights of the losses on extra speech, where they are used."""


def find_preset(name: str) -> Preset:
    """Return the preset of that name."""
    check_choice("preset", name, PRESETS)
    return PRESETS[name]


def check_beta(beta: float) -> float:
    """Refuse a weight that the loss cannot have."""
    if not 0 <= beta <= 100:
        raise UsageError(f"beta must be from 0 to 100, not {beta}")
    return float(beta)
