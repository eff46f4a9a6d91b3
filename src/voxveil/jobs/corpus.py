"""Convert many files under a manifest, here or on a cluster."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from voxveil.cache import digest
from voxveil.engine.runner import Engine
from voxveil.engine.strategy import Casting, Strategy
from voxveil.errors import UsageError, needs_extra
from voxveil.jobs import lists, renaming, resuming
from voxveil.jobs.call import Call
from voxveil.jobs.checks import check_renamed
from voxveil.jobs.manifest import Manifest
from voxveil.jobs.orders import Notes, Order, make_orders
from voxveil.jobs.plan import Plan
from voxveil.jobs.report import Failed
from voxveil.jobs.task import Done, prepare
from voxveil.jobs.workers import run_here
from voxveil.keys import Key
from voxveil.storage import atomic

_OWN_KEY = "run.key"


@dataclass(frozen=True)
class Outcome:
    """What is done, by this run or an earlier one, and the `strangers` in the folder besides."""

    done: list[tuple[Order, Done]]
    failed: Sequence[Failed] = ()
    copied: Sequence[Path] = ()
    strangers: Sequence[Path] = ()


def convert_corpus(
    call: Call, plan: Plan, notes: Notes, engine: Engine, progress: Callable[[float], None]
) -> Outcome:
    """Do what is due."""
    assert call.private is not None
    settings, keyed = _settings(call, engine), call.strategy is not Strategy.RAND
    with ExitStack() as stack:
        if call.scheduler:
            with needs_extra("cluster"):
                from voxveil.jobs import cluster
            client = stack.enter_context(cluster.connect(call.scheduler))
        key = Key.open(call.key) if call.key else None
        manifest = stack.enter_context(Manifest.open(call.private, call.target, settings))
        key = key or (Key.open(call.private / _OWN_KEY) if keyed or call.rename else Key())
        names = renaming.Names(key) if call.rename else None
        tasks = (
            names.rename(plan, call.source, call.target) if names else {t: t for t in plan.tasks}
        )
        if names:
            check_renamed(plan, tasks.values())
        orders = make_orders(tasks, notes, Casting(call.strategy, key), engine.method)
        if names:  # The order in which files are made would tell that of their old names.
            orders.sort(key=lambda order: str(order.task.target))
        work = resuming.sort_orders(
            orders, manifest, digest(settings), call.recipe.unclear, keyed=keyed, force=call.force
        )
        if plan.index and work.blocked:
            raise UsageError(work.blocked[0].error)
        expected = [
            *(order.task.target for order in orders),
            *(path for _, path in plan.copies),
            *filter(None, [plan.index]),
        ]
        hiding = call.rename or call.hides_words
        others = resuming.strangers(
            manifest, call.target, expected, work.earlier, digest(settings), hiding=hiding
        )
        if work.due and not call.scheduler:
            prepare(engine, call.recipe)
        _write_mapping(call.private, names)
        lists.clear_lists(plan, manifest, call.target, force=call.force)
        work.clear(manifest)
        manifest.refuse((one.source, one.error) for one in plan.failed + work.blocked)

        meter, outcomes = _Meter(work.due, progress), {o.task: done for o, done in work.kept}
        if call.scheduler:
            running = cluster.run_on(
                client, work.hand_out(manifest), call.recipe, call.method, call.target
            )
        else:
            running = run_here(
                work.hand_out(manifest),
                call.recipe,
                engine,
                force=call.force,
                progress=meter.advance,
            )
        failures = {}
        for order, outcome in stack.enter_context(closing(running)):
            if isinstance(outcome, Failed):
                failures[order.task] = outcome
            else:
                outcomes[order.task] = outcome
                if names:
                    renaming.clear_time(order.task.target)
            resuming.record(manifest, order, outcome)
            meter.advance(order, 1)
        done = [(order, outcomes[order.task]) for order in orders if order.task in outcomes]
        failed = work.blocked + [failures[order.task] for order in orders if order.task in failures]
        converted = [outcome.converted for _, outcome in done]
        listed = (
            list(lists.write_lists(plan, converted, manifest, names, force=call.force))
            if done
            else []
        )
        if listed:
            _write_mapping(call.private, names)
    for folder, _, _ in os.walk(call.target) if names else ():
        renaming.clear_time(Path(folder))
    failed += [one for one in listed if isinstance(one, Failed)]
    return Outcome(done, failed, [one for one in listed if isinstance(one, Path)], others)


def _settings(call: Call, engine: Engine) -> dict[str, Any]:
    method = engine.method
    return {
        "voxveil": version("voxveil"),
        "method": call.method
        if isinstance(call.method, str)
        else f"{type(method)} {getattr(method, '__dict__', '')}",
        "pool": repr(getattr(method, "pool", "")),
        "strategy": call.strategy.value,
        "rename": call.rename,
        "mute": bool(call.mute),
        # A policy for unclear speech changes only the files that have some.
        **{name: value for name, value in asdict(call.recipe).items() if name != "unclear"},
    }


def _write_mapping(private: Path, names: renaming.Names | None) -> None:
    if names:
        path = private / renaming.MAPPING
        content = names.table(path)
        with atomic(path, mode=0o600) as temporary:
            temporary.write_bytes(content)


class _Meter:
    """The share of all bytes that is done."""

    def __init__(self, orders: Sequence[Order], progress: Callable[[float], None]) -> None:
        self._sizes = {order.task.name: order.task.state[0] + 1 for order in orders}
        self._reached: dict[str, float] = {}
        self._total, self._done = sum(self._sizes.values()), 0.0
        self._progress, self._counting = progress, threading.Lock()

    def advance(self, order: Order, share: float) -> None:
        name = order.task.name
        with self._counting:
            if (gain := share - self._reached.get(name, 0)) > 0:
                self._reached[name] = share
                self._done += gain * self._sizes[name]
                self._progress(min(self._done / self._total, 1))
