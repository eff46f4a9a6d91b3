"""Word errors, after Whisper's normalization of case, punctuation, numbers and spelling."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import jiwer


@dataclass(frozen=True)
class WordErrors:
    """Substitutions, deletions and insertions, and the reference's length. These can be added."""

    errors: int = 0
    words: int = 0

    def __add__(self, other: Self) -> Self:
        return type(self)(self.errors + other.errors, self.words + other.words)

    @property
    def rate(self) -> float:
        """The word error rate."""
        return self.errors / max(self.words, 1)


def word_errors(reference: str, hypothesis: str, *, language: str = "en") -> WordErrors:
    """Compare what was recognized with what was said.

    Args:
        reference: What was said.
        hypothesis: What was recognized.
        language: Its code. Only `en` has its numbers and spellings normalized.

    Returns:
        Counts of words, which can be added up before their `rate` is taken.

    Example:
        >>> word_errors("Twenty red boxes, please.", "20 red foxes please")
        WordErrors(errors=1, words=4)
    """
    said, heard = (_normalizer(language == "en")(text).strip() for text in (reference, hypothesis))
    edits = jiwer.process_words(said, heard)
    return WordErrors(edits.substitutions + edits.deletions + edits.insertions, len(said.split()))


@cache
def _normalizer(english: bool) -> Any:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer() if english else BasicTextNormalizer()
