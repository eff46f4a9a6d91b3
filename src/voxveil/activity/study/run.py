"""The sweep from end to end."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from joblib import Parallel, delayed

from voxveil.activity.study import attacks, figure
from voxveil.activity.study.result import BOTTLENECK, GATE, LABEL_ONLY, REFERENCE, Point, Sweep
from voxveil.activity.study.summary import summarize
from voxveil.activity.study.trial import GATED, LABEL, PLAIN, Setting, run_trial
from voxveil.activity.training import splits
from voxveil.activity.training.presets import ADVERSARY, GATHER, Preset, check_beta, find_preset
from voxveil.activity.training.speech import Speech, read_speech
from voxveil.activity.training.store import Store, corpus_digest, work_folder
from voxveil.corpus.activities import read_activities
from voxveil.errors import InputError, UsageError, usable_paths
from voxveil.learn.loop import best_device
from voxveil.parallel import Progress, cores
from voxveil.storage import StrPath, atomic, check_exists

BETAS = (0, 0.001, 0.01, 0.1)

_ATTACK_REPEATS = 10  # Of each attack, over all of a design's models.
_MAX_SPEAKERS, _MAX_SEEDS, _MAX_WORKERS = 108, 100, 4


def sweep(
    corpus: StrPath,
    *,
    attack: StrPath,
    beta: Sequence[float] = (),
    seeds: int = 3,
    fold: Sequence[int] = (),
    preset: str = "default",
    speech: Sequence[StrPath] = (),
    budget: float = 5,
    out: StrPath = "voxveil-sweep",
    progress: Progress = lambda *_: None,
) -> Sweep:
    """Cross-validate each beta and the references, attack them, and write the figure to `out`.

    Args:
        corpus: Recordings that are labelled with their activity.
        attack: Speech to attack, with a subfolder a speaker. It needs six speakers with ten windows
            each.
        beta: The weights of the information bound to try, beside the preset's. By default 0, 0.001,
            0.01 and 0.1.
        seeds: Trainings on each fold, from 1 to 100.
        fold: The folds to use, counted from 1. By default all.
        preset: `default` or `paper`.
        speech: Speech of other people than those of `attack`. The two ways to train on it are then
            measured too.
        budget: The percentage points of F1 above chance that an attacker may reach.
        out: The folder for `sweep.json` and `sweep.png`, which are replaced.
        progress: Called with a step's name and the share of it that is done, from 0 to 1.

    Returns:
        Each design with its figures, as fractions with 95% intervals.

    Raises:
        UsageError: An option is wrong, or `speech` and `attack` share a speaker.
        InputError: A recording cannot be read, or there are too few sessions or speakers.
        OutputError: The results cannot be written.

    Example:
        >>> voxveil.activity.sweep("recordings", attack="speakers", seeds=1).recommended
    """
    base, out = find_preset(preset), Path(out)
    designs = _designs(base, [check_beta(value) for value in beta or BETAS], bool(speech))
    if not 1 <= seeds <= _MAX_SEEDS or not 0 <= budget <= 100:
        raise UsageError(f"--seeds must be from 1 to {_MAX_SEEDS}, and --budget from 0 to 100")
    with usable_paths():
        activities = read_activities(Path(corpus))
        check_exists(attack, *speech)
        out.mkdir(parents=True, exist_ok=True)
    known = range(1, splits.fold_count(activities) + 1)
    if not set(folds := sorted(set(fold or known))) <= set(known):
        raise UsageError(f"{corpus}: has the folds 1 to {known[-1]}")
    name = corpus_digest(activities)
    work = work_folder(name, out)
    with Store.kept_if_stopped(activities, work, progress) as store:
        sessions = splits.find_sessions(activities, store)
        runs = [
            (splits.fold(activities, store, sessions, number - 1, seed), seed)
            for number, seed in product(folds, range(seeds))
        ]
        progress("reading the speech", 0)
        voices = _voices(attack, speech, store.seconds)
        setting = Setting(name, store, sessions, *voices, math.ceil(_ATTACK_REPEATS / len(runs)))
        points = _measure(setting, designs, runs, progress)
    design = BOTTLENECK + GATE if base.gate else BOTTLENECK
    offered = [point for point in points if point.design == design]
    chance = 1 / attacks.GROUP
    result = Sweep(
        preset,
        len(folds),
        seeds,
        len(setting.attacked.names),
        chance,
        budget / 100,
        points[0],
        next(point for point in offered if point.beta == base.beta),
        recommend(offered, chance + budget / 100),
        points,
        [
            *store.warnings,
            *splits.shared_sessions(activities, store),
            *_warnings(setting.attacked, points[0], chance),
        ],
    )
    with atomic(out / "sweep.json") as numbers, atomic(out / "sweep.png") as picture:
        numbers.write_text(json.dumps(result.as_json(), indent=1), encoding="utf-8")
        figure.draw(result, picture)
    return result


def recommend(points: Sequence[Point], limit: float) -> Point | None:
    """Of the points that hold every attack to `limit`, take the best on validation data.

    A larger beta is preferred if it costs under one point, since it guards what no attack tried.
    """
    safe = [p for p in points if max(found.value for found in p.attacks.values()) <= limit]
    best = max((point.validation_f1 for point in safe), default=0)
    close = (point for point in safe if point.validation_f1 >= best - 0.01)
    return max(close, key=lambda point: point.beta or 0, default=None)


def _designs(base: Preset, betas: list[float], with_speech: bool) -> list[tuple[str, Preset]]:
    designs = [(REFERENCE, replace(base, beta=None, gate=False))]
    designs += [(BOTTLENECK, replace(base, beta=b)) for b in sorted({*betas, base.beta or 0})]
    if with_speech:
        ungated = replace(base, gate=False)
        designs.append((f"{BOTTLENECK} + adversary", replace(ungated, adversary=ADVERSARY)))
        designs.append((f"{BOTTLENECK} + speech", replace(ungated, gather=GATHER)))
    return designs


def _voices(
    attack: StrPath, speech: Sequence[StrPath], seconds: int
) -> tuple[Speech, Speech | None]:
    fewest = attacks.FEWEST_WINDOWS
    attacked = read_speech([attack], seconds, most_speakers=_MAX_SPEAKERS, fewest=fewest)
    if len(attacked.names) < attacks.GROUP:
        raise InputError(f"{attack}: needs {attacks.GROUP} speakers with {fewest * seconds} s each")
    extra = read_speech(speech, seconds) if speech else None
    if extra and (both := set(extra.names) & set(attacked.names)):
        raise UsageError(f"{attack}: speaker {min(both)} is also in --speech; keep them apart")
    return attacked, extra


def _measure(
    setting: Setting,
    designs: list[tuple[str, Preset]],
    runs: list[tuple[splits.Split, int]],
    progress: Progress,
) -> list[Point]:
    workers = min(cores(), _MAX_WORKERS) if best_device().type == "cpu" else 1
    jobs = [
        delayed(run_trial)(setting, split, preset, seed)
        for (_, preset), (split, seed) in product(designs, runs)
    ]
    done = []
    # No memory maps: they would put the speech in a folder that others can read.
    with Parallel(workers, return_as="generator", max_nbytes=None) as parallel:
        for trial in parallel(jobs):
            done.append(trial)
            progress("training and attacking", len(done) / len(jobs))
    reference, points = [trial[PLAIN] for trial in done[: len(runs)]], []
    for index, (design, preset) in enumerate(designs):
        own = done[index * len(runs) : (index + 1) * len(runs)]
        for way in own[0]:
            title = {PLAIN: design, GATED: design + GATE, LABEL: LABEL_ONLY}[way]
            points.append(summarize(title, preset.beta, [t[way] for t in own], reference, setting))
    return points


def _warnings(speech: Speech, reference: Point, chance: float) -> Iterator[str]:
    if not attacks.balanced(speech.sexes):
        yield "The speakers' sexes are not known or not mixed, so the groups ignore them."
    if not reference.eers:
        yield "There are too few speakers for the open-set attack."
    if reference.attacks["single"].interval[0] <= chance:
        yield "The attackers fail even on the deterministic features, so they prove nothing."
