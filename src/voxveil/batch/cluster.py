"""Carry out jobs on a Dask cluster whose workers see the same files."""

import logging
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from voxveil.batch.workers import Advance, attempt
from voxveil.engine.runner import Engine
from voxveil.errors import ClusterError, UsageError, VoxveilError, writing
from voxveil.methods import find_method
from voxveil.pipeline.job import Converted, Failed, Job, Options
from voxveil.pipeline.stages import prepare
from voxveil.storage import temporary_in

_TIMEOUT_SECONDS, _POLL_SECONDS, _REMINDER_SECONDS = 10, 0.02, 15
_MAX_QUEUED = 2000  # Jobs that the scheduler holds at once.


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Give a client of the scheduler."""
    # Dask logs a traceback for each fault that we report in a line.
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado")]
    with ExitStack() as stack:
        for logger in loggers:
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        try:
            client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"{address}: is no Dask scheduler that can be reached") from error
        yield stack.enter_context(client)


def run_on(
    client: Any, root: Path, jobs: Iterable[Job], options: Options, advance: Advance
) -> Generator[Job, None, None]:
    """Yield each job when it has ended. The scheduler repeats those of a worker that dies."""
    waiting, running, finished = iter(jobs), {}, as_completed(loop=client.loop)
    # The manifest deletes this when the run ends or another begins, which stops any stray work.
    release, sign = version("voxveil"), temporary_in(root.absolute())
    with writing(root):
        root.mkdir(parents=True, exist_ok=True)
        sign.touch()
    # By force: a worker that died may have written it, and the manifest has cleared the way.
    forced = replace(options, force=True)

    def submit(most: int) -> None:
        for job in islice(waiting, most):
            sent = replace(job, source=job.source.absolute(), target=job.target.absolute())
            # Not as arguments, whose dataclasses Dask would take apart.
            future = client.submit(partial(_work, sent, forced, release, sign), pure=False)
            running[future] = job
            finished.add(future)

    submit(_MAX_QUEUED)
    while running:
        _wait(client, finished)
        future = next(finished)
        job = running.pop(future)
        try:
            done = future.result()
            outcome, job.secrets = done.outcome, done.secrets
        except KilledWorker:
            outcome = Failed(job.source, f"{job.source}: several workers died while converting it")
        except VoxveilError:
            raise
        except Exception as error:  # Dask passes on whatever its transports and its workers raise.
            raise ClusterError(
                f"the cluster failed ({type(error).__name__}); check that it runs "
                "and has voxveil, and repeat the command"
            ) from error
        if isinstance(outcome, Converted):
            outcome = replace(outcome, target=job.target)
        job.outcome = replace(outcome, source=job.source)
        yield job
        submit(1)


def _wait(client: Any, finished: Any) -> None:
    """Wait for a result, and say so now and then if there is nobody to give one."""
    for tick in count(1):
        if finished.has_ready():
            return
        time.sleep(_POLL_SECONDS)
        if tick % round(_REMINDER_SECONDS / _POLL_SECONDS) == 0:
            # If the scheduler is gone, the futures will fail.
            with suppress(OSError, RuntimeError):
                if not client.nthreads():
                    logging.getLogger("voxveil").warning("The cluster has no workers; waiting.")


def _work(job: Job, options: Options, release: str, sign: Path) -> Job:
    job = replace(job, secrets=[])  # The scheduler may repeat it.
    if (own := version("voxveil")) != release:
        raise ClusterError(f"a worker has voxveil {own}; install {release} on all of them")
    if not sign.exists():
        raise ClusterError(f"{sign.parent}: a worker does not see this folder under that path")

    def go_on(share: float) -> None:
        if not sign.exists():
            raise ClusterError(f"{job.source}: its run has ended")

    with Engine(find_method(options.method, intonation="intonation" in options.keep), 1) as engine:
        prepare(engine, options)
        attempt(job, options, engine, go_on)
    return job
