"""Attack every baseline under every strategy in every scenario, and plot the scores.

python -m benchmarks.talk EVAL --train CORPUS [--train CORPUS] [--method M] [--out DIR]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import campplus
from benchmarks.talk import BASELINES
from voxveil.auditing.attackers import CENTRED, COSINE, FUSION
from voxveil.auditing.dataset import AnonymizedData, Dataset, load_dataset
from voxveil.auditing.report.plots import histograms
from voxveil.auditing.runner import Runner
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.systems import MethodSystem
from voxveil.auditing.utility import UtilityMeter
from voxveil.corpus.load import read_corpus
from voxveil.engine.voices import Strategy
from voxveil.parallel import cores
from voxveil.pretrained.verifier import Verifier

SCENARIOS = {"ignorant": COSINE, "lazy": CENTRED, "retrained": FUSION, "informed": FUSION}
MINUTES = 40


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--train", type=Path, action="append", required=True)
    parser.add_argument("--method", action="append")
    parser.add_argument("--out", type=Path, default=Path("voxveil-talk"))
    arguments = parser.parse_args()
    dataset = load_dataset(read_corpus(arguments.corpus), arguments.train, MINUTES)
    # Quick leaves out the x-vector network, and the attackers that need a recogniser.
    runner = Runner(dataset, Verifier(campplus.exported()), True, cores(), lambda *_: None)
    meter = UtilityMeter(replace(runner, quick=False))
    releases = {("original", ""): replace(dataset.unprotected(), training=dataset.training)} | {
        (method, strategy): _as_in_the_talk(dataset, method, strategy)
        for method in arguments.method or BASELINES
        for strategy in Strategy
    }
    print(f"| Method | Strategy | {' | '.join(SCENARIOS)} | WER |\n{'|---' * 7}|")
    found = {}
    for (method, strategy), release in releases.items():
        tables, wer = runner.attack(release), meter.wer(release.tests)
        row = found[method, strategy] = [tables.get((a, s)) for s, a in SCENARIOS.items()]
        cells = [_cell(table.eer(), table.interval()) if table else "" for table in row]
        cells.append(_cell(wer.anonymized, wer.interval))
        print(f"| {method} | {strategy} | {' | '.join(cells)} |", flush=True)
    arguments.out.mkdir(parents=True, exist_ok=True)
    for strategy in Strategy:
        rows = {method: row for (method, own), row in found.items() if own in ("", strategy)}
        _draw(rows, strategy, arguments.out / f"scores-{strategy}.png")


def _as_in_the_talk(dataset: Dataset, method: str, strategy: Strategy) -> AnonymizedData:
    """Convert each test on its own, and let the attacker train on other people only."""
    system = MethodSystem(method, strategy)
    return replace(
        system.release(dataset),
        tests=system.anonymize(dataset.tests, strategy, "defender"),
        training=system.anonymize(dataset.training, Strategy.RAND, "attacker"),
    )


def _cell(value: float, interval: tuple[float, float]) -> str:
    low, high = 100 * np.array(interval)
    return f"{100 * value:.1f} ({low:.1f} to {high:.1f})"


def _draw(rows: dict[str, list[ScoreTable | None]], strategy: str, path: Path) -> None:
    columns = len(SCENARIOS) - (strategy is Strategy.RAND)
    figure = Figure((2.3 * columns, 1.15 * len(rows) + 0.7), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for (method, tables), panels in zip(rows.items(), grid, strict=True):
        for table, panel in zip(tables, panels, strict=False):
            histograms(panel, table or tables[2])
            panel.set(xlabel="", xticks=[])
        panels[0].set_ylabel(method)
    for panel, scenario in zip(grid[0], SCENARIOS, strict=False):
        panel.set_title(scenario)
    figure.suptitle(f"Scores under {strategy}")
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False
    )
    figure.savefig(path, dpi=80)


if __name__ == "__main__":
    main()
