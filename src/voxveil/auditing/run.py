"""A whole audit: check the inputs, evaluate each system, write the report."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path

from voxveil.auditing.dataset import load_dataset
from voxveil.auditing.evaluation import evaluate
from voxveil.auditing.interviews import read_interviews
from voxveil.auditing.repeats import find_repeats
from voxveil.auditing.report.files import check_folder, write_report, write_telling_words
from voxveil.auditing.results import Audit
from voxveil.auditing.runner import Runner
from voxveil.auditing.systems import FolderSystem, MethodSystem, System, Unprotected
from voxveil.auditing.utility import UtilityMeter
from voxveil.corpus.load import read_corpus
from voxveil.engine.voices import Strategy
from voxveil.errors import ModelError, UsageError, needs_extra, usable_paths
from voxveil.methods import find_method
from voxveil.parallel import Progress, cores
from voxveil.pretrained import verifier as verifiers
from voxveil.storage import StrPath, as_path, as_paths

TRAINING_MINUTES, _QUICK_MINUTES = 90, 12


def audit(
    original: StrPath,
    anonymized: StrPath | None = None,
    *,
    method: str | Sequence[str | System] = (),
    strategy: str | None = None,
    speakers: StrPath | None = None,
    speaker_table: StrPath | None = None,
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
        speakers: A file or a folder of turns. `original` is then a recording or a folder of them.
        speaker_table: A table of who is behind each label of each recording.
        train: Corpora of other speakers for the attacker. Without any, it learns from the
            enrolments alone.
        train_anonymized: The other tool's output for those, with a voice for each utterance.
        enrol_anonymized: The other tool's output for `original`, from a second run.
        verifier: A speaker verifier in ONNX: a file, or a name on the Hugging Face hub.
        language: The spoken language, as a code such as `de`.
        quick: Run fewer attackers on less data. That can show a leak, but never its absence.
        out: A folder for the page, the JSON and the score files. The words that give speakers
            away go to a folder beside it, whose name ends in `.private`.
        progress: Called with a step's name and the share of it that is done.

    Raises:
        VoxveilError: If the call is wrong, or a corpus cannot be read or has too few speakers.

    Example:
        >>> voxveil.audit("interviews", method="neural").findings[0].verdict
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
        second = as_path(enrol_anonymized)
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
            check_folder(Path(out), private=not quick)
        if speakers is None and speaker_table is None:
            corpus, left_out = read_corpus(Path(original)), list[str]()
        else:
            corpus, left_out = read_interviews(original, speakers, speaker_table)
        dataset = load_dataset(corpus, others, minutes, quick=quick)
        loaded, notes = _load_verifier(verifier)
        anonymizations = [(one, one.release(dataset)) for one in systems or [Unprotected()]]

    trials = dataset.trials
    runner = Runner(dataset, loaded, quick, cores(), progress, language)
    meter = UtilityMeter(runner)
    evaluations = [evaluate(system, data, runner, meter) for system, data in anonymizations]
    targets = int((trials.tried & trials.own).sum())
    result = Audit(
        [one.finding for one in evaluations],
        len(trials.speakers),
        targets,
        int(trials.tried.sum()) - targets,
        Path(verifier or verifiers.DEFAULT).name if loaded else None,
        [*left_out, *_notes(runner), *notes],
    )
    if out is not None:
        progress("Writing the report", 0)
        write_report(Path(out), result, evaluations, trials)
        if not quick:
            write_telling_words(Path(out), evaluations)
    return result


def _load_verifier(name: StrPath | None) -> tuple[verifiers.Verifier | None, list[str]]:
    if name is not None:
        return verifiers.Verifier(verifiers.find_verifier(name)), []
    try:
        return verifiers.Verifier(verifiers.find_verifier(verifiers.DEFAULT)), []
    except ModelError:
        return None, [f"The verifier {verifiers.DEFAULT} could not be loaded, so none was used."]


def _notes(runner: Runner) -> Iterator[str]:
    dataset, trials = runner.dataset, runner.dataset.trials
    if shared := len(trials.in_one_session):
        yield (
            f"For {shared} of the speakers, the known and the tested speech may come from one "
            "session. The shared microphone, room and topic help the attacker, who might do "
            "worse with a recording from another day."
        )
    if dataset.training:
        audited = dataset.enrolments + dataset.tests
        repeats = find_repeats(runner.features(dataset.training), runner.features(audited))
        if copies := sorted({dataset.training.utterances[index].name for index in repeats}):
            yield (
                f"{len(copies)} of the training utterances repeat audited audio, such as "
                f"{copies[0]}. That distorts the retrained attackers: remove them and audit again."
            )
    if round(trials.used, 2) < 1:
        yield f"The audit used a sample of {trials.used:.0%} of these people's speech."
    yield "Not tested: background sound, file names, human listeners, and knowledge of the people."
    yield (
        "These attackers train on far less speech than the VoicePrivacy challenge's, so their "
        "EERs cannot be compared with its. No result here shows compliance with any law."
    )
