"""What can be inferred about strangers, with and without their intonation."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.default.common import converted, header, learners, row, verifier
from voxveil.auditing import privacy
from voxveil.auditing.dataset import Speech
from voxveil.auditing.features import FeatureSet, extract
from voxveil.auditing.report.text import percent
from voxveil.auditing.trials import in_turn, make_trials
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance
from voxveil.dsp.pitch import pitch
from voxveil.engine.clips import RATE
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import pitch_correlation
from voxveil.parallel import each

MELODIC = "neural:keep=intonation"

_each = partial(each, progress=lambda _: None)


def _features(speech: Speech) -> FeatureSet:
    items = _each(partial(extract, verifier=verifier()), speech.clips)
    return FeatureSet(items, [u.speaker for u in speech.utterances])


def _recall(title: str, speech: Speech, labels: list[str], method: str, *, retrain: bool) -> None:
    sides = _features(speech), _features(converted(speech, method))
    found = privacy.trait_recall(*sides, labels, retrain=retrain)
    row(title, percent(found.original), percent(found.anonymized, found.interval))


def inferences(data: Path, method: str) -> None:
    """The mapper was trained on none of these speakers. Classifiers are cross-validated."""
    crowd = [replace(u, span=(0, 6)) for u in read_corpus(data / "librispeech/crowd").utterances]
    header(f"Mean recall under `{method}`", "Original", "Anonymized")
    _recall("Sex", Speech.open(crowd), [u.sex for u in crowd], method, retrain=True)
    foreign = in_turn(learners(data))[:66]
    both = Speech.open([replace(u, span=(0, 3)) for u in foreign + crowd[:66]])
    _recall("Accent", both, ["learner"] * len(foreign) + ["native"] * 66, method, retrain=True)
    paths = sorted((data / "emotion").glob("*/*"))
    acted = Speech.open([Utterance(path.stem, path, path.stem[:2]) for path in paths])
    for title, retrain in (("Emotion, learnt on originals", False), ("Emotion, retrained", True)):
        _recall(title, acted, [path.parent.name for path in paths], method, retrain=retrain)
    speech = Speech.open(make_trials(read_corpus(data / "kaldi/eval")).tests)
    tracks = (
        _each(lambda clip: pitch(clip.load(), rate=RATE), side.clips)
        for side in (speech, converted(speech, method))
    )
    values = np.array([value or 0 for value in map(pitch_correlation, *tracks)])
    speakers = [u.speaker for u in speech.utterances]
    low, high = bootstrap(lambda weights: np.average(values, weights=weights), speakers)
    row("Pitch correlation", 1, f"{values.mean():.2f} ({low:.2f} to {high:.2f})")


def main(data: Path) -> None:
    inferences(data, "neural")


def intonation(data: Path) -> None:
    inferences(data, MELODIC)
