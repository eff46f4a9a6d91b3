"""voxveil demo"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.anonymize import show
from voxveil.cli.console import AsJson, say


def demo(
    clip: Annotated[
        Path | None, Argument(help="A recording. By default, synthetic speech.")
    ] = None,
    out: Annotated[Path, Option(help="The folder to write to.")] = Path("voxveil-demo"),
    as_json: AsJson = False,
) -> None:
    """Anonymize a clip, to hear what voxveil does."""
    report = voxveil.demo(clip, out=out)
    (done,) = report.converted
    show(report, done.target, as_json)
    if not as_json:
        say(f"Play {done.source}, then {done.target}.")
