"""What the engine asks of a voice method."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

if TYPE_CHECKING:
    from numpy.random import Generator

    from voxveil.dsp import Floats
    from voxveil.timeline import Conversion

BROKEN = "Our audit breaks this method: use it as a baseline, never to protect someone."

BLIP = "what may be a word is too short or noisy to make out"
"""The kind of unclear speech that a method leaves silent. It is reported, but stops no file."""

Voice = TypeVar("Voice")


class Method(ABC, Generic[Voice]):
    """A way to give speech another voice. Several threads use one instance at once."""

    weakness = ""
    """A line for the summary of each job."""

    keeps_timing = True
    """Whether each time map is the identity."""

    keeps_excitation = False
    """Whether the output resembles the input by design. The guard then refuses only a copy."""

    @abstractmethod
    def prepare(self) -> None:
        """Fetch and build whatever the other steps need."""

    @abstractmethod
    def draw(self, count: int, rng: Generator) -> list[Voice]:
        """Draw voices that are easy to tell apart. A larger count only adds to the list."""

    @abstractmethod
    def convert(self, audio: Floats, rate: int, voice: Voice, rng: Generator) -> Conversion:
        """Say a mono block of some seconds in the voice.

        The time map must lead from the block's start and end to those of the output.
        """

    def analyse(self, voice: Voice, listen: Callable[[], Floats], rate: int) -> Voice:
        """Fit a voice to a recording, whose first half minute `listen()` returns."""
        return voice

    def contrast(self, one: Voice, other: Voice) -> float:
        """Return 1 if two voices clearly differ, and 0 if they do not at all."""
        return float(repr(one) != repr(other))

    def describe(self) -> str:
        """Say all that decides the output besides the voice, so that results can be reused."""
        return f"{type(self)} {vars(self)}"


class Steps(Protocol):
    """A user's own method. Its `convert` may return bare samples, as many as it was given."""

    def prepare(self) -> None: ...

    def draw(self, count: int, rng: Generator) -> list[Any]: ...

    def convert(self, audio: Floats, rate: int, voice: Any, rng: Generator) -> Any: ...


class Wrapped(Method[Any]):
    """Gives a user's class the defaults that it does not have itself."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        for name in ("weakness", "keeps_timing", "keeps_excitation", "analyse", "contrast"):
            if hasattr(steps, name):
                setattr(self, name, getattr(steps, name))

    def prepare(self) -> None:
        self._steps.prepare()

    def draw(self, count: int, rng: Generator) -> list[Any]:
        return self._steps.draw(count, rng)

    def convert(self, audio: Floats, rate: int, voice: Any, rng: Generator) -> Any:
        return self._steps.convert(audio, rate, voice, rng)

    def describe(self) -> str:
        return f"{type(self._steps)} {getattr(self._steps, '__dict__', '')}"
