"""Spread work over the cores."""

import os
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import ContextVar
from itertools import islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from voxveil.errors import UsageError

Progress = Callable[[str, float], None]
"""Is told a step's name and the share of it that is done."""

granted = ContextVar("granted", default=1)
"""The cores that the work on this thread may use: more than 1 only if there is no other work."""

_POLL_SECONDS = 0.1
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(jobs: int | None) -> int:
    """Return how many threads to use: as many as asked, or one a core."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")
    return jobs or cores()


def each(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    progress: Callable[[float], None] = lambda share: None,
    jobs: int | None = None,
) -> list[_Result]:
    """Do the work for each item, with one thread of BLAS for each of ours."""
    results: list[_Result] = []
    with (
        threadpool_limits(1),
        ThreadPoolExecutor(check_jobs(jobs)) as pool,
        closing(in_order(pool, work, items, len(items))) as running,
    ):
        for result in running:
            results.append(result)
            progress(len(results) / len(items))
    return results


def in_order(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int
) -> Generator[_Result, None, None]:
    """Map like the pool, but take only so many items ahead of the results."""
    running: deque[Future[_Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > ahead:
                yield _first_done([running.popleft()]).result()
        while running:
            yield _first_done([running.popleft()]).result()
    finally:
        for future in running:
            future.cancel()


def as_done(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], most: int
) -> Iterator[_Result]:
    """Yield results as they come, with at most so many items at work."""
    waiting = iter(items)
    running = {pool.submit(work, item) for item in islice(waiting, most)}
    while running:
        running.remove(done := _first_done(running))
        yield done.result()
        running.update(pool.submit(work, item) for item in islice(waiting, 1))


def _first_done(futures: Collection[Future[_Result]]) -> Future[_Result]:
    """Wait in short spells: on Windows, Ctrl-C does not end a wait."""
    while (done := next((future for future in futures if future.done()), None)) is None:
        wait(futures, _POLL_SECONDS, FIRST_COMPLETED)
    return done
