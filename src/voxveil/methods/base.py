"""What the engine asks of a voice method."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from numpy.random import Generator

    from voxveil.dsp import Floats

BROKEN = "Our audit breaks this method: use it as a baseline, never to protect someone."

Voice = TypeVar("Voice")


class Method(Protocol[Voice]):
    """A way to give speech another voice. Several threads use one instance at once.

    A method whose voice depends on the source also has `analyse(voice, listen, rate) -> voice`.
    `listen()` returns the recording's first half minute. What it learns is never stored.
    One that knows how its voices differ has `contrast(one, other)`: 1 if clearly, 0 if not at all.
    One that knows when it fails has `attempt`, which is `convert` but also returns spans of doubt.
    Its `weakness`, if it has one, is a line for the summary of each job.
    """

    def prepare(self) -> None:
        """Fetch and build whatever the other two steps need."""

    def draw(self, count: int, rng: Generator) -> list[Voice]:
        """Draw voices that are easy to tell apart. A larger count only adds to the list."""

    def convert(self, audio: Floats, rate: int, voice: Voice, rng: Generator) -> Floats:
        """Turn a mono block of some seconds into as many samples in the voice."""
