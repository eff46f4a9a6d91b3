"""voxveil score"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument

import voxveil
from voxveil.cli.console import AsJson, print_json, say


def score(
    scores: Annotated[Path, Argument(help="Lines of speaker, utterance and score.")],
    trials: Annotated[Path, Argument(help="Lines of speaker, utterance and target or nontarget.")],
    as_json: AsJson = False,
) -> None:
    """Measure a verifier's scores."""
    result = voxveil.score(scores, trials)
    if as_json:
        print_json(asdict(result))
        return
    say(f"{result.target_trials} target and {result.other_trials} nontarget trials")
    say(f"EER          {result.eer:.2%}")
    say(f"Cllr         {result.cllr:.3f}")
    say(f"minCllr      {result.min_cllr:.3f}")
    say(f"Linkability  {result.linkability:.3f}")
    say(f"ZEBRA        {result.zebra_expected:.3f} bit expected, {result.zebra_worst:.2f} at worst")
