"""Read the edit lists of MP4 and MOV files, which say what parts of a track are played.

FFmpeg applies them, but fills a pause with trimmed material, mistimes frames after a cut, and
ignores the end of a fragmented file's list.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from voxveil.errors import InputError


@dataclass(frozen=True)
class Edit:
    """From `start` to `end` seconds, a track is played from the tick `stored`, or not at all."""

    start: float
    end: float
    stored: int | None


def read_edits(path: Path, track_id: int) -> list[Edit]:
    """Return a track's edits in playing order, or none if it has no list."""
    try:
        with path.open("rb") as file:
            for movie in _boxes(file, (0, path.stat().st_size), b"moov"):
                for track in _boxes(file, movie, b"trak"):
                    if _field(file, track, b"tkhd") == track_id:
                        return list(_edits(file, track, _field(file, movie, b"mvhd")))
    except (struct.error, ZeroDivisionError) as error:
        raise InputError(f"{path}: its edit list is damaged") from error
    return []


def _edits(file: BinaryIO, track: tuple[int, int], ticks_per_second: int) -> Iterator[Edit]:
    for holder in _boxes(file, track, b"edts"):
        for start, end in _boxes(file, holder, b"elst"):
            version, count = struct.unpack(">B3xI", file.read(8))
            entry, time = struct.Struct(">Qq4x" if version else ">Ii4x"), 0.0
            count = min(count, (end - start - 8) // entry.size)
            for number in range(1, count + 1):
                ticks, stored = entry.unpack(file.read(entry.size))
                # A last edit without a length lasts to the end.
                seconds = ticks / ticks_per_second if ticks or number < count else math.inf
                yield Edit(time, time + seconds, None if stored < 0 else stored)
                time += seconds


def _field(file: BinaryIO, parent: tuple[int, int], name: bytes) -> int:
    """Return what follows a header box's two dates: the movie's time scale, or a track's id."""
    for _ in _boxes(file, parent, name):
        header = file.read(24)
        return int(struct.unpack_from(">I", header, 20 if header[:1] == b"\1" else 12)[0])
    return 0


def _boxes(file: BinaryIO, parent: tuple[int, int], wanted: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each such box's content, with the file at its start."""
    position, end = parent
    while position + 8 <= end:
        file.seek(position)
        size, name = struct.unpack(">I4s", file.read(8))
        if size == 1:
            (size,) = struct.unpack(">Q", file.read(8))
        position = min(position + size, end) if size >= 8 else end
        if name == wanted:
            yield file.tell(), position
