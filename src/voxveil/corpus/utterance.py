"""What every format is read into."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Utterance:
    """One speaker's speech: a file, or a `span` of it in seconds. Unknown fields are empty."""

    name: str
    path: Path
    speaker: str
    session: str = ""
    sex: str = ""
    text: str = ""
    emotion: str = ""
    span: tuple[float, float] | None = None
    recording: str = ""


@dataclass(frozen=True)
class Trial:
    """An enrolled speaker, an utterance, and whether it is theirs."""

    speaker: str
    utterance: str
    target: bool


@dataclass(frozen=True)
class Corpus:
    """Utterances, and the enrolment and trial lists if the corpus has its own."""

    root: Path
    utterances: tuple[Utterance, ...]
    enrolments: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()


def parse_sex(text: str) -> str:
    """Return `f`, `m`, or nothing for any other answer."""
    answers = {"f": "f", "female": "f", "woman": "f", "m": "m", "male": "m", "man": "m"}
    return answers.get(text.strip().lower(), "")


def by_speaker(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    """Group utterances, with the speakers in order."""
    groups = defaultdict(list)
    for utterance in sorted(utterances, key=lambda u: (u.speaker, u.session, u.name)):
        groups[utterance.speaker].append(utterance)
    return dict(groups)
