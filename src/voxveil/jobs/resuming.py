"""Decide which outputs can stay, and record the new ones."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path
from typing import Any

from voxveil.cache import digest
from voxveil.corpus import folder
from voxveil.corpus.span import Span
from voxveil.errors import UsageError
from voxveil.jobs.manifest import WRITTEN, Manifest
from voxveil.jobs.orders import Order
from voxveil.jobs.plan import Task
from voxveil.jobs.report import Converted, Failed
from voxveil.jobs.task import Done
from voxveil.media.formats import FORMATS


@dataclass
class Sorted:
    """Orders that are due, those whose outputs stay, and those that something is in the way of."""

    due: list[Order] = field(default_factory=list)
    kept: list[tuple[Order, Done]] = field(default_factory=list)
    blocked: list[Failed] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)
    earlier: list[str] = field(default_factory=list)
    entries: dict[Task, dict[str, str]] = field(default_factory=dict)

    def clear(self, manifest: Manifest) -> None:
        """Delete what the due orders replace, so that no failure leaves it in the folder."""
        for name in self.stale:
            manifest.remove(name)

    def hand_out(self, manifest: Manifest) -> Iterator[Order]:
        """Yield the due orders, and note each as it starts."""
        for order in self.due:
            manifest.start(self.entries[order.task])
            yield order


def sort_orders(
    orders: Sequence[Order],
    manifest: Manifest,
    settings: str,
    unclear: str,
    *,
    keyed: bool,
    force: bool,
) -> Sorted:
    """An output stays only if the input, the settings and any `keyed` voices are the same."""
    result = Sorted()
    for order in orders:
        task = order.task
        name, fingerprint = manifest.name(task.target), _fingerprint(order, settings, keyed)
        exists, others = os.path.lexists(task.target), manifest.others(task.name, name)
        ours, entry = exists and manifest.ours(name), manifest.entries.get(name, {})
        result.earlier += others
        same = ours and entry.get("fingerprint") == fingerprint
        same = same and entry.get("result", {}).get("unclear", "") in ("", unclear)
        if not force and (others or (exists and not same)):
            cause = ", from other settings or another input" if ours or others else ""
            place = f"{task.source}: its output {others[0]}" if others else f"{task.target}:"
            result.blocked.append(
                Failed(task.source, f"{place} exists already{cause}; delete it, or use --force")
            )
        elif not force and same and entry["outcome"] == WRITTEN:
            result.kept.append((order, _recall(order, entry)))
        else:
            result.due.append(order)
            result.stale += others + [name] * ours
            identity = {"made_with": settings, "fingerprint": fingerprint}
            result.entries[task] = {"source": task.name, "target": name} | identity
    return result


def strangers(
    manifest: Manifest,
    root: Path,
    expected: Iterable[Path],
    earlier: Iterable[str],
    settings: str,
    *,
    hiding: bool,
) -> list[Path]:
    """Return the files in the output folder that this run does not account for.

    If the run is `hiding` names or words, refuse a recording that it cannot vouch for.
    """
    known, found = {*map(manifest.name, expected), *earlier}, []
    for path in folder.walk(root) if root.is_dir() else ():
        entry = manifest.entries.get(name := manifest.name(path), {})
        if (
            name in known
            or path.name.startswith(".")
            or (entry.get("list") and manifest.ours(name))
        ):
            continue
        vouched = entry.get("made_with") == settings and manifest.ours(name)
        if hiding and not vouched and path.suffix.lower() in FORMATS:
            raise UsageError(
                f"{path}: is not from this job, and may give away what it hides; "
                "move it, or choose a new folder"
            )
        found.append(path)
    return found


def record(manifest: Manifest, order: Order, outcome: Done | Failed) -> None:
    """Note how an order ended."""
    name = manifest.name(order.task.target)
    if isinstance(outcome, Failed):
        return manifest.fail(name, outcome.error)
    result = {
        k: v
        for k, v in asdict(outcome.converted).items()
        if k not in ("source", "target", "resumed")
    }
    return manifest.finish(
        name, result=result, secrets=[astuple(span)[:4] for span in outcome.secrets]
    )


def _recall(order: Order, entry: dict[str, Any]) -> Done:
    result = {name: _frozen(value) for name, value in entry["result"].items()}
    converted = Converted(order.task.source, order.task.target, **result, resumed=True)
    return Done(converted, [Span(*span) for span in entry["secrets"]])


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _fingerprint(order: Order, settings: str, keyed: bool) -> str:
    voices = (order.cast.key.derive("manifest").secret, order.cast.people) if keyed else None
    return digest(settings, order.task.name, order.task.state, voices, order.turns, order.mutes)
