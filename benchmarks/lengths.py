"""Audit a method on minutes of each speaker, beside two checks of the audit itself.

    python -m benchmarks.lengths ../shared/data [--method M] [--out DIR]

Results are cached, so a stopped run goes on. The audit's time means something only if the cache
held nothing but the converted speech.
"""

import argparse
import csv
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import voxveil
from benchmarks import campplus
from benchmarks.default.common import header, row, verifier
from voxveil.auditing.dataset import Dataset, load_dataset
from voxveil.auditing.report.text import percent
from voxveil.auditing.run import TRAINING_MINUTES
from voxveil.auditing.runner import Runner
from voxveil.auditing.systems import MethodSystem
from voxveil.corpus.load import read_corpus
from voxveil.engine.voices import Strategy
from voxveil.parallel import cores, each


def convert(dataset: Dataset, method: str) -> None:
    data = MethodSystem(method, Strategy.RAND).release(dataset)
    each(lambda clip: clip.load().size, data.tests.clips + data.training.clips)


def audit(corpus: Path, train: Path, method: str, out: Path) -> None:
    """Run the command, which prints its tables."""
    options = ["--method", method, "--train", train, "--verifier", campplus.exported()]
    command, start = [sys.executable, "-m", "voxveil", "audit", corpus], time.perf_counter()
    subprocess.run([*command, *options, "--out", out / "report"], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"\nThe audit took {time.perf_counter() - start:.0f} s, "
        f"{used.ru_utime + used.ru_stime:.0f} s of CPU and {used.ru_maxrss / 1e6:.2f} GB."
    )


def mcadams(dataset: Dataset) -> None:
    """Attack a weak method as the verdict does, without the attackers that need a recogniser."""
    runner = Runner(dataset, verifier(), False, cores(), lambda *_: None)
    data = MethodSystem("mcadams", Strategy.RAND).release(dataset)
    header("McAdams", "EER")
    for (name, scenario), table in runner.attack(data, recognize=False).items():
        if name.startswith("fusion"):
            row(f"{name}; {scenario}", percent(table.eer(), table.interval()))


def shuffled(dataset: Dataset, train: Path, out: Path) -> None:
    """Audit the clear speech, with each utterance given to a random speaker of its sex."""
    rng, rows = np.random.default_rng(0), [("file", "speaker", "session", "sex", "start", "end")]
    for session, speech in (("1", dataset.enrolments), ("2", dataset.tests)):
        for sex in "fm":
            own = [utterance for utterance in speech.utterances if utterance.sex == sex]
            for u, speaker in zip(own, rng.permutation([u.speaker for u in own]), strict=True):
                rows.append((u.path.resolve(), speaker, session, sex, *(u.span or ("", ""))))
    with (out / "shuffled.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    result = voxveil.audit(out / "shuffled.csv", train=train, verifier=campplus.exported())
    (finding,) = result.findings
    header("Shuffled speakers", "Lowest EER", "By luck", "p")
    for one in finding.lengths:
        eer = percent(one.attack.eer, one.attack.interval)
        row(one.attack.length, eer, percent(one.null.eer), f"{one.null.p:.3f}")
    row(finding.verdict, percent(finding.headline.eer), percent(finding.null.eer), finding.null.p)


def main() -> None:
    steps = ("convert", "audit", "mcadams", "shuffled")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--method", default="neural")
    parser.add_argument("--out", type=Path, default=Path("voxveil-lengths"))
    parser.add_argument("--step", action="append", choices=steps)
    arguments = parser.parse_args()
    corpus, train = (arguments.data / "librispeech" / name for name in ("long", "crowd"))
    dataset, chosen = (
        load_dataset(read_corpus(corpus), [train], TRAINING_MINUTES),
        arguments.step or steps,
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    if "convert" in chosen:
        convert(dataset, arguments.method)
    if "audit" in chosen:
        audit(corpus, train, arguments.method, arguments.out)
    if "mcadams" in chosen:
        mcadams(dataset)
    if "shuffled" in chosen:
        shuffled(dataset, train, arguments.out)


if __name__ == "__main__":
    main()
