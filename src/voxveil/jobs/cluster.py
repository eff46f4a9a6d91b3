"""Carry out many orders on a Dask cluster whose workers see the same files."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from voxveil.engine.runner import Engine
from voxveil.errors import ClusterError, UsageError, VoxveilError, writing
from voxveil.jobs.orders import Order, Recipe
from voxveil.jobs.report import Failed
from voxveil.jobs.task import Done
from voxveil.jobs.workers import Outcomes, attempt
from voxveil.methods import Method, find_method
from voxveil.storage import temporary_in

_PATIENCE, _TICK, _REMINDER = 10, 0.02, 15  # Seconds.
_AHEAD = 2000  # Orders that the scheduler holds at once.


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
            client = Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UsageError(f"{address}: is no Dask scheduler that can be reached") from error
        yield stack.enter_context(client)


def run_on(
    client: Any, orders: Iterable[Order], recipe: Recipe, method: str | Method[Any], root: Path
) -> Outcomes:
    """Yield each outcome as it comes. The scheduler repeats the orders of a worker that dies."""
    waiting, running, finished = iter(orders), {}, as_completed(loop=client.loop)
    # The manifest deletes this when the run ends or another begins, which stops any stray work.
    release, sign = version("voxveil"), temporary_in(root.absolute())
    with writing(root):
        root.mkdir(parents=True, exist_ok=True)
        sign.touch()

    def submit(most: int) -> None:
        for order in islice(waiting, most):
            task = replace(
                order.task, source=order.task.source.absolute(), target=order.task.target.absolute()
            )
            future = client.submit(
                _work, _Parcel(replace(order, task=task), recipe, method, release, sign), pure=False
            )
            running[future] = order
            finished.add(future)

    submit(_AHEAD)
    while running:
        _wait(client, finished)
        future = next(finished)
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


def _wait(client: Any, finished: Any) -> None:
    """Wait for a result, and say so now and then if there is nobody to give one."""
    for tick in count(1):
        if finished.has_ready():
            return
        time.sleep(_TICK)
        if tick % round(_REMINDER / _TICK) == 0:
            with suppress(
                OSError, RuntimeError
            ):  # If the scheduler is gone, the futures will fail.
                if not client.nthreads():
                    logging.getLogger("voxveil").warning("The cluster has no workers; waiting.")


class _Parcel:
    """Not a dataclass, which Dask would take apart."""

    def __init__(
        self, order: Order, recipe: Recipe, method: str | Method[Any], release: str, sign: Path
    ) -> None:
        self.order, self.recipe, self.method = order, recipe, method
        self.release, self.sign = release, sign


def _work(parcel: _Parcel) -> Done | Failed:
    if (own := version("voxveil")) != parcel.release:
        raise ClusterError(f"a worker has voxveil {own}; install {parcel.release} on all of them")
    if not parcel.sign.exists():
        raise ClusterError(
            f"{parcel.sign.parent}: a worker does not see this folder under that path"
        )

    def go_on(share: float) -> None:
        if not parcel.sign.exists():
            raise ClusterError(f"{parcel.order.task.source}: its run has ended")

    method = find_method(parcel.method)
    method.prepare()
    with Engine(method, 1) as engine:
        # By force: a worker that died may have written it, and the manifest has cleared the way.
        return attempt(parcel.order, parcel.recipe, engine, force=True, progress=go_on)
