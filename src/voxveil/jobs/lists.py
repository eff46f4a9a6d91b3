"""The text files beside the outputs: wav.scp, and the lists that the user keeps."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from voxveil.corpus import kaldi
from voxveil.errors import DiskFullError, OutputError, UsageError, VoxveilError, reading
from voxveil.jobs.call import Call
from voxveil.jobs.manifest import NAME, Manifest
from voxveil.jobs.plan import Plan
from voxveil.jobs.renaming import Names, clear_time
from voxveil.jobs.report import Converted, Failed, Skipped
from voxveil.storage import atomic, identity


def withhold_lists(plan: Plan, call: Call) -> None:
    """Skip the lists that would give away what the call hides."""
    copies, plan.copies = plan.copies, []
    for source, target in copies:
        if call.hides_words and (not plan.index or source.name == "text"):
            plan.skipped.append(Skipped(source, "it may hold the words that were muted"))
        elif call.rename and not plan.index:
            plan.skipped.append(Skipped(source, "it may hold the names that were replaced"))
        elif (source.parent / NAME).exists() or (
            call.table and identity(source) == identity(call.table)
        ):
            plan.skipped.append(Skipped(source, "it says who is who"))
        else:
            plan.copies.append((source, target))


def clear_lists(plan: Plan, manifest: Manifest, target: Path, *, force: bool) -> None:
    """Delete the lists of earlier runs, which may say what this one hides, and any old wav.scp."""
    earlier = [n for n, entry in manifest.entries.items() if entry.get("list") and manifest.ours(n)]
    wanted = {manifest.name(path) for _, path in plan.copies} | {kaldi.INDEX}
    for name in () if force else sorted(set(earlier) - wanted):
        raise UsageError(f"{target / name}: is left from other settings; delete it, or use --force")
    # A Kaldi directory is written whole: its wav.scp could not vouch for files that were there.
    for path in (
        [plan.index, *(path for _, path in plan.copies)] if plan.index and not force else []
    ):
        if os.path.lexists(path) and manifest.name(path) not in earlier:
            raise UsageError(f"{path}: exists already; use --force to replace it")
    for name in earlier + [kaldi.INDEX] * bool(plan.index):
        manifest.remove(name)


def write_lists(
    plan: Plan,
    converted: Sequence[Converted],
    manifest: Manifest,
    names: Names | None,
    *,
    force: bool,
) -> Iterator[Path | Failed]:
    """Yield each copy or its failure, and then write wav.scp."""

    def put(path: Path, content: bytes) -> None:
        manifest.start({"target": manifest.name(path), "list": True})
        with atomic(path, replace=force) as temporary:
            temporary.write_bytes(content)
        if names:
            clear_time(path)
        manifest.finish(manifest.name(path))

    for source, target in plan.copies:
        try:
            if not force and os.path.lexists(target):
                raise OutputError(f"{target}: exists already; use --force to replace it")
            put(target, kaldi.rewrite(source, names.kaldi_id) if names else _read(source))
            yield target
        except DiskFullError:
            raise
        except VoxveilError as error:
            yield Failed(source, str(error))
    if plan.index:
        put(
            plan.index,
            kaldi.format_table({c.target.stem: f"wav/{c.target.name}" for c in converted}),
        )


def _read(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()
