"""Trial lists and score files, of any length: a speaker, an utterance and a value on each line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxveil.corpus.table import Layout, Row
from voxveil.corpus.text import LARGEST_LIST, open_text, parse_number
from voxveil.corpus.utterance import Trial
from voxveil.errors import InputError

_BLOCK = 100_000  # Characters at a time. Their words stay in the processor's cache.
_TITLE = 20  # The most lines above the first row.
_END = "\0"
_LABELS = {"target": True, "nontarget": False}
_FIRST_COLUMN = re.compile(r"\W*(speaker|spk|enrol+(ment)?|model)([ _-]?id)?", re.I)
_LAST_COLUMN = re.compile(r"(score|llr|label|key|truth|is_target|(target_?)?type)s?", re.I)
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
        conflicts = again[values[again] != values[again + 1]]
        if len(conflicts):
            raise InputError(f"{path}: {fault.format(name(pairs[conflicts[0]]))}")
        return [np.delete(array, again) if len(again) else array for array in (pairs, values)]

    with ThreadPoolExecutor(1) as pool:
        sorting = pool.submit(ordered, read(scores, _numbers), scores, "has two scores for {}")
        tried, labels = ordered(read(trials, _labels), trials, "calls {} both target and nontarget")
    scored, values = sorting.result()
    places = scored.searchsorted(tried)
    missing = tried[np.append(scored, -1)[places] != tried]
    if len(missing):
        raise InputError(f"{scores}: has no score for {name(missing[0])}")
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
        lines = [file.readline(_BLOCK).replace("\ufeff", "") for _ in range(_TITLE)]
        first, separator = _LAYOUT.locate(lines, path)
        rows = list(_LAYOUT.split(lines[first - 1 :], separator, path, first, check_quotes=False))
        done = rows[0].number if rows and _is_header(rows[0], rows[1:]) else first - 1
        block = "".join(lines[done:])
        while block := (block + file.read(_BLOCK) + file.readline(_BLOCK)).replace("\ufeff", ""):
            tidy = separator == " " and '"' not in block
            words = block.replace("\n", f" {_END} ").split() if tidy else []
            height = block.count("\n")
            if len(words) != 4 * height or not height or words[3::4].count(_END) != height:
                words = list(_untidy(block, separator, path, done))
            yield words[::4], words[1::4], words[2::4]
            done, block = done + height, ""


def _untidy(block: str, separator: str, path: Path, done: int) -> Iterator[str]:
    for row in _LAYOUT.split(block.split("\n"), separator, path, done + 1):
        if len(row.cells) != 3 or not all(row.cells):
            filled = sum(map(bool, row.cells))
            raise InputError(f"{path}: line {row.number} needs 3 fields, and has {filled}")
        yield from (*row.cells, _END)


def _is_trial(cells: list[str]) -> bool:
    unsplit = any(cell.endswith((",", ";", "|")) for cell in cells)
    return len(cells) == 3 and bool(_VALUE.fullmatch(cells[2])) and not unsplit


def _shares_id(row: Row, below: list[Row]) -> bool:
    return any(cell in other.cells[:2] for cell in row.cells[:2] for other in below)


def _is_header(row: Row, below: list[Row]) -> bool:
    """A speaker may be called `speaker`, so the second cell must not look like an id either."""
    named = len(row.cells) > 1 and _FIRST_COLUMN.fullmatch(row.cells[0])
    return bool(named) and not _shares_id(row, below) and not re.search(r"[\d./]", row.cells[1])


def _is_title(row: Row, below: list[Row]) -> bool:
    """What could be a row with a slip in it is not taken for a title."""
    cells = row.cells
    if cells[0] == "#" or cells[0].startswith("# "):
        return True
    if _is_header(row, below) or (len(cells) == 3 and _LAST_COLUMN.fullmatch(cells[2])):
        return not _shares_id(row, below)
    words = re.split(r"[\s;,]+", " ".join(cells).lower())
    labelled = any(get_close_matches(word, _LABELS, cutoff=0.8) for word in words[1:])
    scored = len(words) > 2 and re.fullmatch(r"-?\d*\.\d+", words[-1])
    cut = len(cells) == 2 and not cells[1].isalpha()
    return not (len(cells) == 3 or labelled or scored or cut or _shares_id(row, below))


_LAYOUT = Layout(
    _is_trial, _is_title, " \t;,|", row_form="two ids and a score, target or nontarget"
)
