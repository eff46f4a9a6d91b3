"""Figure 3 of Nelus et al. 2019, with intervals and the stronger attacks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from voxveil.activity.study.result import Figure, Sweep

_ATTACKS = {
    "single": ("one vector", "#d55e00", "o"),
    "averaged": ("30 vectors averaged", "#7a0177", "s"),
    "averaged_in_noise": ("30, speech under noise", "#e69f00", "^"),
    "averaged_few_words": ("30, a second of speech each", "#009e73", "v"),
}


def draw(sweep: Sweep, path: Path) -> None:
    """Draw activity above and the attackers below, with a block of columns for each design."""
    order = list(dict.fromkeys(point.design for point in sweep.points))
    blocks = [[point for point in sweep.points if point.design == design] for design in order]
    canvas = Canvas((max(4 + 0.75 * len(sweep.points), 9), 7.5), layout="constrained")
    widths = [len(block) + 0.5 for block in blocks]
    upper, lower = canvas.subplots(2, len(blocks), sharey=True, sharex="col", width_ratios=widths)
    names = list(sweep.reference.classes)
    for points, above, below in zip(blocks, upper, lower, strict=True):
        for index, name in enumerate(names):
            style = {"color": f"C{index % 10}", "marker": ".x+"[index // 10 % 3], "alpha": 0.6}
            shift = 0.5 * (index + 0.5) / len(names) - 0.25
            found = [point.classes.get(name) for point in points]
            _series(above, found, shift, label=f" {name[:30]}", linewidth=0.7, **style)
        _series(above, [p.activity for p in points], 0, label="macro F1", color="k", marker="o")
        above.axhline(100 * sweep.reference.activity.value, color="k", ls=":", label="reference")
        for index, (name, (label, colour, marker)) in enumerate(_ATTACKS.items()):
            found = [point.attacks[name] for point in points]
            _series(below, found, 0.08 * (index - 1.5), label=label, color=colour, marker=marker)
        below.axhline(100 * sweep.chance, color="grey", ls="--", label="chance")
        below.axhline(100 * (sweep.chance + sweep.budget), color="grey", ls=":", label="budget")
        above.set_title(points[0].design.replace(" + ", "\n+ ").replace(" only", "\nonly"), size=9)
        ticks = ["" if point.beta is None else f"{point.beta:g}" for point in points]
        below.set_xticks(range(len(points)), ticks)
        below.set(xlim=(-0.6, len(points) - 0.4), ylim=(0, 102), xlabel="β" if ticks[0] else "")
        for panel in (above, below):
            panel.grid(axis="y", alpha=0.3)
    upper[0].set_ylabel("Activity F1, % (higher is better)")
    lower[0].set_ylabel("Speaker F1, % (lower is safer)")
    for panel in (upper[-1], lower[-1]):
        legend = panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
        for text in legend.get_texts():
            text.set_parse_math(False)
    canvas.suptitle(
        f"Preset {sweep.preset}; folds: {sweep.folds}, seeds: {sweep.seeds}, "
        f"speakers attacked: {sweep.speakers}; bars are 95% intervals",
        size=10,
    )
    canvas.savefig(path, format="png", dpi=120)


def _series(panel: Axes, found: Sequence[Figure | None], shift: float, **style: Any) -> None:
    rows = [(f.value, *f.interval) if f else (np.nan,) * 3 for f in found]
    value, low, high = 100 * np.array(rows).T
    errors = np.clip([value - low, high - value], 0, None)
    panel.errorbar(np.arange(len(rows)) + shift, value, errors, markersize=4, **style)
