"""Put the converted pieces of a chunk together, on one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxveil.dsp import Floats
from voxveil.dsp.stretch import stretch
from voxveil.engine.chunks import Chunk
from voxveil.engine.turns import STEPS, smooth_power
from voxveil.timeline import Conversion, Segment, TimeMap

_MIN_STEP_SECONDS = 1e-9  # A step that a method leaves out must not be rounded to nothing.


@dataclass(frozen=True)
class Piece:
    """One voice's conversion of the frames `span` of a chunk, for its `channels` at their `levels`.

    `shares` says for each of those frames how far this voice is the active one. None is always.
    """

    conversion: Conversion
    span: slice
    channels: NDArray[np.int64]
    levels: Floats
    shares: Floats | None = None


def mix_pieces(
    chunk: Chunk, pieces: Sequence[Piece], rate: int, *, keep_timing: bool
) -> Conversion:
    """Return the whole chunk. A piece whose pace is not that of the chunk is stretched to fit."""
    time_map = TimeMap() if keep_timing else _common_clock(chunk, pieces, rate)
    length = max(round(time_map.forward(len(chunk.audio) / rate) * rate), 1)
    output, words, unclear = np.zeros((length, chunk.audio.shape[1]), np.float32), [], []
    for piece in pieces:
        first, audio = _follow(piece, time_map, rate)
        output[first : first + len(audio), piece.channels] += np.outer(audio, piece.levels)
        heard, offset = piece.conversion.words, piece.span.start / rate
        words += [word.shifted(offset) for word in heard if _is_active(piece, word.middle * rate)]
        unclear += [segment.shifted(offset) for segment in _own_unclear(piece, rate)]
    return Conversion(output, time_map, sorted(words), unclear)


def _follow(piece: Piece, time_map: TimeMap, rate: int) -> tuple[int, Floats]:
    """Return the frame of the chunk's output at which a piece begins, and its sound."""
    audio, own, shares = piece.conversion.audio, piece.conversion.time_map, piece.shares
    first, end = (
        round(time_map.forward(n / rate) * rate) for n in (piece.span.start, piece.span.stop)
    )
    if not (own.is_identity and time_map.is_identity):
        times = time_map.back(np.arange(first, end) / rate) - piece.span.start / rate
        if own is not time_map:
            audio = stretch(audio, own.forward(times) * rate, rate)
        if shares is not None:
            shares = shares.take(np.rint(times * rate).astype(int), mode="clip")
    return first, audio if shares is None else audio * shares


def _own_unclear(piece: Piece, rate: int) -> Iterator[Segment]:
    """Half a word at a piece's edge is only context, and another piece has the whole of it."""
    seconds = (piece.span.stop - piece.span.start) / rate
    for segment in piece.conversion.unclear:
        start, end = max(segment.start, 0), min(segment.end, seconds)
        first = round(start * rate)
        if piece.shares is None or piece.shares[first : max(round(end * rate), first + 1)].any():
            yield replace(segment, start=start, end=end)


def _is_active(piece: Piece, frame: float) -> bool:
    return piece.shares is None or bool(piece.shares.take(round(frame), mode="clip") > 0.5)


def _common_clock(chunk: Chunk, pieces: Sequence[Piece], rate: int) -> TimeMap:
    """Let each step last as long as it does in the piece of the loudest active speaker."""
    if all(piece.conversion.time_map.is_identity for piece in pieces):
        return TimeMap()
    if len(pieces) == 1:
        return pieces[0].conversion.time_map
    powers = smooth_power(chunk, rate) + 1e-20
    edges = np.append(np.arange(len(powers)) * rate // STEPS, len(chunk.audio))
    durations, loudest = np.diff(edges) / rate, np.zeros(len(powers))
    for piece in pieces:
        frames = edges - piece.span.start
        inside = (frames[:-1] >= 0) & (edges[:-1] < piece.span.stop)
        shares = 1 if piece.shares is None else piece.shares.take(frames[:-1], mode="clip")
        weights = inside * shares * powers[:, piece.channels].max(1)
        own = np.diff(piece.conversion.time_map.forward(frames / rate))
        durations = np.where(weights > loudest, own.clip(min=_MIN_STEP_SECONDS), durations)
        loudest = np.maximum(weights, loudest)
    return TimeMap((edges / rate).tolist(), [0, *durations.cumsum()])
