"""What an attacker who holds the model and many encodings learns, and what the words lose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.asr.decoder import Decoder
from voxveil.asr.encoding import HEADER_SIZE
from voxveil.asr.laplace import Guarantee
from voxveil.asr.model import Model
from voxveil.asr.states import encoded
from voxveil.auditing.attackers import FUSION, Retrained, pretrained
from voxveil.auditing.dataset import Speech, count_pieces, load_dataset
from voxveil.auditing.features import FRAMES, Features, FeatureSet, extract, extract_sequence
from voxveil.auditing.privacy import summarize
from voxveil.auditing.results import Attack, Null, Pair
from voxveil.auditing.runner import Runner, Tables
from voxveil.auditing.statistics import ScoreTable, nulls
from voxveil.auditing.utility import compare_words
from voxveil.cache import once
from voxveil.corpus.load import read_corpus
from voxveil.dsp import Floats
from voxveil.engine.clips import LONGEST, Clip
from voxveil.errors import UsageError, usable_paths
from voxveil.parallel import Progress, cores
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath, as_paths

Intercept = Callable[[Clip], tuple[Floats, NDArray[np.bool_] | None]]
"""Gives a clip's frames as the attacker sees them, and if they are codes, marks for those."""

_MINUTES = 240
_AVERAGED = 6


@dataclass(frozen=True)
class Audit:
    """`worst` and its `null` are about one utterance. `guarantee` is for one of mean length."""

    model: str
    attacks: list[Attack]
    worst: Attack
    null: Null
    wer: Pair | None
    bits_a_second: float
    device_share: float
    guarantee: Guarantee | None


def audit(
    corpus: StrPath,
    *,
    train: StrPath | Sequence[StrPath],
    model: StrPath | Model = "default",
    progress: Progress = lambda *_: None,
) -> Audit:
    """Train attackers on the encodings of the speakers in `train`, and attack those in `corpus`.

    The model should not have been trained on the speakers in `corpus`.

    Args:
        corpus: A folder with a subfolder a speaker, a table or Kaldi directories.
        train: Such corpora of other speakers.
        model: `default`, `light` or a file from `train`.
        progress: Called with a step's name and the share of it that is done.

    Raises:
        InputError: A corpus cannot be read, or has too few speakers.

    Example:
        >>> voxveil.asr.audit("interviews", train="others").worst.eer
    """
    opened = Model.open(model)
    with usable_paths():
        auditor = Auditor(Path(corpus), as_paths(train), progress)
    return auditor.evaluate(opened, auditor.attack(encodings(opened)))


def encodings(model: Model) -> Intercept:
    """Intercept what the model sends."""
    neck = model.bottleneck
    size = neck.width * neck.codes

    def intercept(clip: Clip) -> tuple[Floats, NDArray[np.bool_] | None]:
        codes = encoded(clip, model).codes
        marks = (codes[..., None] == np.arange(neck.codes)).reshape(len(codes), size)
        return model.vectors(codes), marks if neck.codes else None

    return intercept


def spectra(clip: Clip) -> tuple[Floats, None]:
    """Intercept the filterbank, which protects nothing."""
    return extract(clip, None)[FRAMES].astype(np.float32), None


class Auditor:
    """The trials and the attacker's training speech, for any number of models."""

    def __init__(self, corpus: Path, train: Sequence[Path], progress: Progress) -> None:
        dataset = load_dataset(read_corpus(corpus), train, _MINUTES, quick=True)
        if not dataset.others:
            raise UsageError("the attacker needs other speakers to train on: --train CORPUS")
        self._runner = Runner(dataset, None, False, cores(), progress)
        self.training, self.speech = dataset.others, dataset.enrolments + dataset.tests

    def features(self, intercept: Intercept, speech: Speech, *, cut: bool = False) -> FeatureSet:
        """Measure each clip, or with `cut` its pieces, which show how one speaker varies."""

        def measure(clip: Clip) -> list[Features]:
            frames, marks = intercept(clip)
            return [
                extract_sequence(frames[piece], None if marks is None else marks[piece].sum(0))
                for piece in np.array_split(range(len(frames)), count_pieces(clip) if cut else 1)
            ]

        found = self._runner.map("Listening", measure, speech.clips)
        speakers = [u.speaker for u, own in zip(speech.utterances, found, strict=True) for _ in own]
        return FeatureSet([item for own in found for item in own], speakers)

    def attack(self, intercept: Intercept) -> Tables:
        """Train attackers afresh, and return their scores on the unseen speakers."""
        dataset, training = self._runner.dataset, self.features(intercept, self.training, cut=True)
        enrolled, tests = (self.features(intercept, s) for s in (dataset.enrolments, dataset.tests))
        self._runner.progress("Training the attackers", 0)
        trained = Retrained(training, network=True).score(enrolled, tests)
        tables = {
            (name, scenario): ScoreTable.of(scores, dataset.trials, dataset.trials.lengths[0])
            for scenario, found in (("lazy", pretrained(enrolled, tests)), ("retrained", trained))
            for name, scores in found.items()
        }
        if (averaged := tables[FUSION, "retrained"].averaged(_AVERAGED)) and averaged.usable:
            tables[f"{FUSION}, {averaged.length}", "retrained"] = averaged
        return tables

    @cached_property
    def control(self) -> Tables:
        """The attackers' scores on spectral features."""
        return self.attack(spectra)

    def summarize(self, tables: Tables) -> tuple[list[Attack], Attack, Null]:
        """Return all attacks, the best one on a single utterance, and what chance gives that."""
        attacks = [summarize(*key, t, self.control[key], not t.pooled) for key, t in tables.items()]
        worst = min((a for a in attacks if a.in_headline), key=lambda attack: attack.eer)
        return attacks, worst, nulls(list(tables.values()))[1][worst.length]

    def evaluate(self, model: Model, tables: Tables) -> Audit:
        """Put the words and the size beside the attacks."""
        decoder, clips = Decoder([model], jobs=1), self.speech.clips
        sent = self._runner.map("Encoding", partial(encoded, model=model), clips)
        frames = [len(encoding.codes) for encoding in sent]
        size = HEADER_SIZE * len(frames) + model.bottleneck.width * sum(frames)
        hypotheses = self._runner.map("Reading", decoder.decode, sent)
        return Audit(
            model.identity,
            *self.summarize(tables),
            compare_words(self.speech, self.unsplit, hypotheses, "en"),
            8 * size / max(sum(min(clip.seconds, LONGEST) for clip in clips), 1),
            model.device_share,
            Guarantee.of(model.bottleneck.epsilon, round(np.mean(frames))),
        )

    @cached_property
    def unsplit(self) -> list[str]:
        """What the whole of wav2vec2 reads in the enrolments and the tests, in floating point."""
        recognizer = once(lambda: wav2vec2.Wav2Vec2().transcribe)
        return self._runner.apply("Reading with the unsplit model", recognizer, self.speech.clips)
