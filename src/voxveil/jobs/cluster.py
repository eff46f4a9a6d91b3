"""Carry out many orders on a Dask cluster whose workers see the same files."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import Any

from distributed import Client, KilledWorker, as_completed

from voxveil.engine.runner import Engine
from voxveil.errors import ClusterError, UsageError, VoxveilError
from voxveil.jobs.orders import Order, Recipe
from voxveil.jobs.report import Failed
from voxveil.jobs.task import Done
from voxveil.jobs.workers import Outcomes, attempt
from voxveil.methods import Method, find_method

_PATIENCE = 10  # Seconds.
_AHEAD = 2000  # Orders that the scheduler holds at once.


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """Give a client of the scheduler."""
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise UsageError(f"{address}: is no Dask scheduler that can be reached") from error
    with client:
        yield client


def run_on(
    client: Any, orders: Iterable[Order], recipe: Recipe, method: str | Method[Any]
) -> Outcomes:
    """Yield each outcome as it comes. The scheduler repeats the orders of a worker that dies."""
    waiting, running, finished = iter(orders), {}, as_completed(loop=client.loop)
    release = version("voxveil")

    def submit(count: int) -> None:
        for order in islice(waiting, count):
            task = replace(
                order.task, source=order.task.source.absolute(), target=order.task.target.absolute()
            )
            future = client.submit(
                _work, _Parcel(replace(order, task=task), recipe, method, release), pure=False
            )
            running[future] = order
            finished.add(future)

    submit(_AHEAD)
    for future in finished:
        order = running.pop(future)
        source, target = order.task.source, order.task.target
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = Failed(source, f"{source}: several workers died while converting it")
        except VoxveilError:
            raise
        except Exception as error:  # Dask passes on whatever its transports and its workers raise.
            raise ClusterError(
                f"the cluster failed ({type(error).__name__}); check that it runs "
                "and has voxveil, and repeat the command"
            ) from error
        if isinstance(outcome, Done):
            yield (
                order,
                replace(
                    outcome, converted=replace(outcome.converted, source=source, target=target)
                ),
            )
        else:
            yield order, replace(outcome, source=source)
        submit(1)


class _Parcel:
    """Not a dataclass, which Dask would take apart."""

    def __init__(
        self, order: Order, recipe: Recipe, method: str | Method[Any], release: str
    ) -> None:
        self.order, self.recipe, self.method, self.release = order, recipe, method, release


def _work(parcel: _Parcel) -> Done | Failed:
    if (own := version("voxveil")) != parcel.release:
        raise ClusterError(f"a worker has voxveil {own}; install {parcel.release} on all of them")
    method = _prepared(parcel.method) if isinstance(parcel.method, str) else parcel.method
    method.prepare()
    with Engine(method, 1) as engine:
        # By force: a worker that died may have written it, and the manifest has cleared the way.
        return attempt(parcel.order, parcel.recipe, engine, force=True)


_prepared = cache(find_method)
