"""Carry out many orders on this machine's cores."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from voxveil.engine.runner import Engine
from voxveil.errors import DiskFullError, ModelError, VoxveilError
from voxveil.jobs.orders import Order, Recipe
from voxveil.jobs.report import Failed
from voxveil.jobs.task import Done, convert
from voxveil.parallel import as_done

Outcomes = Generator[tuple[Order, Done | Failed], None, None]


def attempt(
    order: Order,
    recipe: Recipe,
    engine: Engine,
    *,
    force: bool,
    progress: Callable[[float], None] = lambda share: None,
) -> Done | Failed:
    """Convert a file. Raise only what would stop every other file too."""
    source = order.task.source
    try:
        return convert(order, recipe, engine, force=force, progress=progress)
    except (ModelError, DiskFullError):
        raise
    except VoxveilError as error:
        return Failed(source, str(error))
    except Exception as error:  # Whatever one file provokes, the others are still due.
        return Failed(source, f"{source}: could not be converted ({error!r})")


def run_here(
    orders: Iterable[Order],
    recipe: Recipe,
    engine: Engine,
    *,
    force: bool,
    progress: Callable[[Order, float], None],
) -> Outcomes:
    """Yield each outcome as it comes."""

    def work(order: Order) -> tuple[Order, Done | Failed]:
        return order, attempt(order, recipe, engine, force=force, progress=partial(progress, order))

    # These threads only read and write. On an interruption the engine stops first, and ends them.
    with ThreadPoolExecutor(engine.jobs + 1) as pool, engine:
        yield from as_done(pool, work, orders, engine.jobs + 1)
