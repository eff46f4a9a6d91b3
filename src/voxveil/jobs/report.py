"""What a job did."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Converted:
    """A recording that was written: by an earlier run if `resumed`.

    `muted` are spans in seconds, and `turns` those that were found for a count of speakers. The
    spans are `unreviewed` if a model chose any of them. `unclear` is the policy for unclear speech,
    if there was any.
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


@dataclass(frozen=True)
class Skipped:
    """A file that is no recording and was left out."""

    source: Path
    reason: str


@dataclass(frozen=True)
class Report:
    """The outcome for each file, and `notes` on what the output still gives away.

    `private` is the folder of the manifest.
    """

    converted: tuple[Converted, ...]
    failed: tuple[Failed, ...]
    skipped: tuple[Skipped, ...]
    copied: tuple[Path, ...]
    notes: tuple[str, ...]
    private: Path | None = None
