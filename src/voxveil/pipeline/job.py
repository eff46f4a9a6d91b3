"""What the pipeline is asked to do, and what came of it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from voxveil.engine.muting import FILLS
from voxveil.engine.voices import Strategy, Voices
from voxveil.errors import UsageError, check_choice
from voxveil.methods import Steps
from voxveil.redact.request import Request
from voxveil.timeline import Segment

KEEPABLE = ("picture", "lists", "intonation")
UNCLEAR_POLICIES = ("stop", "mute", "speak")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `anonymize`, parsed and checked. Without the key, they can go to a worker.

    `speakers` is a file or a folder of turns, or a count. `private` is None for a single file.
    """

    method: str | Steps = "neural"
    strategy: Strategy = Strategy.RAND
    speakers: Path | Literal["channels"] | int | None = None
    speaker_table: Path | None = None
    verifier: Path | None = None
    mute: Sequence[Path | Segment] = ()
    redact: Request | None = None
    words: Sequence[Path] = ()
    review: Path | None = None
    fill: str = "silence"
    keep: Collection[str] = ()
    unclear: str = "stop"
    rename: bool = False
    private: Path | None = None
    force: bool = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_choice("fill", self.fill, FILLS)
        check_choice("policy for unclear speech", self.unclear, UNCLEAR_POLICIES)
        for kept in self.keep:
            check_choice("--keep value", kept, KEEPABLE)
        if self.verifier and not isinstance(self.speakers, int):
            raise UsageError("--verifier finds turns, so it needs a count of --speakers")
        if self.speaker_table and self.strategy is not Strategy.PERM:
            raise UsageError(
                f"--speaker-table keeps each person's voice, which {self.strategy} does not do"
            )
        if self.review and not self.redact:
            raise UsageError("--review writes what --redact finds; give corrected spans to --mute")
        if self.review and self.review.suffix.lower() != ".csv":
            raise UsageError(f"{self.review}: must end in .csv")
        if self.scheduler and not self.private:
            raise UsageError("--scheduler shares out the files of a folder; this is one file")

    @property
    def hides_words(self) -> bool:
        """Whether a transcript would give away what the audio no longer does."""
        return bool(self.mute) or self.redact is not None


def split_names(names: str | Collection[str]) -> list[str]:
    """Take `a,b`, or a list of such."""
    return ",".join([names] if isinstance(names, str) else names).lower().replace(",", " ").split()


@dataclass(frozen=True)
class Converted:
    """A recording that was written: by an earlier run if `resumed`. `seconds` is its new length.

    `muted` are spans, and `turns` those that were found for a count of speakers, both in seconds of
    the input. The spans are `unreviewed` if a model chose any of them. `unclear` is the policy for
    unclear speech, if there was any.
    """

    source: Path
    target: Path
    seconds: float
    voices: int
    warnings: tuple[str, ...]
    muted: tuple[tuple[float, float], ...] = ()
    turns: tuple[tuple[float, float, str], ...] = ()
    unreviewed: bool = False
    resumed: bool = False
    unclear: str = ""


@dataclass(frozen=True)
class Failed:
    """An input for which nothing was written. `error` is one line with a file's name."""

    source: Path
    error: str


@dataclass(eq=False)
class Job:
    """One recording. `name` is its path within the input, or its Kaldi id.

    `turns`, `mutes` and the `secrets` that were found are timed by the input's clock. A job holds
    no key of the user's, so it can go to a worker.
    """

    source: Path = Path()
    target: Path = Path()
    name: str = ""
    speaker: str | None = None
    voices: Voices = field(default_factory=Voices)
    turns: list[Segment] = field(default_factory=list)
    mutes: list[Segment] = field(default_factory=list)
    keep_timing: bool = False
    secrets: list[Segment] = field(default_factory=list)
    outcome: Converted | Failed | None = None
