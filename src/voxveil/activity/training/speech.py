"""A corpus of speech, cut into a sensor's windows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.activity.features import BANDS, FRAME_RATE, RATE, logarithm, windows
from voxveil.activity.training.store import Indices
from voxveil.auditing.trials import in_turn
from voxveil.cache import cached, code_digest, digest
from voxveil.corpus import folder
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance, by_speaker
from voxveil.engine.clips import LONGEST, Clip, open_clips
from voxveil.errors import InputError, usable_paths
from voxveil.media.read import probe
from voxveil.parallel import each
from voxveil.storage import StrPath

MOST_WINDOWS = 10_000


@dataclass(frozen=True)
class Speech:
    """Log energies, and each window's speaker as an index into `names` and `sexes`."""

    digest: str
    logs: NDArray[np.float16]
    speakers: Indices
    names: tuple[str, ...]
    sexes: tuple[str, ...]


def read_speech(
    paths: Sequence[StrPath],
    seconds: int,
    *,
    labelled: bool = True,
    most_speakers: int = 1000,
    fewest: int = 1,
) -> Speech:
    """Join each speaker's utterances and cut them up. Keep those who fill `fewest` windows."""
    with usable_paths():
        utterances = [u for path in paths for u in _utterances(Path(path), labelled)]
    groups = list(by_speaker(utterances).values())
    groups = groups[:: math.ceil(len(groups) / most_speakers)]
    chosen = in_turn(u for own in groups for u in own)[:MOST_WINDOWS]
    parts = by_speaker(part for utterance in chosen for part in _parts(utterance))
    most = MOST_WINDOWS // len(parts)

    def cut(own: list[Utterance]) -> tuple[str, NDArray[np.float16]]:
        clips = open_clips(own[: 4 * most])
        code = code_digest("activity/features.py", "activity/training/speech.py", "dsp")
        name = digest([clip.digest for clip in clips], seconds, most, code)
        return name, cached(name, lambda: {"logs": _windows(clips, seconds)[:most]})["logs"]

    found = dict(zip(parts, each(cut, list(parts.values())), strict=True))
    kept = {name: logs for name, (_, logs) in found.items() if len(logs) >= fewest}
    if len(kept) < (2 if labelled else 1):
        raise InputError(f"{paths[0]}: has too few speakers with {fewest * seconds} s of speech")
    return Speech(
        digest([name for name, _ in found.values()], fewest),
        np.concatenate(list(kept.values())),
        np.repeat(np.arange(len(kept)), [len(logs) for logs in kept.values()]),
        tuple(kept),
        tuple(parts[name][0].sex for name in kept),
    )


def _utterances(path: Path, labelled: bool) -> Sequence[Utterance]:
    """Without labels any folder will do, and each of its subfolders stands for a speaker."""
    files = [] if labelled or not path.is_dir() else folder.recordings(path)
    return [Utterance(str(f), f, str(f.parent)) for f in files] or read_corpus(path).utterances


def _parts(utterance: Utterance) -> list[Utterance]:
    """Cut a long recording into spans that a clip can hold."""
    length = 0 if utterance.span else probe(utterance.path).tracks[0].seconds
    starts = range(0, math.ceil(length - 1), LONGEST)
    return [replace(utterance, span=(s, s + LONGEST)) for s in starts] or [utterance]


def _windows(clips: list[Clip], seconds: int) -> NDArray[np.float16]:
    blocks = (clip.load()[:, None] for clip in clips)
    whole = [logarithm(e[0]) for e, length in windows(blocks, RATE, seconds) if length == seconds]
    return np.array(whole, np.float16).reshape(-1, seconds * FRAME_RATE + 1, BANDS)
