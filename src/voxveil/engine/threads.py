"""Spread a stream of work over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from threadpoolctl import threadpool_limits

from voxveil.cores import check_jobs

Progress = Callable[[str, float], None]
"""Is told a step's name and the share of it that is done."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def each(
    work: Callable[[_Item], _Result],
    items: Sequence[_Item],
    progress: Callable[[float], None],
    jobs: int | None = None,
) -> list[_Result]:
    """Do the work for each item, with one thread of BLAS for each of ours."""
    results: list[_Result] = []
    with threadpool_limits(1), ThreadPoolExecutor(check_jobs(jobs)) as pool:
        for result in pool.map(work, items):
            results.append(result)
            progress(len(results) / len(items))
    return results


def in_order(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], ahead: int
) -> Iterator[_Result]:
    """Map like the pool, but take only so many items ahead of the results."""
    running: deque[Future[_Result]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()


def as_done(
    pool: Executor, work: Callable[[_Item], _Result], items: Iterable[_Item], most: int
) -> Iterator[_Result]:
    """Yield results as they come, with at most so many items at work."""
    waiting, running = iter(items), set[Future[_Result]]()
    while running := running | {pool.submit(work, i) for i in islice(waiting, most - len(running))}:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        yield from (future.result() for future in done)
