"""What becomes of speech that a method cannot carry."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from voxveil.corpus.span import Span, clock, merge
from voxveil.dsp import Floats
from voxveil.engine.muting import mute
from voxveil.errors import UnclearError, UsageError

POLICIES = ("stop", "mute", "speak")


def check_policy(policy: str) -> str:
    """Return the policy, if there is such a one."""
    if policy not in POLICIES:
        raise UsageError(
            f"unclear speech has no policy {policy!r}; choose from {', '.join(POLICIES)}"
        )
    return policy


@dataclass(frozen=True)
class Unclear:
    """A policy, and the spans of one recording to which it has been applied."""

    policy: str = "stop"
    spans: list[Span] = field(default_factory=list)

    def apply(self, spoken: Floats, doubts: Sequence[Span], start: int, rate: int) -> Floats:
        """Deal with a block that begins at sample `start`. `doubts` count from its beginning."""
        for span in doubts:
            span = replace(span, start=span.start + start / rate, end=span.end + start / rate)
            if self.policy == "stop":
                raise UnclearError(
                    f"{_describe(span)}, and would come out as nonsense, so nothing was written; "
                    "--unclear mute leaves such speech out"
                )
            self.spans.append(span)
        if doubts and self.policy == "mute":
            return np.concatenate(list(mute([spoken[:, None]], doubts, rate)))[:, 0]
        return spoken

    def warnings(self) -> Iterator[str]:
        """Say what was done, and where."""
        done = "so it was muted" if self.policy == "mute" else "so its words may be wrong"
        for cause in sorted({span.label for span in self.spans}):
            for span in merge([span for span in self.spans if span.label == cause]):
                yield f"{_describe(replace(span, label=cause))}, {done}"


def _describe(span: Span) -> str:
    return f"from {clock(span.start)} to {clock(span.end)} {span.label}"
