"""Stored vectors as a table and a plot of what happened when."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.activity.deploy.messages import read_vectors
from voxveil.activity.model import Model
from voxveil.corpus.table import as_text
from voxveil.errors import InputError, UsageError
from voxveil.storage import StrPath, atomic, check_output

_BATCH_SIZE, _PLOT_COLUMNS = 50_000, 1000
_PLOT_INCHES, _DPI = 9, 130
_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


@dataclass(frozen=True)
class Timeline:
    """For each window: its times in seconds, its activity's place in `labels`, and how likely."""

    labels: tuple[str, ...]
    starts: NDArray[np.float64]
    ends: NDArray[np.float64]
    activities: NDArray[np.int64]
    confidences: NDArray[np.float32]
    table: Path
    plot: Path

    @property
    def seconds(self) -> dict[str, float]:
        """The time spent on each activity."""
        sums = np.bincount(self.activities, self.ends - self.starts, len(self.labels))
        return dict(zip(self.labels, sums.round(1).tolist(), strict=True))


def classify(
    vectors: StrPath,
    out: StrPath | None = None,
    *,
    model: StrPath | None = None,
    force: bool = False,
) -> Timeline:
    """Write the CSV table `out`, by default beside the vectors, and a PNG of the same name.

    Args:
        vectors: A file from `encode`.
        out: The table, whose name must end in `.csv`.
        model: A file from `train`. It is needed.
        force: Replace an output that exists. An input is never replaced.

    Returns:
        Each window's start and end in seconds, its activity, and a confidence from 0 to 1.

    Raises:
        UsageError: The model or the file does not exist, or `out` has another ending.
        InputError: The vectors are damaged, from another model, or go back in time.
        OutputError: The output exists or cannot be written.
        ModelError: The model is damaged.

    Example:
        >>> voxveil.activity.classify("kitchen.vectors", model="home.model").seconds
    """
    loaded = Model.load(model)
    if not os.path.isfile(vectors):  # noqa: PTH113
        raise UsageError(f"{vectors}: no such file")
    table = Path(vectors).with_suffix(".csv") if out is None else Path(out)
    if table.suffix.lower() != ".csv":
        raise UsageError(f"{table}: must end in .csv")
    plot = table.with_suffix(".png")
    for path in (table, plot):
        check_output(path, [vectors, model or ""], force=force)
    messages = read_vectors(vectors, loaded)
    starts = messages["index"] * float(loaded.seconds)
    if (np.diff(starts) <= 0).any():
        raise InputError(f"{vectors}: goes back in time; classify each recording by itself")
    batches = np.array_split(messages["vector"], len(messages) // _BATCH_SIZE + 1)
    found = [(p.argmax(1), p.max(1)) for p in map(loaded.probabilities, batches)]
    activities, confidences = map(np.concatenate, zip(*found, strict=True))
    ends = starts + messages["tenths"].clip(min=1) / 10
    timeline = Timeline(loaded.labels, starts, ends, activities, confidences, table, plot)
    with atomic(table, replace=force) as first, atomic(plot, replace=force) as second:
        _write_table(timeline, first)
        _draw(timeline, loaded.seconds, second)
    return timeline


def _write_table(timeline: Timeline, path: Path) -> None:
    cells = list(map(as_text, timeline.labels))
    columns = timeline.starts, timeline.ends, timeline.activities, timeline.confidences
    encoding = "ascii" if all(map(str.isascii, cells)) else "utf-8-sig"  # Excel needs that mark.
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["start", "end", "activity", "confidence"])
        for start, end, activity, confidence in zip(*(c.tolist() for c in columns), strict=True):
            writer.writerow([f"{start:.1f}", f"{end:.1f}", cells[activity], f"{confidence:.3f}"])


def _draw(timeline: Timeline, window: int, path: Path) -> None:
    """Give each activity a row, shaded by its share of each stretch of time."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    first, last, count = timeline.starts[0], timeline.ends[-1], len(timeline.labels)
    width = window * np.ceil((last - first) / window / _PLOT_COLUMNS)
    columns = ((timeline.starts - first) // width).astype(int)
    shares = np.zeros((count, columns[-1] + 1))
    np.add.at(shares, (timeline.activities, columns), 1)
    unit, size = next((name, size) for name, size in _UNITS if last >= 3 * size or size == 1)
    figure = Figure((_PLOT_INCHES, height := 1 + 0.35 * count), _DPI)
    canvas, panel = FigureCanvasAgg(figure), figure.subplots()
    edges, rows = (first + width * np.arange(shares.shape[1] + 1)) / size, np.arange(count + 1)
    shares /= shares.sum(0).clip(min=1)
    panel.pcolormesh(edges, rows - 0.5, shares, cmap="Blues", vmin=0, vmax=1)
    panel.hlines(rows[1:-1] - 0.5, edges[0], edges[-1], "#cccccc", linewidth=0.6)
    panel.set_yticks(range(count), [label[:40] for label in timeline.labels], parse_math=False)
    panel.set(xlabel=f"Time from the start, in {unit}", xlim=(first / size, last / size))
    panel.invert_yaxis()
    # Margins in inches. An automatic layout would draw everything twice.
    left = 0.2 + max(text.get_window_extent().width for text in panel.get_yticklabels()) / _DPI
    figure.subplots_adjust(min(left / _PLOT_INCHES, 0.7), 0.5 / height, 0.975, 1 - 0.1 / height)
    canvas.print_png(path, pil_kwargs={"compress_level": 1})  # type: ignore[no-untyped-call]
