"""voxveil pool"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, Force, call, print_json, say


def pool(
    corpus: Annotated[list[Path], Argument(help="Folders of speakers, CSV or Kaldi directories.")],
    out: Annotated[Path, Argument(help="The file to write.")],
    group: Annotated[int, Option(help="How many speakers are averaged into a voice.")] = 4,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Build target voices for the baseline methods from your own speakers."""
    result = call(voxveil.pool, locals(), "Listening")
    for name in result.skipped:
        cause = "under a second of voiced speech, or too few others of that sex for a group"
        say(f"warning: {name} was left out: {cause}", aside=True)
    if as_json:
        return print_json(asdict(result))
    if group == 1:
        say("Each voice imitates one real person. Use it only with their consent.")
    return say(f"Wrote {result.voices} voices from {result.speakers} speakers to {out}.")
