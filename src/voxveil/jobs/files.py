"""Anonymize a file, a folder or a Kaldi directory."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from voxveil.engine.muting import FILLS
from voxveil.engine.runner import Engine
from voxveil.engine.strategy import Casting, Strategy
from voxveil.engine.unclear import check_policy
from voxveil.errors import UsageError, needs_extra, usable_paths
from voxveil.jobs import annotating, manifest
from voxveil.jobs.call import Call, parse_keep, parse_strategy, private_folder, split_names
from voxveil.jobs.checks import check_call
from voxveil.jobs.corpus import Outcome, convert_corpus
from voxveil.jobs.lists import withhold_lists
from voxveil.jobs.orders import Notes, Order, Recipe, make_orders, parse_speakers, read_notes
from voxveil.jobs.plan import Plan, make_plan
from voxveil.jobs.remarks import remarks
from voxveil.jobs.renaming import Names, clear_time
from voxveil.jobs.report import Report
from voxveil.jobs.review import write_review
from voxveil.jobs.task import Done, convert, inspect, prepare
from voxveil.keys import Key
from voxveil.methods import Method, find_method, keeping_intonation
from voxveil.redact.request import Request
from voxveil.storage import StrPath, as_paths


def anonymize(
    source: StrPath,
    target: StrPath,
    *,
    method: str | Method[Any] = "neural",
    strategy: str | None = None,
    key: StrPath | None = None,
    speakers: StrPath | int | None = None,
    speaker_table: StrPath | None = None,
    verifier: StrPath | None = None,
    mute: annotating.Mute | None = None,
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
        mute: A file or a folder of spans, or a list of those and of pairs of times.
        redact: What to find and mute: names, places, organisations, numbers, emails, or all.
        words: A file of further words to find and mute, one on each line.
        language: `en` vouches that the speech is English, if `redact` doubts it.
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
    """
    source, target, kept = Path(source), Path(target), parse_keep(keep)
    if fill not in FILLS:
        raise UsageError(f"there is no fill {fill!r}; choose from {', '.join(FILLS)}")
    kind, request = (
        parse_speakers(speakers),
        Request.parse(split_names(redact), as_paths(words), language),
    )
    if verifier is not None and not isinstance(kind, int):
        raise UsageError("--verifier finds turns, so it needs a count of --speakers")
    method = keeping_intonation(method) if "intonation" in kept else method
    tone, picture = fill == "tone", "picture" in kept
    recipe = Recipe(kind, _find_verifier(verifier), request, tone, picture, check_policy(unclear))
    with usable_paths():
        many = source.is_dir()
    if private is not None and not many:
        raise UsageError("--private is for the manifest of a folder, and one file has none")
    call = Call(
        source,
        target,
        method,
        parse_strategy(strategy, speaker_table),
        recipe,
        key=_path(key),
        turns=Path(str(speakers)) if kind == "turns" else None,
        table=_path(speaker_table),
        mute=annotating.parse_mute(mute),
        words=as_paths(words),
        review=_path(review),
        private=(_path(private) or private_folder(target)) if many else None,
        lists="lists" in kept,
        rename=rename,
        force=force,
        scheduler=scheduler,
    )
    with Engine(find_method(method), jobs, shared=many) as engine:
        return _run(call, engine, progress)


def _path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def _find_verifier(name: StrPath | None) -> Path | None:
    if name is None:
        return None
    with needs_extra("audit"):
        from voxveil.pretrained.verifier import find_verifier
    return find_verifier(name).absolute()


def _run(call: Call, engine: Engine, progress: Callable[[float], None]) -> Report:
    by_recording = call.strategy is Strategy.PERM and not call.recipe.speakers
    plan = make_plan(
        call.source,
        call.target,
        lists=call.lists,
        picture=call.recipe.picture,
        speakers=("wanted" if call.table else "needed") if by_recording else "",
        resumed=bool(call.private and os.path.exists(call.private / manifest.NAME)),
    )
    withhold_lists(plan, call)
    check_call(plan, call)
    notes = read_notes(
        plan.tasks, call.recipe, call.strategy, turns=call.turns, mute=call.mute, table=call.table
    )
    if call.private:
        outcome = convert_corpus(call, plan, notes, engine, progress)
    else:
        outcome = Outcome([_convert_one(call, plan, notes, engine, progress)])
    failed = (*plan.failed, *outcome.failed)
    if call.review and outcome.done:
        write_review(call.review, outcome.done, failed, call.private, force=call.force)
    return Report(
        tuple(done.converted for _, done in outcome.done),
        failed,
        tuple(plan.skipped),
        tuple(outcome.copied),
        remarks(call, plan, notes, outcome, getattr(engine.method, "weakness", "")),
        call.private,
    )


def _convert_one(
    call: Call, plan: Plan, notes: Notes, engine: Engine, progress: Callable[[float], None]
) -> tuple[Order, Done]:
    (task,) = plan.tasks
    renamed = task
    if call.rename and task.target != call.target:
        renamed = Names(Key()).rename(plan, call.source, call.target)[task]
    inspect(renamed, force=call.force)
    (order,) = make_orders(
        {task: renamed}, notes, Casting.open(call.strategy, call.key), engine.method
    )
    prepare(engine, call.recipe)
    done = convert(order, call.recipe, engine, force=call.force, progress=progress)
    if call.rename:
        clear_time(renamed.target)
    return order, done
