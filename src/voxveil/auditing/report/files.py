"""Write an audit's folder: a page, the JSON, and Kaldi score files."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from voxveil.auditing.evaluation import Evaluation
from voxveil.auditing.report import text
from voxveil.auditing.results import Audit
from voxveil.auditing.trials import Trials
from voxveil.errors import UsageError, writing
from voxveil.storage import atomic, private_beside

PAGE, DATA, SCORES = "report.html", "report.json", "scores"

_MARK = b'{\n "format": "voxveil audit"'


def words_path(folder: Path) -> Path:
    """Return where the telling words go: beside the report's folder, which may be passed on."""
    return private_beside(folder) / "telling-words.txt"


def check_folder(folder: Path, *, private: bool) -> None:
    """Refuse a folder in which anything but an earlier report would be replaced.

    With `private`, the telling words must be writable too.
    """
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder}: is a file; --out names a folder")
    if any(os.path.lexists(folder / name) for name in (PAGE, DATA, SCORES)):
        ours = (folder / DATA).is_file() and (folder / DATA).read_bytes().startswith(_MARK)
        if not ours:
            raise UsageError(
                f"{folder}: holds a {PAGE}, {DATA} or {SCORES} that is not from an audit"
            )
    for needed in [folder, words_path(folder).parent] if private else [folder]:
        nearest = next(path for path in (needed, *needed.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UsageError(f"{needed}: cannot be written; name another --out")


def write_telling_words(folder: Path, evaluations: Sequence[Evaluation]) -> None:
    """List them in a file that only its owner can read."""
    lines = [
        "Keep this file to yourself. It lists what each speaker says far more often than the",
        "others, as a recogniser heard it in the output, and in how many utterances. Such words",
        "can identify a person in any voice: consider muting them.",
    ]
    for one in evaluations:
        lines += ["", f"== {one.finding.name} =="]
        for speaker, phrases in one.telling.items():
            listed = ", ".join(f"{phrase} ({count})" for phrase, count in phrases)
            lines += ["", f"{speaker}: {listed or 'nothing stands out'}"]
    path = words_path(folder)
    with writing(path):
        path.parent.mkdir(0o700, exist_ok=True)
    with atomic(path, mode=0o600) as temporary:
        temporary.write_text("\n".join(lines) + "\n", "utf-8", "backslashreplace")


def write_report(
    folder: Path, audit: Audit, evaluations: Sequence[Evaluation], trials: Trials
) -> None:
    """Write the files, in place of those of an earlier audit."""
    data = json.dumps({"format": "voxveil audit"} | audit.as_json(), indent=1, allow_nan=False)
    files = {DATA: data, PAGE: _page(audit, evaluations)}
    for number, one in enumerate(evaluations, start=1):
        files |= {
            f"{SCORES}/{number}/{name}": content for name, content in _score_files(one, trials)
        }
    for name, content in files.items():
        with atomic(folder / name) as temporary:
            temporary.write_text(content, "utf-8", "backslashreplace")
    for ending in ("scores", "trials"):
        for old in folder.glob(f"{SCORES}/*/*.{ending}"):
            if old.relative_to(folder).as_posix() not in files:
                old.unlink()


def _score_files(evaluation: Evaluation, trials: Trials) -> Iterator[tuple[str, str]]:
    """Yield each single-utterance attack's scores, and the trials that it was scored on."""
    speakers, tests = _ids(trials.speakers), _ids([utterance.name for utterance in trials.tests])
    for (attacker, scenario), table in evaluation.tables.items():
        if not table.pooled:
            name = re.sub(r"\W+", "-", f"{scenario} {attacker}".lower())
            pairs = [f"{speakers[r]} {tests[c]}" for r, c in zip(*table.pairs, strict=True)]
            labels = ["target" if label else "nontarget" for label in table.labels]
            for ending, column in (("scores", table.values.tolist()), ("trials", labels)):
                lines = (f"{pair} {value}\n" for pair, value in zip(pairs, column, strict=True))
                yield f"{name}.{ending}", "".join(lines)


def _ids(names: Sequence[str]) -> list[str]:
    """Kaldi's ids cannot hold spaces."""
    return [re.sub(r"[\s%]", lambda found: quote(found[0]), name) for name in names]


def _page(audit: Audit, evaluations: Sequence[Evaluation]) -> str:
    import jinja2

    from voxveil.auditing.report import plots

    loader = jinja2.PackageLoader("voxveil.auditing.report", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["percent"] = text.percent
    return pages.get_template(PAGE).render(
        audit=audit, evaluations=evaluations, plots=plots, say=text
    )
