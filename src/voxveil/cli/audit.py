"""voxveil audit"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import voxveil
from voxveil.cli.console import AsJson, call, print_json, say, table

if TYPE_CHECKING:
    from voxveil.auditing.results import Audit


def audit(
    original: Annotated[
        Path, Argument(help="A folder of speakers or interviews, a CSV or Kaldi directories.")
    ],
    anonymized: Annotated[Path | None, Argument(help="Another tool's output for it.")] = None,
    method: Annotated[
        list[str] | None, Option(help="Audit this method. Repeat to compare.")
    ] = None,
    strategy: Annotated[
        str | None, Option(help="How voices are assigned: const, perm or rand.")
    ] = None,
    speakers: Annotated[
        Path | None,
        Option(metavar="TURNS", help="Who speaks when, for recordings with several people."),
    ] = None,
    speaker_table: Annotated[Path | None, Option(help="A CSV of who is behind each label.")] = None,
    train: Annotated[
        list[Path] | None, Option(help="Other speakers for the attacker. Can be repeated.")
    ] = None,
    train_anonymized: Annotated[
        list[Path] | None, Option(help="The other tool's output for those speakers.")
    ] = None,
    enrol_anonymized: Annotated[
        Path | None, Option(help="The other tool's output for ORIGINAL, from a second run.")
    ] = None,
    verifier: Annotated[
        str | None, Option(metavar="NAME|PATH", help="A speaker verifier in ONNX.")
    ] = None,
    language: Annotated[str, Option(help="The spoken language's code.")] = "en",
    quick: Annotated[bool, Option("--quick", help="Fewer attackers and less data.")] = False,
    out: Annotated[Path, Option(help="The folder for the report.")] = Path("voxveil-audit"),
    as_json: AsJson = False,
) -> None:
    """Measure how well attackers who know the method still find the speakers."""
    result = call(voxveil.audit, locals())
    if as_json:
        print_json(result.as_json())
    else:
        from voxveil.auditing.report import files

        _show(result)
        say(f"The full report is {out / 'report.html'}.")
        if not quick:
            say(f"The words that give speakers away, for you alone: {files.words_path(out)}")


def _show(result: "Audit") -> None:
    from voxveil.auditing.report import text

    say(text.setting(result))
    for finding in result.findings:
        say("")
        say(f"{finding.name}: each attacker's EER, anonymized / original. {text.ASIDE}")
        table(text.attack_table(finding, text.with_control), words=2)
        table([text.LENGTH_COLUMNS, *text.length_rows(finding)], words=1)
        table([("", "Original", "Released"), *text.utility_rows(finding)], words=1)
        say("")
        say(f"{finding.name}: {finding.verdict.upper()}")
        plain = text.in_plain_words(result, finding)
        for line in [*plain, text.headline(finding), *finding.reasons, *finding.notes]:
            say(line)
    say("")
    for note in result.notes:
        say(note)
