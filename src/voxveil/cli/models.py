"""voxveil models"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, print_json, say


def models(
    folder: Annotated[
        Path | None, Argument(help="Take the models from this folder, and download nothing.")
    ] = None,
    every: Annotated[bool, Option("--all", help="Also those for --redact and asr.")] = False,
    as_json: AsJson = False,
) -> None:
    """Get the models (1.2 GB) now, so that anonymizing needs no network."""
    kept = voxveil.models(folder, all=every)
    if as_json:
        print_json({"folder": kept})
    else:
        say(f"The models are ready in {kept}.")
