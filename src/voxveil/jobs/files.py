"""Anonymize a file, a folder or a Kaldi directory."""

import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from voxveil.engine.muting import FILLS
from voxveil.engine.runner import Engine
from voxveil.engine.strategy import Casting, Strategy
from voxveil.errors import UsageError, needs_extra, usable_paths
from voxveil.jobs import annotating, manifest
from voxveil.jobs.call import Call, parse_keep, parse_strategy, private_folder, split_names
from voxveil.jobs.checks import check_call
from voxveil.jobs.corpus import convert_corpus
from voxveil.jobs.lists import withhold_lists
from voxveil.jobs.orders import Notes, Order, Recipe, make_orders, parse_speakers, read_notes
from voxveil.jobs.plan import Plan, make_plan
from voxveil.jobs.renaming import Names, clear_time
from voxveil.jobs.report import Converted, Report
from voxveil.jobs.review import write_review
from voxveil.jobs.task import Done, convert, inspect, prepare
from voxveil.keys import Key
from voxveil.methods import Method, find_method, weakness
from voxveil.redact.request import Request
from voxveil.storage import StrPath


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
    words: StrPath | None = None,
    language: str | None = None,
    review: StrPath | None = None,
    fill: str = "silence",
    keep: str | Collection[str] = (),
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
        mute: A file or a folder of spans, or pairs of times.
        redact: What to find and mute: names, places, organisations, numbers, emails, or all.
        words: A file of further words to find and mute, one on each line.
        language: `en` vouches that the speech is English, if `redact` doubts it.
        review: A table to write with what `redact` found, to be corrected and given to `mute`.
        fill: What replaces a muted span: `silence` or `tone`.
        keep: What to copy unchanged: a video's `picture`, a folder's `lists`.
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
        Request.parse(split_names(redact), _path(words), language),
    )
    if verifier is not None and not isinstance(kind, int):
        raise UsageError("--verifier finds turns, so it needs a count of --speakers")
    recipe = Recipe(kind, _find_verifier(verifier), request, fill == "tone", "picture" in kept)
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
        mute=mute,
        words=_path(words),
        review=_path(review),
        private=(_path(private) or private_folder(target)) if many else None,
        lists="lists" in kept,
        rename=rename,
        force=force,
        scheduler=scheduler,
    )
    with Engine(find_method(method), jobs) as engine:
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
    plan = make_plan(
        call.source,
        call.target,
        lists=call.lists,
        picture=call.recipe.picture,
        speakers=""
        if call.strategy is not Strategy.PERM or call.recipe.speakers
        else "wanted"
        if call.table
        else "needed",
        resumed=bool(call.private and os.path.exists(call.private / manifest.NAME)),
    )
    withhold_lists(plan, call)
    check_call(plan, call)
    notes = read_notes(
        plan.tasks, call.recipe, call.strategy, turns=call.turns, mute=call.mute, table=call.table
    )
    if call.private:
        done, failed, copied = convert_corpus(call, plan, notes, engine, progress)
    else:
        done, failed, copied = [_convert_one(call, plan, notes, engine, progress)], [], []
    if call.review and done:
        write_review(call.review, done, replace=call.force)
    converted = tuple(outcome.converted for _, outcome in done)
    remarks = _remarks(call, plan, converted, bool(copied)) if converted else []
    return Report(
        converted,
        (*plan.failed, *failed),
        tuple(plan.skipped),
        tuple(copied),
        tuple(remarks),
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


def _remarks(call: Call, plan: Plan, converted: Sequence[Converted], copied: bool) -> list[str]:
    perm, several = call.strategy is Strategy.PERM, call.table or call.recipe.speakers
    review = (
        f"Correct {call.review}"
        if call.review
        else "Get its spans with --review FILE, correct them"
    )
    remarks = {
        "File names were kept, and may name the speakers.": not call.rename
        and (call.private is not None or converted[0].target.stem == call.source.stem),
        "Lists were copied, with any names in them.": copied,
        "Each subfolder was taken as one speaker.": perm and not plan.index and not several,
        "A speaker's recordings share a voice, so they can be linked.": perm,
        "The key was not used for voices: rand draws afresh for each file.": call.key is not None
        and call.strategy is Strategy.RAND,
        "Nothing was muted.": call.hides_words and not any(one.muted for one in converted),
        f"The redaction is unreviewed, and may have missed secrets. {review}, and run again with "
        "--mute in place of --redact.": call.recipe.redact is not None,
        f"{call.review} holds the secrets; never publish it.": call.review is not None,
        f"{call.private} links the outputs to the originals; never publish it.": call.private
        is not None,
        "What is said, and its rhythm, can still identify a speaker.": True,
        weakness(call.method): True,
    }
    return [remark for remark, applies in remarks.items() if applies and remark]
