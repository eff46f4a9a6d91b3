"""voxveil anonymize"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from voxveil.cli.console import AsJson, explained, print_json, progress, say
from voxveil.engine.strategy import Strategy
from voxveil.jobs import files
from voxveil.jobs.report import Report
from voxveil.methods import BROKEN

_METHODS = (
    f"neural, in which our audit can link speakers from several utterances; or a baseline that it "
    f"breaks: {', '.join(BROKEN)}. Options follow a colon, as in vtln:classes=16,pool=FILE."
)


def anonymize(
    source: Annotated[Path, Argument(metavar="IN", help="A file, folder or Kaldi directory.")],
    target: Annotated[Path, Argument(metavar="OUT", help="The file or folder to write.")],
    method: Annotated[str, Option(help=_METHODS)] = "neural",
    strategy: Annotated[
        Strategy, Option(help="One voice for all (const), a speaker (perm) or a file (rand).")
    ] = Strategy.RAND,
    key: Annotated[
        Path | None,
        Option(help="A secret file that keeps perm's and const's voices. Created if missing."),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="picture,lists", help="Copy a video's picture or a folder's transcripts."),
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace outputs that exist.")] = False,
    jobs: Annotated[int | None, Option(help="How many cores to use.", show_default="all")] = None,
    as_json: AsJson = False,
) -> None:
    """Write the same words with the same timing in another voice."""
    with explained(as_json), progress() as advance:
        report = files.anonymize(
            source,
            target,
            method=method,
            strategy=strategy,
            key=key,
            keep=keep or (),
            force=force,
            jobs=jobs,
            progress=partial(advance, "Anonymizing"),
        )
    show(report, target, as_json)


def show(report: Report, target: Path, as_json: bool) -> None:
    """Print the summary, and exit with 1 if any input failed."""
    for done in report.converted:
        for warning in done.warnings:
            say(f"warning: {done.source}: {warning}", aside=True)
    for failure in report.failed:
        say(f"error: {failure.error}", aside=True)
    if as_json:
        print_json(asdict(report))
    else:
        for skip in report.skipped:
            say(f"Skipped {skip.source}: {skip.reason}")
        count, failures = len(report.converted), len(report.failed)
        minutes, seconds = divmod(round(sum(done.seconds for done in report.converted)), 60)
        written = f"{count} recording{'s' * (count != 1)} ({minutes} min {seconds} s)"
        say(f"Wrote {written} to {target}{f'; {failures} failed' * (failures > 0)}.")
        for note in report.notes:
            say(note)
    if report.failed:
        raise typer.Exit(1)
