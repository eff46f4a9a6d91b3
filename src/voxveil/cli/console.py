"""What all commands share: messages, progress, JSON and exit codes."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Annotated, Any, TypeVar

import typer

from voxveil.errors import UsageError, VoxveilError

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")]
Jobs = Annotated[int | None, typer.Option(help="How many cores to use.", show_default="all")]

_LOG_SECONDS = 10  # Between lines of progress where there is no terminal.
_STOPPED = "Stopped. Only finished files are kept; repeat the command to do the rest."
_Result = TypeVar("_Result")


def given(arguments: dict[str, Any]) -> dict[str, Any]:
    """Take a command's `locals()`, and return the arguments for the function of the same name."""
    return {name: one for name, one in arguments.items() if one is not None and name != "as_json"}


def call(function: Callable[..., _Result], arguments: dict[str, Any], step: str = "") -> _Result:
    """Call it with what was `given`, and show its progress: as `step`, if it names no steps."""
    with _progress() as advance:
        return function(**given(arguments), progress=partial(advance, step) if step else advance)


def say(line: str, *, aside: bool = False) -> None:
    """Print one line, to stderr if it is an `aside`. A file's name cannot steer the terminal."""
    plain = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    print(plain, file=sys.stderr if aside else sys.stdout)


def print_json(result: dict[str, Any]) -> None:
    """Print the one object."""
    print(json.dumps({"version": 1, **result}, default=str))


def explained(command: Callable[..., None]) -> Callable[..., None]:
    """Make a command turn our exceptions into one line and an exit code."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except VoxveilError as error:
            say(f"error: {error}", aside=True)
            if arguments.get("as_json"):
                print_json({"error": str(error)})
            raise typer.Exit(2 if isinstance(error, UsageError) else 1) from None
        except MemoryError:
            say("error: out of memory; close other programs, or use fewer --jobs", aside=True)
            raise typer.Exit(1) from None
        except (KeyboardInterrupt, SystemExit):
            say(_STOPPED, aside=True)
            raise

    return run


@contextmanager
def _progress() -> Iterator[Callable[[str, float], None]]:
    """Give a function that shows on stderr a step's name and the share of it that is done."""
    if not sys.stderr.isatty():
        logged = time.monotonic()

        def log(label: str, share: float) -> None:
            nonlocal logged
            if time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                say(f"{label}: {share:.0%}", aside=True)

        yield log
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task("", total=1)

    def draw(label: str, share: float) -> None:
        bar.start()  # Not earlier: a download draws a bar of its own.
        bar.update(task, description=label, completed=share)

    try:
        yield draw
    finally:
        bar.stop()


def table(rows: Sequence[tuple[str, ...]], words: int) -> None:
    """Print rows with their first columns to the left and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    say("")
    for row in rows:
        say("  ".join(f"{cell:{'<>'[i >= words]}{widths[i]}}" for i, cell in enumerate(row)))
