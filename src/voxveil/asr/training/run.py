"""One model from a user's corpus."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from voxveil.asr.decoder import Decoder
from voxveil.asr.model import Model
from voxveil.asr.states import encoded, hear
from voxveil.asr.training.dataset import Dataset
from voxveil.asr.training.fitting import fit
from voxveil.asr.training.settings import PRESETS, Settings
from voxveil.auditing.dataset import Speech
from voxveil.auditing.utility import compare_words
from voxveil.cache import cache_folder, code_digest, digest
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance
from voxveil.errors import InputError, UsageError, check_choice
from voxveil.parallel import Progress, each
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath, as_paths, check_output

_FINE_TUNING_STEPS = 200
_MIN_UTTERANCES, _MAX_HELD_OUT = 10, 50


@dataclass(frozen=True)
class Trained:
    """The model, and word error rates on utterances that were set aside.

    Their reference is the transcript, or without one the unsplit model's hypothesis.
    """

    path: Path
    identity: str
    device_share: float
    wer: float
    unsplit_wer: float
    cache: Path


def train(
    corpus: StrPath | Sequence[StrPath],
    *,
    out: StrPath = "asr.model",
    preset: str | None = None,
    start: StrPath | Model | None = None,
    force: bool = False,
    progress: Progress = lambda *_: None,
    **changes: Any,
) -> Trained:
    """Train on corpora of English speech, on a GPU if there is one.

    Transcripts are used where there are any. A run that is stopped goes on when it is repeated.

    Args:
        corpus: One or more folders of speakers, tables or Kaldi directories, with 10 utterances or
            more in all.
        out: The model file to write.
        preset: `default`, `light` or `plain`.
        start: A model to go on from, with its bottleneck and without warm steps. It takes no
            preset.
        force: Replace an output that exists. An input is never replaced.
        progress: Called with a step's name and the share of it that is done, from 0 to 1.
        changes: Settings that replace the preset's, such as `layer=10` or `alpha=1`.

    Returns:
        The model's file, and word error rates as fractions.

    Raises:
        UsageError: A setting is unknown, out of range or at odds with another.
        InputError: A corpus cannot be read, or is too small.
        OutputError: The output exists or cannot be written.
        ModelError: The model is damaged, or wav2vec2 cannot be downloaded.

    Example:
        >>> voxveil.asr.train("corpus", out="asr.model", layer=10).wer
    """
    roots, out, first = as_paths(corpus), Path(out), None if start is None else Model.open(start)
    settings = _settings(preset, first, changes)
    utterances = read_corpora(roots)
    if len(utterances) < _MIN_UTTERANCES:
        raise InputError(
            f"{roots[0]}: has {len(utterances)} utterances; training needs {_MIN_UTTERANCES}"
        )
    if settings.alpha and len({u.speaker for u in utterances}) < 2:
        raise InputError(f"{roots[0]}: has one speaker; an adversary needs several")
    read = [] if start is None or isinstance(start, Model) else [start]
    check_output(out, [*roots, *read, *(u.path for u in utterances)], force=force)
    count = min(len(utterances) // _MIN_UTTERANCES, _MAX_HELD_OUT)
    aside = set(np.random.default_rng(0).choice(len(utterances), count, replace=False).tolist())
    held = Speech.open([utterances[index] for index in sorted(aside)])
    rest = Speech.open([u for i, u in enumerate(utterances) if i not in aside])
    model = train_on(rest, settings, progress, first)
    model.save(out, replace=force)
    rates = _validate(model, held)
    return Trained(out, model.identity, model.device_share, *rates, cache_folder("asr"))


def _settings(preset: str | None, start: Model | None, changes: dict[str, Any]) -> Settings:
    if start is None:
        check_choice("preset", preset or "default", PRESETS)
        return PRESETS[preset or "default"].but(**changes)
    if preset is not None:
        raise UsageError("--start brings its own bottleneck, so it takes no --preset")
    old = start.bottleneck
    if old.variational and "beta" not in changes:
        raise UsageError("the model to start from is variational, and needs its --beta again")
    settings = Settings(old, 0, _FINE_TUNING_STEPS).but(**changes)
    fixed = ["layer", "dimensions", "untimed", "shortcut"]
    if old.codes:
        fixed += ["codes", "groups"]
    for name in fixed:
        if getattr(old, name) != getattr(settings.bottleneck, name):
            raise UsageError(f"{name} cannot change in a model that training starts from")
    return settings


def read_corpora(roots: Sequence[Path]) -> list[Utterance]:
    """Read several corpora. One name in two of them is two people."""
    if not roots:
        raise UsageError("training needs a corpus")
    return [
        replace(u, speaker=f"{index}/{u.speaker}")
        for index, root in enumerate(roots)
        for u in read_corpus(root).utterances
    ]


def train_on(
    speech: Speech, settings: Settings, progress: Progress, start: Model | None = None
) -> Model:
    """Fill the cache, and train."""
    layer = settings.bottleneck.layer
    each(lambda clip: len(hear(clip, layer)), speech.clips, partial(progress, "Listening"))
    utterances = [u if settings.transcripts else replace(u, text="") for u in speech.utterances]
    dataset = Dataset(utterances, lambda index: hear(speech.clips[index], layer))
    labels = [(u.speaker, u.text) for u in speech.utterances]
    clips, code = [clip.digest for clip in speech.clips], code_digest("asr/training", "learn")
    name = digest(clips, labels, settings, start and start.identity, code)
    folder = cache_folder("asr") / name
    model = fit(dataset, settings, folder, partial(progress, "Training"), start)
    shutil.rmtree(folder, ignore_errors=True)
    return model


def _validate(model: Model, speech: Speech) -> tuple[float, float]:
    decoder, layer = Decoder([model]), model.bottleneck.layer
    unsplit = [wav2vec2.spell(hear(clip, layer)["logits"].argmax(1)) for clip in speech.clips]
    ours = [decoder.decode(encoded(clip, model)) for clip in speech.clips]
    wer = compare_words(speech, unsplit, ours, "en")
    return (wer.anonymized, wer.original) if wer else (0, 0)
