"""Carry out jobs on this machine's cores."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from voxveil.engine.runner import Engine
from voxveil.errors import DiskFullError, ModelError, VoxveilError
from voxveil.parallel import as_done
from voxveil.pipeline.files import convert_file
from voxveil.pipeline.job import Failed, Job, Options
from voxveil.storage import state

Advance = Callable[[Job, float], None]
"""Is told a job and the share of it that is done."""


def attempt(job: Job, options: Options, engine: Engine, progress: Callable[[float], None]) -> Job:
    """Give a job its outcome. Raise only what would stop every other job too."""
    try:
        job.outcome = convert_file(job, options, engine, progress)
    except (ModelError, DiskFullError):
        raise
    except VoxveilError as error:
        job.outcome = Failed(job.source, str(error))
    except Exception as error:  # Whatever one file provokes, the others are still due.
        job.outcome = Failed(job.source, f"{job.source}: could not be converted ({error!r})")
    return job


def run_here(
    engine: Engine, jobs: Iterable[Job], options: Options, advance: Advance
) -> Generator[Job, None, None]:
    """Yield each job when it has ended. The failure of a single file is raised."""
    if not options.private:
        (job,) = jobs
        job.outcome = convert_file(job, options, engine, partial(advance, job))
        yield job
        return

    def work(job: Job) -> Job:
        return attempt(job, options, engine, partial(advance, job))

    # These threads only read and write. On an interruption the engine stops first, and ends them.
    with ThreadPoolExecutor(engine.jobs + 1) as pool, engine:
        yield from as_done(pool, work, jobs, engine.jobs + 1)


class Meter:
    """The share of all bytes that is done."""

    def __init__(self, jobs: Sequence[Job], progress: Callable[[float], None]) -> None:
        self._sizes = {job.name: state(job.source)[0] + 1 for job in jobs}
        self._reached: dict[str, float] = {}
        self._total, self._done = sum(self._sizes.values()), 0.0
        self._progress, self._counting = progress, threading.Lock()

    def advance(self, job: Job, share: float) -> None:
        """Note how far a job is."""
        with self._counting:
            if (gain := share - self._reached.get(job.name, 0)) > 0:
                self._reached[job.name] = share
                self._done += gain * self._sizes[job.name]
                self._progress(min(self._done / self._total, 1))
