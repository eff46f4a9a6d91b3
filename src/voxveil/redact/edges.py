"""Where to start and stop muting a word, so that all of it goes and little of its neighbours.

Whisper's times can be 0.1 s off either way. wav2vec2's letters are steadier, but lie inside the
sound. So a word gets a wide margin, which is then cut back to the neighbours that both agree on.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxveil.dsp import Floats
from voxveil.dsp.align import align
from voxveil.pretrained.wav2vec2 import HOP, LETTERS, RATE, SPACE
from voxveil.timeline import Segment

# All in seconds.
_MARGIN = 0.16
_MIN_MARGIN = 0.08  # Around a word's letters, whatever is next to it.
_LETTER_DELAY = 0.04  # From the start of a word's sound to its first letter.

_AGREEMENT_THRESHOLD = 0.5  # The share of a word's letters that wav2vec2 reads by itself.
_ANY_LETTER, _ANY_LETTER_COST = len(LETTERS), 0.5  # Stands for words that are not spelt as said.


@dataclass(frozen=True)
class _Letters:
    start: float
    end: float
    agreed: bool


def with_margins(words: Sequence[Segment], logits: Floats | None) -> list[Segment]:
    """Return the words with the times to mute. `logits` are wav2vec2's for the same sound."""
    letters = _locate(words, logits) if words and logits is not None else [None] * len(words)
    timed = []
    neighbours = zip([None, *letters], letters, [*letters[1:], None], strict=False)
    for word, (before, own, after) in zip(words, neighbours, strict=True):
        start, end = word.start - _MARGIN, word.end + _MARGIN
        if own:
            # Whisper's start takes in any pause before the word, and any "um" that it left out.
            start = own.start - _MARGIN if own.agreed else min(start, own.start - _MARGIN)
            end = max(end, own.end + _MARGIN)
            if before and before.agreed:
                start = max(start, min(before.end, own.start - _MIN_MARGIN))
            if after and after.agreed:
                end = min(end, max(after.start - _LETTER_DELAY, own.end + _MIN_MARGIN))
        timed.append(replace(word, start=start, end=end))
    return timed


def _locate(words: Sequence[Segment], logits: Floats) -> Sequence[_Letters | None]:
    """Find each word's letters by forced alignment, unless they land away from Whisper's time."""
    spellings = [[*_spelling(word.text), SPACE] for word in words]
    tokens = np.array([token for spelling in spellings for token in spelling], int)
    owners = np.repeat(np.arange(len(words)), [len(spelling) for spelling in spellings])
    path = align(np.column_stack([logits, logits.max(1) - _ANY_LETTER_COST]), tokens.tolist())
    if path is None:
        return [None] * len(words)
    located: list[_Letters | None] = []
    for index, word in enumerate(words):
        frames = np.flatnonzero((path >= 0) & (owners[path] == index) & (tokens[path] != SPACE))
        start, end = float(frames[0] * HOP / RATE), float((frames[-1] + 1) * HOP / RATE)
        agreement = np.mean(logits[frames].argmax(1) == tokens[path[frames]])
        near = start < word.end + _MARGIN and end > word.start - _MARGIN
        located.append(_Letters(start, end, agreement >= _AGREEMENT_THRESHOLD) if near else None)
    return located


def _spelling(text: str) -> list[int]:
    spelt = re.fullmatch(r"""[("]*([A-Z][A-Z'-]*)[)",.?!:;]*""", text.upper())
    if not spelt:
        return [_ANY_LETTER]
    return [LETTERS.index(letter) for letter in spelt[1].replace("-", " ")]
