"""Find where a file's sound really ends, in the formats where FFmpeg is misled."""

import io
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from voxveil.errors import InputError

_TAG_BLOCK = re.compile(rb"ID3[\2-\4]\0|APETAGEX|TAG")  # Simply put before or after a file.
_TAG_CHUNK = re.compile(
    rb"LIST|list|[Ii][Dd]3[ \2-\4]|APETAGEX|TAG|cue |bext|iXML|axml|_PMX|smpl|cart|JUNK|junk|levl"
    rb"|NAME|AUTH|ANNO|\(c\) |COMT|MARK|APPL|info|mark"
)
_MAX_TAG_BYTES = 1 << 24
_MAX_OGG_PAGE_BYTES = 65_307


@dataclass(frozen=True)
class _Layout:
    """How a format lays out its chunks: a name, a size, then the content. All is in bytes."""

    first_chunk: int
    name: int
    size: int
    order: Literal["little", "big"]
    alignment: int
    counted_header: int = 0


_LAYOUTS = {
    b"RIFF": _Layout(12, 4, 4, "little", 2),
    b"RIFX": _Layout(12, 4, 4, "big", 2),
    b"RF64": _Layout(12, 4, 4, "little", 2),
    b"BW64": _Layout(12, 4, 4, "little", 2),
    b"riff": _Layout(40, 16, 8, "little", 8, counted_header=24),  # Wave64.
    b"FORM": _Layout(12, 4, 4, "big", 2),  # AIFF.
    b"caff": _Layout(8, 4, 8, "big", 1),
}


class _Mended(io.FileIO):
    """A file that is read as if it stopped at `end`, and had `patches` at their offsets."""

    def __init__(self, path: Path, end: int, patches: dict[int, bytes]) -> None:
        super().__init__(str(path))
        self._end, self._patches = end, patches

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            return super().seek(self._end + offset)
        return super().seek(offset, whence)

    def read(self, size: int | None = -1, /) -> bytes:
        start = self.tell()
        data = bytearray(super().read(min(size or 0, max(self._end - start, 0))))
        for offset, patch in self._patches.items():
            for place, byte in enumerate(patch, offset - start):
                if 0 <= place < len(data):
                    data[place] = byte
        return bytes(data)


def mend_stale_header(path: Path) -> io.FileIO | None:
    """Open a WAV, AIFF or CAF file that holds more sound than it declares, as it should have been.

    A recorder that crashes or writes to a pipe leaves such a file. Any other file gives None.
    """
    length = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(44)
        layout = _LAYOUTS.get(head[:4])
        if layout is None or not re.search(b"WAVE|wave|AIF[FC]|caff", head[:28]):
            return None
        position, patches, count_field, frame_bytes = layout.first_chunk, {}, 0, 0
        name, size = _chunk(file, layout, position)
        while name not in (b"data", b"SSND"):
            if len(name) < 4 or size < 0:
                return None
            if name == b"COMM":
                channels, _, bits = struct.unpack(">HIH", file.read(8).ljust(8))
                count_field, frame_bytes = position + 10, channels * -(-bits // 8)
            position = _next_chunk(layout, position, size)
            name, size = _chunk(file, layout, position)
        field, width = position + layout.name, layout.size
        start = field + width
        if head[12:16] == b"ds64":
            field, width, size = 28, 8, int.from_bytes(head[28:36], "little")
            patches[36] = bytes(8)
        largest = 256**width - 1
        if size >= largest // 2 - 4096 and start + size > length:
            size = 0  # A stand-in for "not known yet".
        after = _next_chunk(layout, position, size)
        if after >= length:
            return None
        file.seek(after)
        following = file.read(4)
        if size > 0 and _TAG_CHUNK.fullmatch(following):
            return None
        if following == head[:4]:
            raise InputError(f"{path}: is several files put end to end; join them in an editor")
        # Not every writer pads its chunks.
        if size > 0 and any(_only_tags(file, layout, at, length) for at in (after, start + size)):
            return None
        tail = file.seek(max(start + size, length - _MAX_TAG_BYTES))
        candidates = (tail + match.start() for match in _TAG_CHUNK.finditer(file.read()))
        end = next((at for at in candidates if _only_tags(file, layout, at, length)), length)
    true_size = min(end - start + layout.counted_header, largest)
    if frame_bytes:  # AIFF also counts its frames. Zero leaves a compressed one's length open.
        frames = (true_size - 8) // frame_bytes if b"AIFF" in head[:12] else 0
        patches[count_field] = max(frames, 0).to_bytes(4, "big")
    return _Mended(path, end, patches | {field: true_size.to_bytes(width, layout.order)})


def _chunk(file: io.BufferedReader, layout: _Layout, position: int) -> tuple[bytes, int]:
    """Return a chunk's name, which is empty past the file's end, and its content's size."""
    file.seek(min(position, file.seek(0, io.SEEK_END)))
    name = file.read(layout.name)[:4]
    return name, int.from_bytes(file.read(layout.size), layout.order) - layout.counted_header


def _next_chunk(layout: _Layout, position: int, size: int) -> int:
    end = position + layout.name + layout.size + size
    return end + -end % layout.alignment


def _only_tags(file: io.BufferedReader, layout: _Layout, position: int, length: int) -> bool:
    """Tell whether all from here on is chunks, tags or a little padding, and so is no sound."""
    while position < length:
        file.seek(position)
        ahead = file.read(4096)
        if len(ahead) < 4096 and not any(ahead):
            return True
        if _TAG_BLOCK.match(ahead) and position + tag_size(ahead) <= length:
            # Three letters can be chance, but not in just the place of an ID3v1 tag.
            return not ahead.startswith(b"TAG") or len(ahead) == 128
        name, size = _chunk(file, layout, position)
        end = position + layout.name + layout.size + size
        if not re.fullmatch(b"[ -~]{4}", name) or size < 0 or end > length:
            return False
        padding = file.seek(end) % layout.alignment and file.read(1) == b"\0"
        position = _next_chunk(layout, position, size) if padding else end
    return True


def tag_size(data: bytes) -> int:
    """Return the bytes that the ID3 or APE tags at the start of `data` take, as far as it shows."""
    if not _TAG_BLOCK.match(data):
        return 0
    size = 128
    if data.startswith(b"ID3"):
        size = 10 + sum((byte & 127) << 7 * (3 - place) for place, byte in enumerate(data[6:10]))
    elif data.startswith(b"APE"):
        size = 32 + int.from_bytes(data[12:16], "little")
    return size + tag_size(data[size:])


def has_ogg_ending(path: Path) -> bool:
    """Tell whether an Ogg file's last page is whole, and marked as the last."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 2 * _MAX_OGG_PAGE_BYTES, 0))
        page = file.read().rpartition(b"OggS\0")[2]
    if len(page) < 22:
        return False
    is_last, segments = page[0] & 4, page[21]
    return bool(is_last) and len(page) >= 22 + segments + sum(page[22 : 22 + segments])


def is_cut_matroska(path: Path) -> bool:
    """Tell whether an MKV or WebM file ends before its segment does. A stream's has no size."""
    with path.open("rb") as file:
        header, name, rest = file.read(256).partition(b"\x18\x53\x80\x67")
    if not rest:
        return False
    width = 9 - rest[0].bit_length()  # The first bit that is set says so, and is no digit.
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return size != unknown and len(header + name) + width + size > path.stat().st_size
