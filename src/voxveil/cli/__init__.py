"""The command line: one module a command. Each parses, calls the library and shows the result."""

import io
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from voxveil.cli import activity, anonymize, asr, audit, demo, models, pool, score, ui
from voxveil.cli.console import explained

# Plain help: loading Rich would double its time.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_activity = typer.Typer(help="Monitor domestic activity, and send little of the voices.")
_asr = typer.Typer(help="Recognize speech on a server that gets little of the voice.")
app.add_typer(_activity, name="activity", no_args_is_help=True)
app.add_typer(_asr, name="asr", no_args_is_help=True)


def _add(group: typer.Typer, *commands: Callable[..., None]) -> None:
    for command in commands:
        group.command()(explained(command))


_add(app, anonymize.anonymize, ui.ui, audit.audit, score.score, pool.pool, demo.demo, models.models)
_add(_activity, activity.train, activity.encode, activity.classify, activity.serve, activity.sweep)
_add(_asr, asr.encode, asr.decode, asr.serve, asr.train, asr.audit)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"voxveil {version('voxveil')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Hide who is speaking, keep what is said, and measure what still leaks."""


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As on stderr: a name that the code page lacks must not fail a finished job.
        sys.stdout.reconfigure(errors="backslashreplace")
    # As an exception, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for name in ("SIGHUP", "SIGBREAK"):  # The terminal was closed.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda *_: signal.raise_signal(signal.SIGTERM))
    app(prog_name="voxveil")
