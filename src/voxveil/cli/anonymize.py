"""voxveil anonymize"""

from collections.abc import Sized
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, Force, Jobs, call, print_json, say
from voxveil.methods import METHODS

_METHODS = (
    f"One of {', '.join(METHODS)}. In neural our audit can link speakers from several utterances; "
    "the others are baselines that it breaks. Options follow a colon: vtln:classes=16,pool=FILE."
)


def anonymize(
    source: Annotated[Path, Argument(metavar="IN", help="A file, folder or Kaldi directory.")],
    target: Annotated[Path, Argument(metavar="OUT", help="The file or folder to write.")],
    method: Annotated[str, Option(help=_METHODS)] = "neural",
    strategy: Annotated[
        str | None,
        Option(
            help="One voice for all (const), a speaker (perm) or a file (rand).",
            show_default="rand",
        ),
    ] = None,
    key: Annotated[
        Path | None,
        Option(help="A secret file that keeps perm's and const's voices. Created if missing."),
    ] = None,
    speakers: Annotated[
        str | None,
        Option(
            metavar="TURNS|channels|N",
            help="A voice for each person: from RTTM, TextGrid, ELAN or CSV, a folder of those, "
            "the channels, or a count.",
        ),
    ] = None,
    speaker_table: Annotated[
        Path | None,
        Option(help="A CSV of who is behind each label. With --key, they keep their voices."),
    ] = None,
    verifier: Annotated[
        str | None, Option(help="A speaker verifier in ONNX, to find a count's turns better.")
    ] = None,
    mute: Annotated[
        list[str] | None,
        Option(
            metavar="SPANS",
            help="CSV, Audacity labels, TextGrid, ELAN, SRT, a folder of those, "
            "or times as in 1:23-1:25,2:00-2:04.",
        ),
    ] = None,
    redact: Annotated[
        list[str] | None,
        Option(
            metavar="KINDS",
            help="Find and mute English names,places,organisations,numbers,emails or all.",
        ),
    ] = None,
    words: Annotated[
        list[Path] | None, Option(help="A file of further words to find and mute.")
    ] = None,
    language: Annotated[
        str | None, Option(help="en, if English speech is refused as foreign.")
    ] = None,
    review: Annotated[
        Path | None, Option(help="Write the spans to this CSV, to correct for --mute.")
    ] = None,
    fill: Annotated[str, Option(help="What replaces a span: silence or tone.")] = "silence",
    rename: Annotated[
        bool, Option("--rename", help="Give files, folders and speakers neutral names.")
    ] = False,
    private: Annotated[
        Path | None,
        Option(help="The folder for the manifest and the old names.", show_default="OUT.private"),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Let this Dask scheduler's workers convert.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="picture,lists,intonation",
            help="Pass on a video's picture, a folder's transcripts, or the melody of the speech.",
        ),
    ] = None,
    unclear: Annotated[
        str, Option(help="For speech that would come out as nonsense: stop, mute or speak.")
    ] = "stop",
    force: Force = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Write the same words with the same timing in another voice."""
    report = call(voxveil.anonymize, locals(), "Anonymizing")
    show(report, target, as_json)


def show(report: "voxveil.Report", target: Path, as_json: bool) -> None:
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
        minutes, seconds = divmod(round(sum(done.seconds for done in report.converted)), 60)
        written = f"{_counted(report.converted, 'recording')} ({minutes} min {seconds} s)"
        place = target if report.private else report.converted[0].target
        failures = f"; {len(report.failed)} failed" if report.failed else ""
        say(f"Wrote {written} to {place}{failures}.")
        if resumed := sum(done.resumed for done in report.converted):
            say(f"Of these, an earlier run had finished {resumed}.")
        if muted := [end - start for done in report.converted for start, end in done.muted]:
            say(f"Muted {_counted(muted, 'span')} ({sum(muted):.1f} s).")
        for note in report.notes:
            say(note)
    if report.failed:
        raise typer.Exit(1)


def _counted(things: Sized, noun: str) -> str:
    return f"1 {noun}" if len(things) == 1 else f"{len(things)} {noun}s"
