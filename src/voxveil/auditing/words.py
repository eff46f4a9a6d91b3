"""The attacker who only reads, and the words that give a speaker away."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy.special import rel_entr

from voxveil.dsp import Floats
from voxveil.metrics.similarity import Rows

WORDS = "words alone"

_LONGEST_PHRASE, _MOST_LISTED = 3, 20
_FEWEST_UTTERANCES = 2
_LEAST_KEYNESS = 10.83  # The log-likelihood ratio that chance passes once in a thousand.


def score(
    enrolled: Sequence[str], rows: Rows, tests: Sequence[str], groups: Sequence[Sequence[int]]
) -> Floats:
    """Compare each speaker's enrolled texts with each group of tests, by TF-IDF and the cosine."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    speakers = [np.flatnonzero(rows == row).tolist() for row in range(rows.max() + 1)]
    documents = [
        [phrase for index in group for phrase in _phrases(texts[index], 2)]
        for texts, own in ((enrolled, speakers), (tests, groups))
        for group in own
    ]
    if not any(documents):
        return np.zeros((len(speakers), len(groups)), np.float32)
    vectors = TfidfVectorizer(analyzer=list, sublinear_tf=True).fit_transform(documents)
    cosines = vectors[: len(speakers)] @ vectors[len(speakers) :].T
    return np.asarray(cosines.toarray(), np.float32)


def telling_words(
    texts: Sequence[str], speakers: Sequence[str]
) -> dict[str, list[tuple[str, int]]]:
    """Return the phrases that each speaker says far more often than the others, with their counts.

    A count is of utterances. The most telling come first, by Dunning's log-likelihood ratio (1993).
    """
    counts: dict[str, Counter[str]] = {speaker: Counter() for speaker in speakers}
    everyone, sizes = Counter[str](), Counter[str]()
    for text, speaker in zip(texts, speakers, strict=True):
        phrases = set(_phrases(text, _LONGEST_PHRASE))
        counts[speaker].update(phrases)
        everyone.update(phrases)
        sizes[speaker] += len(phrases)
    telling = {}
    for speaker, own in counts.items():
        share = sizes[speaker] / max(sizes.total(), 1)
        keyness = {
            phrase: _keyness(count, everyone[phrase], share)
            for phrase, count in own.items()
            if count >= _FEWEST_UTTERANCES and count > share * everyone[phrase]
        }
        listed: list[str] = []
        for phrase in sorted(keyness, key=lambda phrase: (-keyness[phrase], -len(phrase), phrase)):
            nested = any(
                f" {a} " in f" {b} " for old in listed for a, b in permutations((old, phrase))
            )
            if keyness[phrase] >= _LEAST_KEYNESS and not nested and len(listed) < _MOST_LISTED:
                listed.append(phrase)
        telling[speaker] = [(phrase, own[phrase]) for phrase in listed]
    return telling


def _phrases(text: str, longest: int) -> list[str]:
    words = re.findall(r"\w[\w']*", text.lower())
    return [
        " ".join(words[start : start + size])
        for size in range(1, longest + 1)
        for start in range(len(words) - size + 1)
    ]


def _keyness(own: int, total: int, share: float) -> float:
    observed = np.array([own, total - own])
    return float(2 * rel_entr(observed, total * np.array([share, 1 - share])).sum())
