"""The report's plots, as data URIs. They hold no names and no embeddings."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from voxveil.auditing import privacy
from voxveil.auditing.evaluation import Evaluation
from voxveil.auditing.features import EMBEDDING
from voxveil.auditing.report import text
from voxveil.auditing.results import Attack, Finding
from voxveil.auditing.statistics import ScoreTable
from voxveil.auditing.words import WORDS
from voxveil.dsp import Floats
from voxveil.metrics.detection import hull
from voxveil.metrics.similarity import Rows

_SIDES = ("Original", "Released")
_BLUE, _ORANGE = "#0072b2", "#d55e00"
_TICKS = np.array([0.5, 2, 10, 30, 50, 80])
_MOST_POINTS = 500
_MARKERS = "os^Dv<>PX*"


def lengths(finding: Finding) -> str:
    """Plot each attacker against the length of a test, in the scenario where it does best."""
    figure = Figure((6.4, 5.4), layout="constrained")
    panel, seconds = figure.subplots(), [one.attack.seconds for one in finding.lengths]
    curves: dict[tuple[str, str], list[Attack]] = {}
    for attack in finding.attacks:
        if attack.in_headline or attack.kind == WORDS:
            curves.setdefault((attack.kind, attack.scenario), []).append(attack)
    shown: set[str] = set()
    for (kind, scenario), own in sorted(curves.items(), key=lambda c: min(a.eer for a in c[1])):
        if kind not in shown:
            style = "kx--" if kind == WORDS else f"C{len(shown) % 10}{_MARKERS[len(shown) % 7]}-"
            points = [(attack.seconds, 100 * attack.eer) for attack in own]
            width = 3 if finding.headline in own else 1
            panel.plot(*zip(*points, strict=True), style, lw=width, label=f"{kind} ({scenario})")
            shown.add(kind)
    luck = [100 * one.null.low for one in finding.lengths]
    edges = [seconds[0] / 1.2, *seconds, seconds[-1] * 1.2]
    panel.fill_between(edges, [luck[0], *luck, luck[-1]], 50, color="#e6e6e6", label="luck")
    panel.set(xscale="log", xlim=(edges[0], edges[-1]), ylim=(-1.5, 51.5))
    panel.set(xlabel="Speech that the attacker hears", ylabel="EER, % (higher is safer)")
    panel.set_xticks(seconds, [text.speech(s).replace(" ", "\n") for s in seconds])
    panel.minorticks_off()
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return _uri(figure)


def distributions(evaluation: Evaluation) -> str:
    """Plot the scores of target trials and of the others."""
    figure, axes = _panels()
    for panel, table in zip(axes, evaluation.detailed, strict=True):
        histograms(panel, table)
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=2, frameon=False)
    return _uri(figure)


def histograms(panel: Axes, table: ScoreTable) -> None:
    """Draw one table's two kinds of scores."""
    edges = np.histogram_bin_edges(table.values, 40).tolist()
    kinds = (~table.labels, "Someone else", _BLUE), (table.labels, "Same speaker", _ORANGE)
    for kind, label, colour in kinds:
        panel.hist(table.values[kind], edges, density=True, alpha=0.6, color=colour, label=label)
    panel.set(xlabel="Score", yticks=[])


def det(evaluation: Evaluation) -> str:
    """Plot misses against false alarms, for each scenario's best single-utterance attacker."""
    figure = Figure((7, 4.4), layout="constrained")
    panel = figure.subplots()
    curves = {f"original: {evaluation.finding.detailed.attacker}": evaluation.detailed[0]}
    seen = set()
    for attack in sorted(evaluation.finding.attacks, key=lambda attack: attack.eer):
        table = evaluation.tables[attack.attacker, attack.scenario]
        if attack.scenario not in seen and not table.pooled and attack.kind != WORDS:
            seen.add(attack.scenario)
            curves[f"{attack.scenario}: {attack.attacker}"] = table
    for label, table in curves.items():
        # The hull's straight edges are curved on these axes.
        corners = hull(table.values, table.labels)
        steps = np.linspace(0, len(corners[0]) - 1, 40 * len(corners[0]))
        misses, alarms = (np.interp(steps, range(len(rates)), rates) for rates in corners)
        panel.plot(*ndtri(np.clip([alarms, misses], 0.0025, 0.999)), label=label)
    limits, ticks = ndtri([0.002, 0.9]), ndtri(_TICKS / 100)
    panel.plot(limits, -limits, ":", color="grey", label="chance")
    panel.set(xlim=limits, ylim=limits, xlabel="False alarms, %", ylabel="Misses, %", aspect=1)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in _TICKS])
    panel.grid(alpha=0.3)
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return _uri(figure)


def similarity(evaluation: Evaluation) -> str:
    """Plot how alike each two speakers are to the attacker."""
    figure, axes = _panels()
    for panel, table in zip(axes, evaluation.detailed, strict=True):
        image = panel.imshow(privacy.similarity(table), "Blues", vmin=0, vmax=1)
        panel.set(xlabel="Tested speaker", ylabel="Enrolled speaker", xticks=[], yticks=[])
    figure.colorbar(image, ax=axes, label="Similarity")
    return _uri(figure)


def voices(evaluation: Evaluation) -> str:
    """Map the test utterances."""
    figure, axes = _panels()
    for panel, tests in zip(axes, evaluation.tests, strict=True):
        name = EMBEDDING if EMBEDDING in tests.items[0] else "spectrum"
        sample = slice(None, None, len(tests.items) // _MOST_POINTS + 1)
        speaker_map(panel, tests.stack(name)[sample], tests.rows[sample])
    return _uri(figure)


def speaker_map(panel: Axes, vectors: Floats, rows: Rows) -> None:
    """Draw vectors by t-SNE, with a colour and a shape for each speaker."""
    from sklearn.manifold import TSNE

    mapper = TSNE(perplexity=min(20, len(rows) / 4), metric="cosine", init="random", random_state=0)
    points = mapper.fit_transform(vectors - vectors.mean(0))
    for row in np.unique(rows):
        x, y = points[rows == row].T
        panel.scatter(x, y, 16, f"C{row % 10}", marker=_MARKERS[row // 10 % 10])
    panel.set(xticks=[], yticks=[])


def tradeoff(findings: Sequence[Finding]) -> str:
    """Plot each system's headline against its word errors, under its number."""
    figure = Figure((6, 3.8), layout="constrained")
    panel = figure.subplots()
    for number, finding in enumerate(findings, start=1):
        if wer := finding.utility.wer:
            x, y = 100 * wer.anonymized, 100 * finding.headline.eer
            panel.plot([x, x], 100 * np.array(finding.headline.interval), color=_BLUE)
            panel.plot(x, y, "o", color=_BLUE)
            panel.annotate(str(number), (x, y), (7, 0), textcoords="offset points", va="center")
    panel.set(xlabel="Word errors, % (lower is better)", ylabel="EER, % (higher is safer)")
    panel.set(xlim=(0, 1.1 * panel.get_xlim()[1]), ylim=(0, 52))
    panel.grid(alpha=0.3)
    return _uri(figure)


def _panels() -> tuple[Figure, list[Axes]]:
    figure = Figure((8, 3.4), layout="constrained")
    axes = list(figure.subplots(1, 2))
    for panel, side in zip(axes, _SIDES, strict=True):
        panel.set_title(side)
    return figure, axes


def _uri(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
