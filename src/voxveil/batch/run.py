"""Anonymize a file, a folder or a Kaldi directory. One file is a batch of one."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from voxveil.batch import annotations, sidecars, workers
from voxveil.batch.manifest import Manifest
from voxveil.batch.names import Names, clear_times
from voxveil.batch.options import check_paths, parse_private, parse_speakers, parse_verifier
from voxveil.batch.plan import Plan, make_plan
from voxveil.batch.report import Report, make_report
from voxveil.batch.resume import Records, settings_of
from voxveil.batch.review import write_review
from voxveil.batch.speakers import assign_voices, identify
from voxveil.engine.runner import Engine
from voxveil.engine.voices import Assignment, Strategy
from voxveil.errors import needs_extra
from voxveil.keys import Key
from voxveil.methods import Steps, find_method
from voxveil.pipeline.job import Options, split_names
from voxveil.pipeline.stages import prepare
from voxveil.redact.request import Request
from voxveil.storage import StrPath, as_path, as_paths


def anonymize(
    source: StrPath,
    target: StrPath,
    *,
    method: str | Steps = "neural",
    strategy: str | None = None,
    key: StrPath | None = None,
    speakers: StrPath | int | None = None,
    speaker_table: StrPath | None = None,
    verifier: StrPath | None = None,
    mute: annotations.Mute | None = None,
    redact: str | Collection[str] = (),
    words: StrPath | Sequence[StrPath] = (),
    language: str | None = None,
    review: StrPath | None = None,
    fill: str = "silence",
    keep: str | Collection[str] = (),
    unclear: str = "stop",
    rename: bool = False,
    private: StrPath | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Report:
    """Write the same words with the same timing in another voice.

    Args:
        source: A file, a folder or a Kaldi directory.
        target: The file or the folder to write. A folder's run goes on where it was stopped.
        method: A voice method's name, with any options as in `vtln:classes=16`, or your own.
        strategy: New voices for each recording (`rand`, the default), `perm` or `const`.
        key: A secret file that keeps those of `perm` and `const` across runs. Created if missing.
        speakers: A file or a folder of turns, `channels`, or how many people speak.
        speaker_table: A table of who is behind each label. It implies `perm`.
        verifier: A speaker verifier in ONNX, which finds turns better than our own encoder.
        mute: A file or a folder of spans, or a list of those and of pairs of times in seconds.
        redact: What to find and mute: names, places, organisations, numbers, emails, or all.
        words: A file of further words to find and mute, one on each line.
        language: `en` vouches that the speech is English, if `redact` takes it for foreign.
        review: A table to write with what `redact` found, to be corrected and given to `mute`.
        fill: What replaces a muted span: `silence` or `tone`.
        keep: What to pass on: a video's `picture`, a folder's `lists`, or the `intonation`.
        unclear: What to do with speech that would come out as nonsense: `stop`, `mute` or `speak`.
        rename: Give files, folders and speakers neutral names.
        private: The folder for the manifest and the names. By default `<target>.private`.
        force: Replace outputs that exist. An input is never replaced.
        jobs: How many cores to use. By default all.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        progress: Called from any thread with the share of the work that is done.

    Raises:
        VoxveilError: If the call is wrong, a model is missing, or `source` is one file and fails.
            The failures in a folder are listed in the report, and the other files are done.

    Example:
        report = voxveil.anonymize("raw", "public", mute="spans.csv", rename=True)
    """
    source, target = Path(source), Path(target)
    options = Options(
        method=method,
        strategy=Strategy.named(strategy or ("rand" if speaker_table is None else "perm")),
        speakers=parse_speakers(speakers),
        speaker_table=as_path(speaker_table),
        verifier=parse_verifier(verifier),
        mute=annotations.parse_mute(mute),
        redact=Request.parse(split_names(redact), as_paths(words), language),
        words=as_paths(words),
        review=as_path(review),
        fill=fill,
        keep=split_names(keep),
        unclear=unclear,
        rename=rename,
        private=parse_private(as_path(private), source, target),
        force=force,
        scheduler=scheduler,
    )
    found = find_method(method, intonation="intonation" in options.keep)
    with Engine(found, jobs, shared=options.private is not None) as engine:
        plan = make_plan(source, target, options)
        check_paths(plan, options, as_path(key))
        annotations.annotate(plan, options)
        _carry_out(plan, options, as_path(key), engine, progress)
    if options.review and plan.done:
        write_review(options.review, plan, options)
    return make_report(plan, options, found.weakness, keyed=key is not None)


def _carry_out(
    plan: Plan,
    options: Options,
    key_file: Path | None,
    engine: Engine,
    progress: Callable[[float], None],
) -> None:
    """Give each job its outcome. Nothing in the output changes until all checks have passed."""
    people = identify(plan, options)
    with ExitStack() as stack:
        run = partial(workers.run_here, engine)
        if options.scheduler:
            with needs_extra("cluster"):
                from voxveil.batch import cluster
            client = stack.enter_context(cluster.connect(options.scheduler))
            run = partial(cluster.run_on, client, plan.target)
        key, records = Key.open(key_file) if key_file else None, None
        if options.private:
            settings = settings_of(options, engine.method)
            manifest = stack.enter_context(Manifest.open(options.private, plan.target, settings))
            records = Records(manifest, plan, options, not engine.method.keeps_timing)
            if options.rename or options.strategy is not Strategy.RAND:
                key = key or Key.open(options.private / "run.key")  # For a run that is resumed.
        key = key or Key()
        names = None
        if options.rename:
            # Single files from different folders may have one name, and go to one folder.
            names = Names(key if records else Key())
            names.rename(plan)
        assign_voices(plan, people, Assignment(options.strategy, key), engine.method)
        lists = names.rename_lists(plan) if names else {}
        due = records.find_due() if records else plan.jobs
        if due and not options.scheduler:
            prepare(engine, options)
        if records:
            records.clear_the_way(names)

        meter = workers.Meter(due, progress)
        started = map(records.start, due) if records else due
        for job in stack.enter_context(closing(run(started, options, meter.advance))):
            if names:
                clear_times([job.target])
            if records:
                records.finish(job)
            meter.advance(job, 1)
        if records and plan.done:
            sidecars.write_lists(plan, lists, records.manifest, options)
    if names and records:
        clear_times([plan.target, *plan.target.rglob("*/")])
