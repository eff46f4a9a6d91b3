"""Trial lists and score files, of any length: a speaker, an utterance and a value on each line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.text import LARGEST_LIST, cells, open_text, parse_number
from voxveil.corpus.utterance import Trial
from voxveil.errors import InputError

_BLOCK = 100_000  # Characters at a time. Their words stay in the processor's cache.
_TITLE = 20  # The most lines above the first row.
_END = "\0"
_LABELS = {"target": True, "nontarget": False}
_FIRST_COLUMN = re.compile(r"\W*(speaker|spk|enrol+(ment)?|model)([ _-]?id)?", re.I)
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

    def read(path: Path, parse: Callable[..., NDArray[Any]]) -> list[NDArray[Any]]:
        parts = [(np.zeros(0, np.int64), parse([], path))]
        for *ids, texts in _columns(path):
            left, right = (np.fromiter(map(numbers.__getitem__, own), np.int64) for own in ids)
            parts.append((left << 32 | right, parse(texts, path)))
        return list(map(np.concatenate, zip(*parts, strict=True)))

    def ordered(columns: list[NDArray[Any]], path: Path, fault: str) -> list[NDArray[Any]]:
        order = columns[0].argsort()
        pairs, values = (columns.pop(0)[order] for _ in range(2))  # Frees each in turn.
        again = np.flatnonzero(pairs[1:] == pairs[:-1])
        for pair in pairs[again[values[again] != values[again + 1]]][:1]:
            raise InputError(f"{path}: {fault.format(name(pair))}")
        return [np.delete(array, again) if len(again) else array for array in (pairs, values)]

    with ThreadPoolExecutor(1) as pool:
        sorting = pool.submit(ordered, read(scores, _numbers), scores, "has two scores for {}")
        tried, labels = ordered(read(trials, _labels), trials, "calls {} both target and nontarget")
    scored, values = sorting.result()
    places = scored.searchsorted(tried)
    for pair in tried[np.append(scored, -1)[places] != tried][:1]:
        raise InputError(f"{scores}: has no score for {name(pair)}")
    return values[places], labels


def _labels(texts: list[str], path: Path) -> NDArray[np.bool_]:
    try:
        meanings = {text: _LABELS[text.lower()] for text in set(texts)}
    except KeyError as error:
        raise InputError(f"{path}: {error} is neither target nor nontarget") from None
    return np.fromiter(map(meanings.__getitem__, texts), bool, len(texts))


def _numbers(texts: list[str], path: Path) -> NDArray[np.float64]:
    try:
        numbers = np.fromiter(map(float, texts), float, len(texts))
        if (np.abs(numbers) < 1e300).all():
            return numbers
    except ValueError:
        pass
    if "." in (joined := "".join(texts)) and "," in joined:
        raise InputError(f"{path}: has both decimal points and commas; write all scores in one way")
    return np.array([parse_number(text, path) for text in texts])


def _columns(path: Path) -> Iterator[tuple[list[str], list[str], list[str]]]:
    """Yield the three columns of each block of lines."""
    with open_text(path, LARGEST_LIST) as file:
        lines = list(islice(iter(lambda: file.readline(_BLOCK), ""), _TITLE))
        done, separator = _layout(lines, path)
        block = "".join(lines[done:])
        while block := (block + file.read(_BLOCK) + file.readline(_BLOCK)).replace("\ufeff", ""):
            tidy = not separator and '"' not in block
            words, rows = (
                block.replace("\n", f" {_END} ").split() if tidy else [],
                block.count("\n"),
            )
            if len(words) != 4 * rows or not rows or words[3::4].count(_END) != rows:
                words = list(_untidy(block, separator, path, done))
            yield words[::4], words[1::4], words[2::4]
            done, block = done + rows, ""


def _layout(lines: list[str], path: Path) -> tuple[int, str]:
    """Return how many lines are a title or a header, and a spreadsheet's separator if any."""
    for number, line in enumerate(lines):
        for separator in (";", ",", ""):
            row = _row(line, separator, path)
            if len(row) != 3 or not _VALUE.fullmatch(row[2]):
                continue
            ids = {cell for line in lines[number + 1 :] for cell in _row(line, separator, path)[:2]}
            if not _is_header(row, ids):
                above = (_row(line, separator, path) for line in lines[:number])
                slip = any(_is_row(other, ids | set(row[:2])) for other in above)
                return 0 if slip else number, separator
    return 0, ""


def _is_header(row: list[str], ids: set[str]) -> bool:
    """A speaker may be called `speaker`, so the second cell must not look like an id either."""
    if len(row) < 2 or not _FIRST_COLUMN.fullmatch(row[0]):
        return False
    return ids.isdisjoint(row[:2]) and not re.search(r"[\d./]", row[1])


def _is_row(row: list[str], ids: set[str]) -> bool:
    """What could be a row with a slip in it is not taken for a title."""
    if not row or _is_header(row, ids):
        return False
    labelled = any(get_close_matches(cell.lower(), _LABELS, cutoff=0.8) for cell in row[1:])
    return labelled or not ids.isdisjoint(row[:2]) or (len(row) == 2 and not row[1].isalpha())


def _untidy(block: str, separator: str, path: Path, done: int) -> Iterator[str]:
    for number, line in enumerate(block.split("\n"), start=done + 1):
        if row := _row(line, separator, path):
            if len(row) != 3:
                raise InputError(f"{path}: line {number} needs 3 fields, and has {len(row)}")
            yield from (*row, _END)


def _row(line: str, separator: str, path: Path) -> list[str]:
    if separator:
        return cells(line, separator, path)
    return [word.strip('"') for word in line.strip().rstrip(";,").split()]
