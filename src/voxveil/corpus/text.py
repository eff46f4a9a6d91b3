"""Text files and the numbers in them."""

import io
import json
import math
from pathlib import Path

from voxveil.errors import InputError

_LARGEST = 1_000_000_000  # Bytes.


def read_text(path: Path) -> str:
    """Return the content of a file in UTF-8, or in UTF-16 as Praat and Excel write it."""
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"{path}: is past the limit of {_LARGEST} bytes for a text file")
        content = path.read_bytes()
        return (
            io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content))
            .read()
            .replace("\ufeff", "")
        )
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeError as error:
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
