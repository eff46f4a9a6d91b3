"""What the audit finds, what can be inferred about strangers, and the price of intonation."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.default.common import converted, header, learners, row, verifier
from voxveil.auditing import privacy, run, statistics
from voxveil.auditing.dataset import Speech, load_dataset
from voxveil.auditing.features import FeatureSet, extract
from voxveil.auditing.report.text import percent
from voxveil.auditing.runner import Runner
from voxveil.auditing.systems import MethodSystem
from voxveil.auditing.trials import in_turn
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance
from voxveil.dsp.pitch import pitch
from voxveil.engine.clips import RATE
from voxveil.engine.voices import Strategy
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.utility import pitch_correlation
from voxveil.parallel import cores, each

MELODIC = "neural:keep=intonation"

_each = partial(each, progress=lambda _: None)


@cache
def _runner(data: Path) -> Runner:
    others = [data / "librispeech" / name for name in ("train", "crowd")]
    dataset = load_dataset(data / "kaldi/eval", others, run.TRAINING_MINUTES)
    return Runner(dataset, verifier(), False, cores(), lambda *_: None)


def attacks(data: Path, method: str, strategy: Strategy) -> None:
    """Run the attackers of `voxveil audit`."""
    runner = _runner(data)
    tables = runner.attack(MethodSystem(method, strategy).release(runner.dataset))
    controls = {
        name: table for (name, _), table in runner.attack(runner.dataset.unprotected()).items()
    }
    header(f"EER of `{method}`, {strategy}", "Scenario", "Original", "Anonymized")
    for (name, scenario), table in tables.items():
        row(name, scenario, percent(controls[name].eer()), percent(table.eer(), table.interval()))
    for several in (False, True):
        own = [
            t for (n, s), t in tables.items() if s == "retrained" and ("utterances" in n) <= several
        ]
        null = statistics.null(own)
        title = f"Null of the lowest, {'with' if several else 'without'} averaging"
        row(title, "retrained", "", f"{percent(null.eer)}; p = {null.p:.3f}")


def _observed(speech: Speech) -> FeatureSet:
    items = _each(partial(extract, verifier=verifier()), speech.clips)
    return FeatureSet(items, [u.speaker for u in speech.utterances])


def _recall(title: str, speech: Speech, labels: list[str], method: str, *, retrain: bool) -> None:
    sides = _observed(speech), _observed(converted(speech, method))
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
    speech = _runner(data).dataset.tests
    tracks = (
        _each(lambda clip: pitch(clip.load(), rate=RATE), side.clips)
        for side in (speech, converted(speech, method))
    )
    values = np.array([value or 0 for value in map(pitch_correlation, *tracks)])
    speakers = [u.speaker for u in speech.utterances]
    low, high = bootstrap(lambda weights: np.average(values, weights=weights), speakers)
    row("Pitch correlation", 1, f"{values.mean():.2f} ({low:.2f} to {high:.2f})")


def main(data: Path) -> None:
    for strategy in (Strategy.RAND, Strategy.CONST):
        attacks(data, "neural", strategy)
    inferences(data, "neural")


def intonation(data: Path) -> None:
    inferences(data, MELODIC)
    attacks(data, MELODIC, Strategy.RAND)
