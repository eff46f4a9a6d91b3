"""Score another system's trials."""

from dataclasses import dataclass
from pathlib import Path

from voxveil.corpus import kaldi
from voxveil.errors import InputError
from voxveil.metrics import disclosure
from voxveil.metrics.detection import eer
from voxveil.storage import StrPath


@dataclass(frozen=True)
class Scored:
    """The measures of `voxveil.metrics`, and the numbers of trials."""

    eer: float
    cllr: float
    min_cllr: float
    linkability: float
    zebra_expected: float
    zebra_worst: float
    target_trials: int
    other_trials: int


def score(scores: StrPath, trials: StrPath) -> Scored:
    """Measure a Kaldi score file against a trial list. Their order does not matter."""
    table = kaldi.read_scores(Path(scores))
    truth: dict[tuple[str, str], bool] = {}
    for trial in kaldi.read_trials(Path(trials)):
        pair = trial.speaker, trial.utterance
        if pair not in table:
            raise InputError(f"{scores}: has no score for {' '.join(pair)}")
        if truth.setdefault(pair, trial.target) != trial.target:
            raise InputError(f"{trials}: calls {' '.join(pair)} both target and nontarget")
    values, labels = [table[pair] for pair in truth], list(truth.values())
    if len(set(labels)) < 2:
        raise InputError(f"{trials}: needs both target and nontarget trials")
    measures = eer, disclosure.cllr, disclosure.min_cllr, disclosure.linkability
    rate, cllr, min_cllr, linkability = (measure(values, labels) for measure in measures)
    counts = labels.count(True), labels.count(False)
    return Scored(rate, cllr, min_cllr, linkability, *disclosure.zebra(values, labels), *counts)
