"""A whole audit: check the inputs, examine each protector, write the report."""

import math
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from voxveil.auditing.bench import Bench
from voxveil.auditing.design import Design, make_design
from voxveil.auditing.examine import examine
from voxveil.auditing.protectors import (
    FolderProtector,
    Material,
    MethodProtector,
    Protector,
    Speech,
    Unprotected,
    choose_training,
    in_pieces,
)
from voxveil.auditing.report import check_folder, write_report
from voxveil.auditing.result import Audit
from voxveil.auditing.tasks import Tasks
from voxveil.corpus.load import read_corpus
from voxveil.engine.strategy import Strategy
from voxveil.errors import InputError, ModelError, UsageError, needs_extra, usable_paths
from voxveil.methods import find_method
from voxveil.parallel import Progress, cores
from voxveil.pretrained import verifier as verifiers
from voxveil.storage import StrPath, as_paths

TRAINING_MINUTES, _QUICK_MINUTES = 90, 12
_OVERLAP = 0.5  # Seconds that neighbouring segments may share.


def audit(
    original: StrPath,
    anonymized: StrPath | None = None,
    *,
    method: str | Sequence[str | Protector] = (),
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
        method: Our methods to audit, by name, or protectors of your own.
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
    protectors: list[Protector] = []
    if anonymized is not None:
        if chosen is Strategy.PERM and enrol_anonymized is None:
            raise UsageError("under perm the attacker needs draws of their own: --enrol-anonymized")
        second = None if enrol_anonymized is None else Path(enrol_anonymized)
        protectors.append(FolderProtector(Path(anonymized), second, hidden, chosen, minutes))
    elif hidden or enrol_anonymized is not None:
        raise UsageError("--train-anonymized and --enrol-anonymized need ANONYMIZED too")
    for one in [method] if isinstance(method, str) else dict.fromkeys(method):
        if isinstance(one, str):
            find_method(one)
        protectors.append(
            MethodProtector(one, chosen or Strategy.RAND) if isinstance(one, str) else one
        )
    if language != "en":
        from voxveil.pretrained.recognizer import check_language

        check_language(language)

    with usable_paths():
        if out is not None:
            check_folder(Path(out))
        material = gather(Path(original), others, minutes)
        loaded, notes = _load_verifier(verifier)
        releases = [(one, one.release(material)) for one in protectors or [Unprotected()]]

    design = material.design
    bench = Bench(material, loaded, quick, cores(), progress)
    tasks = Tasks(bench, language)
    examined = [examine(protector, release, bench, tasks) for protector, release in releases]
    targets = int((design.tried & design.own).sum())
    result = Audit(
        [one.finding for one in examined],
        len(design.speakers),
        targets,
        int(design.tried.sum()) - targets,
        Path(verifier or verifiers.DEFAULT).name if loaded else None,
        notes + _notes(design),
    )
    if out is not None:
        progress("Writing the report", 0)
        write_report(Path(out), result, examined, design)
    return result


def gather(original: Path, train: Sequence[Path], minutes: float) -> Material:
    """Read and check the unprotected speech, with up to that many minutes for training."""
    design = make_design(read_corpus(original))
    others = choose_training(train, design, minutes)
    lists = Speech.open(design.enrolments), Speech.open(design.tests)
    material = Material(design, *lists, others, in_pieces(others) if others else None)
    _check_apart(material)
    return material


def _check_apart(material: Material) -> None:
    """Refuse one recording on both sides of a trial, which any attacker would match."""
    enrolled = dict(
        zip((c.digest for c in material.enrolments.clips), material.design.enrolments, strict=True)
    )
    for clip, test in zip(material.tests.clips, material.design.tests, strict=True):
        if clip.digest in enrolled:
            raise InputError(f"{test.path}: is a copy of {enrolled[clip.digest].path}; remove one")
    spans = defaultdict(list)
    for utterance in material.design.enrolments:
        spans[utterance.path, utterance.speaker].append(utterance.span or (0, math.inf))
    for test in material.design.tests:
        start, end = test.span or (0, math.inf)
        if any(min(end, b) - max(start, a) > _OVERLAP for a, b in spans[test.path, test.speaker]):
            raise InputError(f"{test.path}: {test.name} overlaps its speaker's enrolment")


def _load_verifier(name: StrPath | None) -> tuple[verifiers.Verifier | None, list[str]]:
    if name is not None:
        return verifiers.Verifier(verifiers.find_verifier(name)), []
    try:
        return verifiers.Verifier(verifiers.find_verifier(verifiers.DEFAULT)), []
    except ModelError:
        return None, [f"The verifier {verifiers.DEFAULT} could not be loaded, so none was used."]


def _notes(design: Design) -> list[str]:
    notes = [
        "Not tested: wording, accent, background sound, file names, and human listeners.",
        "These attackers train on far less speech than the VoicePrivacy challenge's, so their "
        "EERs cannot be compared with its. No result here shows compliance with any law.",
    ]
    if not design.across_sessions:
        notes.append(
            "Enrolments and tests may come from one recording session, whose room and microphone "
            "can link them too."
        )
    return notes
