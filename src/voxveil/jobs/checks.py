"""Refuse, before any work, a call that could destroy an input or publish a secret."""

import os
from collections.abc import Iterable
from pathlib import Path

from voxveil.corpus import kaldi
from voxveil.errors import UsageError
from voxveil.jobs.call import Call
from voxveil.jobs.plan import Plan, Task
from voxveil.jobs.review import is_ours
from voxveil.storage import check_output, identity, real


def check_call(plan: Plan, call: Call) -> None:
    """Check the outputs against the inputs, and that no secret lies among the outputs."""
    if call.scheduler and not call.private:
        raise UsageError("--scheduler shares out the files of a folder; this is one file")
    if call.review and not call.recipe.redact:
        raise UsageError("--review writes what --redact finds; give corrected spans to --mute")
    if call.review and call.review.suffix.lower() != ".csv":
        raise UsageError(f"{call.review}: must end in .csv")
    inputs = [*_inputs(plan), *call.inputs, call.source / kaldi.INDEX]
    outputs = [task.target for task in plan.tasks] + [path for _, path in plan.copies]
    _check_apart(inputs, [*outputs, plan.index])
    if call.key and identity(call.key) in map(identity, [*outputs[:1], call.review or call.target]):
        raise UsageError(f"{call.key}: is the key, and cannot be an output too")
    for secret in call.secrets:
        if real(secret).is_relative_to(real(call.target)):
            raise UsageError(f"{secret}: would be published with the output; keep it elsewhere")
    if call.key and call.key.exists():
        _check_apart([call.key], outputs)
    if call.review:
        # The folder of a single output counts too, unless it is the one that holds the original.
        folder = real(plan.tasks[0].target).parent if not call.private else None
        if (
            folder
            and real(call.review).is_relative_to(folder)
            and not real(call.source).is_relative_to(folder)
        ):
            raise UsageError(
                f"{call.review}: would be published with the output; keep it elsewhere"
            )
        replace = call.force or is_ours(call.review, call.private)
        if not replace and os.path.exists(call.review):
            raise UsageError(
                f"{call.review}: exists already and may hold corrections; name a new file"
            )
        check_output(call.review, [call.source, *call.inputs], force=replace)


def check_renamed(plan: Plan, tasks: Iterable[Task]) -> None:
    """Check the new names too."""
    _check_apart(_inputs(plan), [task.target for task in tasks])


def _inputs(plan: Plan) -> list[Path]:
    read = [task.source for task in plan.tasks] + [path for path, _ in plan.copies]
    return read + [skip.source for skip in plan.skipped] + [fail.source for fail in plan.failed]


def _check_apart(inputs: Iterable[Path], outputs: Iterable[Path | None]) -> None:
    # What does not exist cannot be overwritten, which saves looking at the inputs of a new job.
    if existing := {identity(path): path for path in outputs if path and os.path.exists(path)}:
        for path in inputs:
            if output := existing.get(identity(path)):
                raise UsageError(f"{output}: is an input, and is never overwritten")
