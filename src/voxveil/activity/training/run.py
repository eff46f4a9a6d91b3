"""One model from a user's recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from voxveil.activity.training import splits
from voxveil.activity.training.fitting import fit
from voxveil.activity.training.presets import ADVERSARY, GATHER, check_beta, find_preset
from voxveil.activity.training.speech import read_speech
from voxveil.activity.training.store import Store, corpus_digest, work_folder
from voxveil.corpus.activities import read_activities
from voxveil.errors import UsageError, usable_paths
from voxveil.parallel import Progress
from voxveil.storage import StrPath, check_exists, check_output


@dataclass(frozen=True)
class Trained:
    """The model's file, name and window. `voiced` are the labels under which talk is reported."""

    path: Path
    identity: str
    seconds: int
    labels: tuple[str, ...]
    voiced: tuple[str, ...]
    validation_f1: float
    warnings: tuple[str, ...]


def train(
    corpus: StrPath,
    *,
    out: StrPath = "activity.model",
    preset: str = "default",
    beta: float | None = None,
    speech: Sequence[StrPath] = (),
    adversary: bool = False,
    talk: Sequence[str] = (),
    force: bool = False,
    progress: Progress = lambda *_: None,
) -> Trained:
    """Train on a folder with a subfolder an activity, a table, or the DCASE layout.

    A run that is stopped goes on when it is repeated.

    Args:
        corpus: Recordings that are labelled with their activity.
        out: The model file to write.
        preset: `default`, or `paper` for the settings of Nelus et al. 2019.
        beta: The weight of the information bound, from 0 to 100. By default the preset's.
        speech: Other speech, all of which the encoder learns to put in one place.
        adversary: Also hide the speakers of `speech` from a network that learns them.
        talk: The activities under which talk is reported, or `["none"]`. By default those that are
            nearly all talk.
        force: Replace an output that exists. An input is never replaced.
        progress: Called with a step's name and the share of it that is done, from 0 to 1.

    Returns:
        The model's file and labels, its window in seconds, and its validation F1 as a fraction.

    Raises:
        UsageError: An option is wrong, or a path does not exist.
        InputError: A recording cannot be read, or an activity has too little sound.
        OutputError: The output exists or cannot be written.

    Example:
        >>> voxveil.activity.train("recordings", out="home.model").labels
    """
    settings, out = find_preset(preset), Path(out)
    if beta is not None:
        settings = replace(settings, beta=check_beta(beta))
    if adversary and not speech:
        raise UsageError("--adversary needs --speech, with a subfolder a speaker")
    if speech:
        settings = replace(settings, gather=GATHER, adversary=ADVERSARY if adversary else 0)
    with usable_paths():
        activities = read_activities(Path(corpus))
    check_exists(*speech)
    spoken = [label for label in activities.labels if label.casefold() in map(str.casefold, talk)]
    if len(spoken) < len(set(talk)) and list(talk) != ["none"]:
        raise UsageError(f"--talk takes none, or some of: {', '.join(activities.labels)}")
    check_output(out, [corpus, *(e.path for e in activities.examples)], force=force)
    work = work_folder(corpus_digest(activities), out)
    with Store.kept_if_stopped(activities, work, progress) as store:
        split = splits.whole(store, splits.find_sessions(activities, store))
        voices = read_speech(speech, store.seconds, labelled=adversary) if speech else None
        named = spoken if talk else None
        model, f1 = fit(
            store, split, settings, seed=0, speech=voices, spoken=named, progress=progress
        )
        model.save(out, replace=force)
    marks = model.weights.get("places.voiced", ())
    voiced = tuple(label for label, mark in zip(model.labels, marks, strict=False) if mark)
    warnings = (*store.warnings, *splits.shared_sessions(activities, store))
    return Trained(out, model.identity.hex(), model.seconds, model.labels, voiced, f1, warnings)
