"""Score another system's trials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from voxveil.corpus.trials import read_scored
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
    """Measure a Kaldi score file against a trial list. Their order does not matter.

    Args:
        scores: Lines of speaker, utterance and score. A higher score means the same speaker.
        trials: Lines of speaker, utterance, and `target` or `nontarget`.

    Returns:
        The measures. Rates are fractions.

    Raises:
        InputError: A file is damaged, or a trial has no score.

    Example:
        >>> voxveil.score("scores", "trials").eer
    """
    values, labels = read_scored(Path(scores), Path(trials))
    if labels.all() or not labels.any():
        raise InputError(f"{trials}: needs both target and nontarget trials")
    # Once sorted, the scores cost each measure little more than a pass.
    values = np.concatenate([np.sort(values[kind]) for kind in (labels, ~labels)])
    order, targets = values.argsort(kind="stable"), int(labels.sum())
    values, labels = values[order], order < targets
    measures = eer, disclosure.cllr, disclosure.min_cllr, disclosure.linkability
    rate, cllr, min_cllr, linkability = (measure(values, labels) for measure in measures)
    counts = targets, len(labels) - targets
    return Scored(rate, cllr, min_cllr, linkability, *disclosure.zebra(values, labels), *counts)
