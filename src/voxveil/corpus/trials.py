"""Trial lists and score files, of any length: a speaker, an utterance and a value on each line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.text import LARGEST_LIST, open_text, parse_number
from voxveil.corpus.utterance import Trial
from voxveil.errors import InputError

_BLOCK = 100_000  # Characters at a time. Their words stay in the processor's cache.
_TITLE = 20  # The most lines above the first row.
_END = "\0"
_LABELS = {"target": True, "nontarget": False}
_HEADING = re.compile(r"[\w ]*(label|key|truth|type|class|target\?|score|llr)s?\W*", re.I)
_VALUE = re.compile(r"(non)?target|[-+]?([\d.,]+(e.\d*)?|nan|inf\w*)", re.I)


def read_trials(path: Path) -> list[Trial]:
    """Read a trial list."""
    return [
        Trial(*row)
        for speakers, utterances, labels in _columns(path)
        for row in zip(speakers, utterances, _labels(labels, path).tolist(), strict=True)
    ]


def read_scored(scores: Path, trials: Path) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return each trial's score and truth. A trial that is listed twice counts once."""
    numbers: dict[str, int] = defaultdict(count().__next__)

    def name(pair: int) -> str:
        return " ".join(list(numbers)[number] for number in divmod(pair, 2**32))

    def read(path: Path, parse: Callable[..., NDArray[Any]], fault: str) -> list[NDArray[Any]]:
        parts = [(np.zeros(0, np.int64), parse([], path))]
        for *ids, cells in _columns(path):
            left, right = (np.fromiter(map(numbers.__getitem__, own), np.int64) for own in ids)
            parts.append((left << 32 | right, parse(cells, path)))
        pairs, values = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        order = pairs.argsort()
        pairs, values = pairs[order], values[order]
        again = pairs[1:] == pairs[:-1]
        for pair in pairs[1:][again & (values[1:] != values[:-1])][:1]:
            raise InputError(f"{path}: {fault.format(name(pair))}")
        return [np.delete(array, np.flatnonzero(again)) for array in (pairs, values)]

    scored, values = read(scores, _numbers, "has two scores for {}")
    tried, labels = read(trials, _labels, "calls {} both target and nontarget")
    places = scored.searchsorted(tried)
    for pair in tried[np.append(scored, -1)[places] != tried][:1]:
        raise InputError(f"{scores}: has no score for {name(pair)}")
    return values[places], labels


def _labels(cells: list[str], path: Path) -> NDArray[np.bool_]:
    try:
        meanings = {cell: _LABELS[cell.lower()] for cell in set(cells)}
    except KeyError as error:
        raise InputError(f"{path}: {error} is neither target nor nontarget") from None
    return np.fromiter(map(meanings.__getitem__, cells), bool, len(cells))


def _numbers(cells: list[str], path: Path) -> NDArray[np.float64]:
    try:
        numbers = np.fromiter(map(float, cells), float, len(cells))
        if (np.abs(numbers) < 1e300).all():
            return numbers
    except ValueError:
        pass
    return np.array([parse_number(cell, path) for cell in cells])


def _columns(path: Path) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """Yield the three columns of each block of lines."""
    with open_text(path, LARGEST_LIST) as file:
        lines = list(islice(iter(lambda: file.readline(_BLOCK), ""), _TITLE))
        done, separator = _layout(lines)
        block = "".join(lines[done:])
        while block := (block + file.read(_BLOCK) + file.readline(_BLOCK)).replace("\ufeff", ""):
            cells = [] if separator else block.replace("\n", f" {_END} ").split()
            rows = block.count("\n")
            if len(cells) != 4 * rows or not rows or cells[3::4].count(_END) != rows:
                cells = list(_untidy(block, separator, path, done))
            yield cells[::4], cells[1::4], cells[2::4]
            done, block = done + rows, ""


def _layout(lines: list[str]) -> tuple[int, str]:
    """Return how many lines are a title or a header, and a spreadsheet's separator if any."""
    for number, line in enumerate(lines):
        for separator in (";", "", ","):
            if len(cells := _cells(line, separator)) == 3 and _VALUE.fullmatch(cells[2]):
                above = (_cells(earlier, separator) for earlier in lines[:number])
                # What could be a row with a slip in it is not taken for a title.
                slip = any(len(c) == 3 and not _HEADING.fullmatch(c[2]) for c in above)
                return 0 if slip else number, separator
    return 0, ""


def _untidy(block: str, separator: str, path: Path, done: int) -> Iterator[str]:
    for number, line in enumerate(block.split("\n"), start=done + 1):
        if cells := _cells(line, separator):
            if len(cells) != 3:
                raise InputError(f"{path}: line {number} needs 3 fields between spaces")
            yield from (*cells, _END)


def _cells(line: str, separator: str) -> list[str]:
    if not (line := line.strip().rstrip(";,")):
        return []
    if not separator:
        return line.split()
    return [cell.strip(' "') for cell in line.split(separator, 2)]
