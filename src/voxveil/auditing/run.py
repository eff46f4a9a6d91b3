"""A whole audit: check the inputs, evaluate each system, write the report."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from voxveil.auditing.dataset import load_dataset
from voxveil.auditing.evaluation import evaluate
from voxveil.auditing.report.files import check_folder, write_report
from voxveil.auditing.results import Audit
from voxveil.auditing.runner import Runner
from voxveil.auditing.systems import FolderSystem, MethodSystem, System, Unprotected
from voxveil.auditing.trials import Trials
from voxveil.auditing.utility import UtilityMeter
from voxveil.engine.voices import Strategy
from voxveil.errors import ModelError, UsageError, needs_extra, usable_paths
from voxveil.methods import find_method
from voxveil.parallel import Progress, cores
from voxveil.pretrained import verifier as verifiers
from voxveil.storage import StrPath, as_paths

TRAINING_MINUTES, _QUICK_MINUTES = 90, 12


def audit(
    original: StrPath,
    anonymized: StrPath | None = None,
    *,
    method: str | Sequence[str | System] = (),
    strategy: str | None = None,
    train: StrPath | Sequence[StrPath] = (),
    train_anonymized: StrPath | Sequence[StrPath] = (),
    enrol_anonymized: StrPath | None = None,
    verifier: StrPath | None = None,
    language: str = "en",
    quick: bool = False,
    out: StrPath | None = None,
    progress: Progress = lambda step, share: None,
) -> Audit:
    """Measure how well attackers who know the method still find the speakers.

    Args:
        original: A folder with a subfolder a speaker, a CSV table, or Kaldi directories.
        anonymized: Another tool's output for it.
        method: Our methods to audit, by name, or systems of your own.
        strategy: How voices are assigned: by our methods (default `rand`), and by the other tool.
        train: Corpora of other speakers for the attacker. Without any, it is cross-validated.
        train_anonymized: The other tool's output for those, with a voice for each utterance.
        enrol_anonymized: The other tool's output for `original`, from a second run.
        verifier: A speaker verifier in ONNX: a file, or a name on the Hugging Face hub.
        language: The spoken language, as a code such as `de`.
        quick: Run fewer attackers on less data. That can show a leak, but never its absence.
        out: A folder for the page, the JSON and the score files.
        progress: Called with a step's name and the share of it that is done.
    """
    with needs_extra("audit"):  # Some of these are needed only after minutes of work.
        for package in ("jinja2", "matplotlib", "scikit-learn", "speechmos", "torch"):
            version(package)
    chosen = None if strategy is None else Strategy.named(strategy)
    minutes = _QUICK_MINUTES if quick else TRAINING_MINUTES
    others, hidden = as_paths(train), as_paths(train_anonymized)
    systems: list[System] = []
    if anonymized is not None:
        if chosen is Strategy.PERM and enrol_anonymized is None:
            raise UsageError("under perm the attacker needs draws of their own: --enrol-anonymized")
        second = None if enrol_anonymized is None else Path(enrol_anonymized)
        systems.append(FolderSystem(Path(anonymized), second, hidden, chosen, minutes))
    elif hidden or enrol_anonymized is not None:
        raise UsageError("--train-anonymized and --enrol-anonymized need ANONYMIZED too")
    for one in [method] if isinstance(method, str) else dict.fromkeys(method):
        if isinstance(one, str):
            find_method(one)
        systems.append(MethodSystem(one, chosen or Strategy.RAND) if isinstance(one, str) else one)
    if language != "en":
        from voxveil.pretrained.recognizer import check_language

        check_language(language)

    with usable_paths():
        if out is not None:
            check_folder(Path(out))
        dataset = load_dataset(Path(original), others, minutes)
        loaded, notes = _load_verifier(verifier)
        anonymizations = [(one, one.release(dataset)) for one in systems or [Unprotected()]]

    trials = dataset.trials
    runner = Runner(dataset, loaded, quick, cores(), progress)
    meter = UtilityMeter(runner, language)
    evaluations = [evaluate(system, data, runner, meter) for system, data in anonymizations]
    targets = int((trials.tried & trials.own).sum())
    result = Audit(
        [one.finding for one in evaluations],
        len(trials.speakers),
        targets,
        int(trials.tried.sum()) - targets,
        Path(verifier or verifiers.DEFAULT).name if loaded else None,
        notes + _notes(trials),
    )
    if out is not None:
        progress("Writing the report", 0)
        write_report(Path(out), result, evaluations, trials)
    return result


def _load_verifier(name: StrPath | None) -> tuple[verifiers.Verifier | None, list[str]]:
    if name is not None:
        return verifiers.Verifier(verifiers.find_verifier(name)), []
    try:
        return verifiers.Verifier(verifiers.find_verifier(verifiers.DEFAULT)), []
    except ModelError:
        return None, [f"The verifier {verifiers.DEFAULT} could not be loaded, so none was used."]


def _notes(trials: Trials) -> list[str]:
    notes = [
        "Not tested: wording, accent, background sound, file names, and human listeners.",
        "These attackers train on far less speech than the VoicePrivacy challenge's, so their "
        "EERs cannot be compared with its. No result here shows compliance with any law.",
    ]
    if not trials.across_sessions:
        notes.append(
            "Enrolments and tests may come from one recording session, whose room and microphone "
            "can link them too."
        )
    return notes
