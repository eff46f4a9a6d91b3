"""Anonymize a file, a folder or a Kaldi directory."""

import shutil
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from voxveil.corpus import kaldi
from voxveil.engine.runner import Engine
from voxveil.engine.strategy import Casting, Strategy
from voxveil.errors import ModelError, OutputError, UsageError, VoxveilError
from voxveil.jobs.plan import Plan, Task, check_targets, make_plan
from voxveil.jobs.report import Converted, Failed, Report
from voxveil.jobs.task import convert, inspect
from voxveil.methods import Method, find_method, weakness
from voxveil.storage import StrPath, atomic

KEEPABLE = ("picture", "lists")


def anonymize(
    source: StrPath,
    target: StrPath,
    *,
    method: str | Method[Any] = "neural",
    strategy: str = "rand",
    key: StrPath | None = None,
    keep: str | Collection[str] = (),
    force: bool = False,
    jobs: int | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Report:
    """Write the same words with the same timing in another voice.

    Args:
        source: A file, a folder or a Kaldi directory.
        target: The file or the folder to write.
        method: A voice method's name, with any options as in `vtln:classes=16`, or your own.
        strategy: A voice for each recording (`rand`), each speaker (`perm`) or all (`const`).
        key: A secret file that keeps those of `perm` and `const` across runs. Created if missing.
        keep: What to copy unchanged: a video's `picture`, a folder's `lists`.
        force: Replace outputs that exist. An input is never replaced.
        jobs: How many cores to use. By default all.
        progress: Called from any thread with the share of the work that is done.

    Raises:
        VoxveilError: If the call is wrong, a model is missing, or `source` is one file and fails.
            The failures in a folder are listed in the report, and the other files are done.
    """
    source, target, key = Path(source), Path(target), None if key is None else Path(key)
    chosen, kept = Strategy.named(strategy), _kept(keep)
    with Engine(find_method(method), jobs) as engine:
        plan = make_plan(
            source,
            target,
            lists="lists" in kept,
            picture="picture" in kept,
            speakers=chosen is Strategy.PERM,
        )
        check_targets(plan, source, target, key, force)
        if not source.is_dir():
            inspect(plan.tasks[0], force=force)
        casting = Casting.open(chosen, key)
        engine.method.prepare()
        run = partial(
            convert, engine=engine, casting=casting, picture="picture" in kept, force=force
        )
        if source.is_dir():
            outcomes = _convert_all(plan.tasks, run, engine, progress)
        else:
            outcomes = [run(plan.tasks[0], progress=progress)]
    converted = [outcome for outcome in outcomes if isinstance(outcome, Converted)]
    failed = plan.failed + [outcome for outcome in outcomes if isinstance(outcome, Failed)]
    copied = _write_lists(plan, converted, failed, force) if converted else []
    notes = _notes(source, plan, chosen, key is not None, bool(copied)) if converted else []
    notes += filter(None, [weakness(method)] if converted else [])
    return Report(tuple(converted), tuple(failed), tuple(plan.skipped), tuple(copied), tuple(notes))


def _kept(keep: str | Collection[str]) -> set[str]:
    names = ",".join([keep] if isinstance(keep, str) else keep).lower().replace(",", " ").split()
    if unknown := set(names).difference(KEEPABLE):
        raise UsageError(f"cannot keep {min(unknown)!r}; choose from {', '.join(KEEPABLE)}")
    return set(names)


def _convert_all(
    tasks: list[Task],
    run: Callable[..., Converted],
    engine: Engine,
    progress: Callable[[float], None],
) -> list[Converted | Failed]:
    sizes = {task: _size(task.source) for task in tasks}
    total, done, counting = max(sum(sizes.values()), 1), 0.0, threading.Lock()

    def attempt(task: Task) -> Converted | Failed:
        reached = 0.0

        def advance(share: float) -> None:
            nonlocal done, reached
            with counting:
                done += max(share - reached, 0) * sizes[task]
                reached = max(share, reached)
                progress(min(done / total, 1))

        try:
            return run(task, progress=advance)
        except ModelError:
            raise
        except VoxveilError as error:
            return Failed(task.source, str(error))
        except Exception as error:  # Whatever one file provokes, the others are still due.
            return Failed(task.source, f"{task.source}: could not be converted ({error!r})")
        finally:
            advance(1)

    # These threads only read and write. On an interruption the engine stops first, and ends them.
    with ThreadPoolExecutor(engine.jobs + 1) as pool, engine:
        return list(pool.map(attempt, tasks))


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _write_lists(
    plan: Plan, converted: list[Converted], failed: list[Failed], force: bool
) -> list[Path]:
    """Write wav.scp and the copies. Return the copies, and add to `failed` those that fail."""
    if plan.index:
        index = {done.target.stem: f"wav/{done.target.name}" for done in converted}
        with atomic(plan.index, replace=force) as temporary:
            temporary.write_bytes(kaldi.format_table(index))
    copied = []
    for source, target in plan.copies:
        try:
            with atomic(target, replace=force) as temporary:
                shutil.copyfile(source, temporary)
            copied.append(target)
        except OutputError as error:
            failed.append(Failed(source, str(error)))
    return copied


def _notes(source: Path, plan: Plan, strategy: Strategy, keyed: bool, copied: bool) -> list[str]:
    notes = {
        "File names were kept, and may name the speakers.": source.is_dir()
        or plan.tasks[0].target.stem == source.stem,
        "Lists were copied as they are, with any names in them.": copied,
        "Each subfolder was taken as one speaker.": strategy is Strategy.PERM and not plan.index,
        "A speaker's recordings share a voice, so they can be linked.": strategy is Strategy.PERM,
        "The key was not used: rand draws afresh for each file.": keyed
        and strategy is Strategy.RAND,
        "What is said, and its rhythm, can still identify a speaker.": True,
    }
    return [note for note, applies in notes.items() if applies]
