"""Secrets that their form gives away. Each function yields the first and the end word of each."""

import re
from collections.abc import Iterator, Sequence
from unicodedata import normalize

import jellyfish
from rapidfuzz import fuzz, process

Places = Iterator[tuple[int, int]]

FEWEST_DIGITS = 4

_ONE = "zero|nought|one|two|three|four|five|six|seven|eight|nine|double"
_TWO = "ten|eleven|twelve|(twen|thir|fou?r|fif|six|seven|eigh|nine)(teen|ty)"
_DIGITS = {1: re.compile(rf"\d|{_ONE}"), 2: re.compile(f"{_TWO}|triple|hundred|thousand|million")}
_LOOKALIKE = re.compile("oh|o|won|to|too|for|fore|ate")  # Digits only beside digits.
_JOINT = re.compile(
    "|and|then|dash|hyphen|slash|dot|point|space|plus|uh|um|er|sorry|no|okay|yes|yeah"
)
_MOST_JOINTS = 2
_DOMAIN = re.compile(r"( ?@ ?| at )([a-z0-9-]+ ){0,2}?[a-z0-9-]+((\.| dot )[a-z0-9-]{2,})+")
_LEAD_IN = re.compile("is|was|to|me|us|him|her|them|at|on|address|e?-?mail|it's|that's|and|or")
_LONGEST_ADDRESS = 12
_ALIKE = 80


def plain(text: str) -> str:
    """Keep only letters and digits, in lower case and without accents."""
    return re.sub(r"[\W_]", "", normalize("NFKD", text).casefold())


def numbers(words: Sequence[str]) -> Places:
    """Find runs of four or more digits, in figures or in words, with any letters among them."""
    counts = [_digits(word) for word in words]
    loose = [bool(_LOOKALIKE.fullmatch(plain(word))) or _is_code(word) for word in words]
    first = 0
    while first < len(words):
        end = reached = first + 1
        if counts[first]:
            while reached < min(len(words), end + _MOST_JOINTS + 1):
                if counts[reached] or (loose[reached] and reached == end):
                    end = reached + 1
                elif not loose[reached] and not _JOINT.fullmatch(plain(words[reached])):
                    break
                reached += 1
            while first and loose[first - 1] and plain(words[first - 1]) not in ("to", "for"):
                first -= 1
            if sum(counts[first:end]) + sum(loose[first : end - 1]) >= FEWEST_DIGITS:
                yield first, end
        first = end


def _digits(word: str) -> int:
    parts = re.findall(r"\d|[a-z]+", word.lower())
    return sum(count for part in parts for count, form in _DIGITS.items() if form.fullmatch(part))


def _is_code(word: str) -> bool:
    """Tell spelt letters, as in an IBAN or a number plate."""
    return word != "I" and bool(re.fullmatch(r"[A-Z]{1,4}|([A-Z]-)+[A-Z]", word.strip(".,")))


def emails(words: Sequence[str]) -> Places:
    """Find a domain after an at, and go back to where the address seems to begin."""
    lowered = [word.lower().rstrip(",.") for word in words]
    for index, word in enumerate(lowered):
        if word != "at" and "@" not in word:
            continue
        text = f" {' '.join(lowered[index : index + _LONGEST_ADDRESS])}"
        found = _DOMAIN.search(text, max(text.find("@") - 1, 0) if "@" in word else 0)
        if found and found.start() <= len(word):
            end = index + len(text[: found.end()].split())
        elif "@" in word:
            end = min(index + 1 + word.endswith("@"), len(words))
        else:
            continue
        first = index - (index > 0 and (word == "at" or word.startswith("@")))
        while first > max(index - _LONGEST_ADDRESS, 0) and not _LEAD_IN.fullmatch(
            lowered[first - 1]
        ):
            if words[first - 1].endswith((".", "?", "!", ":")) and len(words[first - 1]) > 2:
                break
            first -= 1
        yield first, end


def listed(words: Sequence[str], terms: Sequence[str]) -> Places:
    """Find the terms, also where the recogniser spells them or cuts them up in another way."""
    wanted = {plain(term) for term in terms}
    long = [term for term in wanted if len(term) > 4]
    sounds = {sound for sound in map(jellyfish.metaphone, long) if len(sound) > 2}
    bare = [plain(re.sub(r"['\u2019]s\b", "", word)) for word in words]
    most = max(len(term.split()) for term in terms) + 1
    for first in range(len(words)):
        scores = {}
        for end in range(first + 1, min(first + most, len(words)) + 1):
            said = "".join(bare[first:end])
            near = process.extractOne(said, long, scorer=fuzz.ratio, score_cutoff=_ALIKE)
            if wanted & {said, said.removesuffix("s"), plain("".join(words[first:end]))}:
                yield first, end
            elif near and fuzz.ratio(said[len(bare[first]) :], near[0]) < near[1]:
                scores[end] = near[1]
            elif len(said) > 3 and jellyfish.metaphone(said) in sounds:
                scores[end] = 0
        if scores:
            yield first, max(scores, key=scores.__getitem__)
