"""Text files and the numbers in them."""

import math
from pathlib import Path

from voxveil.errors import InputError


def read_text(path: Path) -> str:
    """Return a UTF-8 file's content."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error


def parse_number(text: str, path: Path) -> float:
    """Read a finite number from the file."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < 1e300:
        raise InputError(f"{path}: {text!r} is not a number such as 1.5")
    return number


def parse_span(start: str, end: str, path: Path) -> tuple[float, float]:
    """Read two times in seconds. As in Kaldi, an end of -1 is the recording's end."""
    first, last = parse_number(start, path), parse_number(end, path)
    if first < 0 or -1 != last <= first:
        raise InputError(f"{path}: {start} to {end} is not a span of time")
    return first, math.inf if last == -1 else last
