"""Build a pool of target voices from a corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance, by_speaker
from voxveil.dsp import Floats, vocoder
from voxveil.dsp.bands import k_means
from voxveil.dsp.warp import pitch_statistics
from voxveil.engine.clips import open_clips
from voxveil.errors import InputError, UsageError
from voxveil.methods.baselines import acoustic, vtln
from voxveil.methods.baselines.pool import CLASSES, MAX_VOICES, SEXES, Pool
from voxveil.parallel import each
from voxveil.storage import StrPath, as_paths, check_output

_MAX_UTTERANCES, _EMBEDDING_FRAMES = 6, 300
# Limits on the mean and the deviation of the log pitch, which creak and hum can throw off.
_PITCH_LIMITS = (np.log(80), 0.08), (np.log(350), 0.28)
_MIN_VOICED_FRAMES, _SAMPLED_FRAMES = 100, 500


@dataclass(frozen=True)
class Pooled:
    """The file, its voices, the speakers in them, and those who are in none."""

    path: Path
    voices: int
    speakers: int
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class _Profile:
    sex: str
    pitch: tuple[float, float]
    shapes: Floats
    embeddings: Floats


def pool(
    corpus: StrPath | Sequence[StrPath],
    out: StrPath,
    *,
    group: int = 4,
    force: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> Pooled:
    """Average each `group` speakers of one sex and similar pitch into a voice, and write them.

    Args:
        corpus: Folders with a subfolder a speaker, tables or Kaldi directories.
        out: The file to write.
        group: How many speakers make one voice.
        force: Replace an output that exists.
        progress: Called with the share of the speakers that is done.

    Raises:
        InputError: If there are too few speakers, or too many.

    Example:
        voxveil.pool("volunteers", "ours.pool")
    """
    paths = as_paths(corpus)
    if group < 1 or not paths:
        raise UsageError("a pool needs a corpus, and groups of 1 or more speakers")
    speakers = by_speaker(u for path in paths for u in read_corpus(path).utterances)
    if len(speakers) > group * MAX_VOICES:
        raise InputError(f"{paths[0]}: would give over {MAX_VOICES} voices; raise --group")
    inputs = [*paths, *(u.path for own in speakers.values() for u in own)]
    check_output(Path(out), inputs, force=force)
    found = dict(zip(speakers, each(_profile, list(speakers.values()), progress), strict=True))
    groups = _groups([profile for profile in found.values() if profile], group)
    if not groups:
        raise InputError(f"{paths[0]}: needs {group} speakers of one sex with voiced speech")
    _average(groups).save(Path(out), replace=force)
    used = {id(profile) for members in groups for profile in members}
    skipped = tuple(name for name, profile in found.items() if id(profile) not in used)
    return Pooled(Path(out), len(groups), sum(map(len, groups)), skipped)


def _profile(utterances: list[Utterance]) -> _Profile | None:
    clips = open_clips(utterances[:: (len(utterances) - 1) // _MAX_UTTERANCES + 1])
    found = vocoder.analyse(np.concatenate([clip.load() for clip in clips]))
    voiced = np.flatnonzero(found.pitch)
    if len(voiced) < _MIN_VOICED_FRAMES:
        return None
    count = max(len(found.pitch) // _EMBEDDING_FRAMES, 1)
    pieces = zip(*(np.array_split(part, count) for part in vars(found).values()), strict=True)
    return _Profile(
        utterances[0].sex,
        pitch_statistics(found.pitch),
        vtln.outlines(found)[voiced[np.arange(_SAMPLED_FRAMES) * len(voiced) // _SAMPLED_FRAMES]],
        np.stack([acoustic.embed(vocoder.Parameters(*piece)) for piece in pieces]),
    )


def _groups(profiles: list[_Profile], size: int) -> list[list[_Profile]]:
    groups = []
    for sex in SEXES:
        own = sorted((p for p in profiles if p.sex == sex), key=lambda profile: profile.pitch)
        if len(own) >= size:
            parts = np.array_split(np.arange(len(own)), len(own) // size)
            groups += [[own[index] for index in part] for part in parts]
    return groups


def _average(groups: list[list[_Profile]]) -> Pool:
    """Return the voices, with a PLDA model of the speakers that is shrunk for want of data."""
    embeddings = [profile.embeddings for group in groups for profile in group]
    means = np.stack([own.mean(0) for own in embeddings])
    residuals = np.concatenate([own - own.mean(0) for own in embeddings])
    within = residuals.T @ residuals / len(residuals)
    within += (0.1 * within.diagonal().mean() + 1e-5) * np.eye(len(within))
    white = np.linalg.inv(np.linalg.cholesky(within)).T
    spread = (means - means.mean(0)) @ white
    between, directions = np.linalg.eigh(spread.T @ spread / len(spread))
    classes = (k_means(np.concatenate([p.shapes for p in group]), CLASSES) for group in groups)
    return Pool(
        np.array([SEXES.index(group[0].sex) for group in groups], np.float32),
        np.array([np.mean([p.pitch for p in group], 0) for group in groups]).clip(*_PITCH_LIMITS),
        np.stack([centres.take(range(CLASSES), 0, mode="wrap") for centres in classes]),
        np.array([np.mean([p.embeddings.mean(0) for p in group], 0) for group in groups]),
        means.mean(0),
        white @ directions,
        between.clip(1e-3, 1e3),
    )
