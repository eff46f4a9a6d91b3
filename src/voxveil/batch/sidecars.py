"""The text files beside the outputs: wav.scp, and the lists that the user keeps."""

import filecmp
import os
from collections.abc import Mapping
from pathlib import Path

from voxveil.batch.manifest import Manifest
from voxveil.batch.names import clear_times
from voxveil.batch.plan import Plan
from voxveil.corpus import kaldi
from voxveil.errors import DiskFullError, UsageError, VoxveilError, reading
from voxveil.pipeline.job import Failed, Options
from voxveil.storage import atomic, check_free, real


def clear_lists(plan: Plan, manifest: Manifest, *, force: bool) -> None:
    """Delete the lists of earlier runs, which may say what this one hides, and any old wav.scp."""
    earlier = [n for n, entry in manifest.entries.items() if entry.get("list") and manifest.ours(n)]
    wanted = {manifest.name(path) for _, path in plan.copies} | {kaldi.INDEX}
    if not force and (unwanted := set(earlier) - wanted):
        path = plan.target / min(unwanted)
        raise UsageError(f"{path}: is left from other settings; delete it, or use --force")
    if plan.index:
        # A Kaldi directory is written whole. The challenge's recipe copies and rewrites its lists.
        for source, path in [(plan.index, plan.index), *plan.copies]:
            name = manifest.name(path)
            if name in earlier or not os.path.lexists(path):
                continue
            if not force and not _can_be_made_again(source, path):
                raise UsageError(f"{path}: exists already; use --force to replace it")
            earlier.append(name)
    for name in earlier:
        manifest.remove(name)


def _can_be_made_again(source: Path, path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name != kaldi.INDEX:
        return filecmp.cmp(source, path, shallow=False)
    return all(
        real(kaldi.locate(path.parent, entry)) == real(path.parent / "wav" / f"{name}.wav")
        for name, entry in kaldi.read_table(path).items()
    )


def write_lists(
    plan: Plan, renamed: Mapping[Path, bytes], manifest: Manifest, options: Options
) -> None:
    """Write each list, or note its failure, and then wav.scp."""

    def put(path: Path, content: bytes) -> None:
        check_free(path, force=options.force)
        manifest.start({"target": manifest.name(path), "list": True})
        with atomic(path, replace=options.force) as temporary:
            temporary.write_bytes(content)
        if options.rename:
            clear_times([path])
        manifest.finish(manifest.name(path))

    for source, target in plan.copies:
        try:
            with reading(source):
                content = renamed[source] if options.rename else source.read_bytes()
            put(target, content)
            plan.copied.append(target)
        except DiskFullError:
            raise
        except VoxveilError as error:
            plan.failed.append(Failed(source, str(error)))
    if plan.index:
        # Kaldi resolves paths from the working directory. A folder's name may be private, though.
        base = Path() if options.rename else plan.target
        if base.is_relative_to(Path.cwd()):
            base = base.relative_to(Path.cwd())
        paths = {c.target.stem: (base / "wav" / c.target.name).as_posix() for c in plan.done}
        put(plan.index, kaldi.format_table(paths))
