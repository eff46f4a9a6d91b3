"""Secrets that their form gives away. Each function yields the first and the end word of each."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from unicodedata import normalize

import jellyfish
from rapidfuzz import fuzz, process

Places = Iterator[tuple[int, int]]

MIN_DIGITS = 4

_ONE = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TWO = "ten|eleven|twelve|(twen|thir|fou?r|fif|six|seven|eigh|nine)(teen|ty)"
_DIGITS = {
    1: re.compile(rf"\d|{'|'.join(_ONE)}|nought|double"),
    2: re.compile(f"{_TWO}|triple|treble|hundred|thousand|million"),
}
_NOUGHT = re.compile("oh|o")
_LOOKALIKE = re.compile("won|to|too|for|fore|ate")  # Digits only beside digits.
_OPENER = re.compile("is|was|its|number|out|on|in|with")  # After these, a lookalike is a digit.
# Beside a number that is longer than a year, these are often its first or last digit, misheard.
_MISHEARD, _LONG_NUMBER_DIGITS = re.compile("won|when|too|for|fore|or|ate|it|its"), 5
_JOINT = re.compile(
    "|and|then|dash|hyphen|slash|dot|point|space|plus|like|uh|um|er|sorry|okay|when"
)
_MAX_JOINTS = 3
_MIN_GROUP_DIGITS = 3  # Figures in a word that makes any few words a joint.

_DOT = r"(?: ?\. ?| (?:dot|point|period) ?)"
_ENDINGS = r"(?:com|org|net|edu|gov|co|ac|nhs|io|info|eu|uk|de|fr|es|ca|au|nz|ie|nl|ch)\b"
_DOMAIN = re.compile(
    rf"(?:(?:\w |\w-)*(?:(?!at )[\w-]+ ){{0,4}}?[\w-]+(?:{_DOT}{_ENDINGS}|(?:\.| dot )\w\w[\w-]*)+"
    r"|g ?mail|hotmail|outlook|yahoo|icloud|proton ?mail|aol)\b"
)
_LEAD_IN = re.compile("is|was|to|me|us|him|her|them|at|on|address|e?-?mail|it's|that's|and|or")
_MAX_ADDRESS_WORDS, _MAX_SPELT_WORDS = 8, 40  # On either side of the at, and with single letters.

_SIMILARITY_THRESHOLD = 80
_SHORT_FORMS = {"saint": "st", "street": "st", "doctor": "dr", "mister": "mr", "mount": "mt"}
_SHORT_FORMS |= {name: str(digit) for digit, name in enumerate([*_ONE, "ten", "eleven", "twelve"])}
for _digit, _stem in enumerate(["twen", "thir", "four", "fif", "six", "seven", "eigh", "nine"], 2):
    # Tens lose their zero, so that "twenty one" joins to 21.
    _SHORT_FORMS |= dict.fromkeys([f"{_stem}ty".replace("our", "or"), f"{_digit}0"], str(_digit))
    _SHORT_FORMS[f"{_stem}teen"] = f"1{_digit}"


def plain(text: str) -> str:
    """Keep only letters and digits, in lower case and without accents."""
    return re.sub(r"[\W_]", "", normalize("NFKD", text).casefold())


def numbers(words: Sequence[str]) -> Places:
    """Find runs of four or more digits, in figures or in words, with any letters among them."""
    counts = [_digits(word) for word in words]
    first = 0
    while first < len(words):
        last, total = first, counts[first]
        while total and (following := _next_digits(words, counts, last)):
            between = words[last + 1 : following]
            total += counts[following] + sum(map(_is_lookalike, between))
            last = following
        if total >= MIN_DIGITS:
            before = ["is", *words[max(first - 2, 0) : first]][-2:]
            after = words[last + 1 : last + 2]
            opens = first and (
                _is_misheard(before[1], total)
                or (_is_lookalike(before[1]) and _OPENER.fullmatch(plain(before[0])))
            )
            closes = after and (
                _is_misheard(after[0], total)
                or (_is_lookalike(after[0]) and (not after[0].isalpha() or last + 2 == len(words)))
            )
            yield first - bool(opens), last + 1 + bool(closes)
        first = last + 1


def _is_lookalike(word: str) -> bool:
    return bool(_LOOKALIKE.fullmatch(plain(word)))


def _is_misheard(word: str, digits: int) -> bool:
    return digits >= _LONG_NUMBER_DIGITS and bool(_MISHEARD.fullmatch(plain(word)))


def _digits(word: str) -> int:
    """Count digits. The letters of a code, such as an IBAN or a postcode, count too."""
    if re.fullmatch(r"[A-Z]{1,4}|([A-Z]-)+[A-Z]", word.strip(".,")) and plain(word) != "i":
        return 1
    parts = re.findall(r"\d|[a-z]+", word.lower())
    digits = sum(n for part in parts for n, form in _DIGITS.items() if form.fullmatch(part))
    capitals = len(re.findall("[A-Z]", word)) if re.search(r"\d", word) else 0
    return digits + capitals + sum(bool(_NOUGHT.fullmatch(part)) for part in parts)


def _next_digits(words: Sequence[str], counts: list[int], last: int) -> int | None:
    joined = True
    for index in range(last + 1, min(last + _MAX_JOINTS + 2, len(words))):
        if counts[index]:
            figures = min(len(re.findall(r"\d", words[i])) for i in (last, index))
            return index if joined or figures >= _MIN_GROUP_DIGITS else None
        joined &= any(form.fullmatch(plain(words[index])) for form in (_JOINT, _LOOKALIKE))
    return None


def emails(words: Sequence[str]) -> Places:
    """Find a domain after an at, and go back to where the address seems to begin."""
    lowered = [word.lower().rstrip(",") for word in words]
    for index, word in enumerate(lowered):
        if word != "at" and "@" not in word:
            continue
        rest = [word.partition("@")[2], *lowered[index + 1 : index + _MAX_SPELT_WORDS]]
        found = _DOMAIN.match(" ".join(rest).lstrip()[:200])
        if not found and word == "at":
            continue
        end = index + max((len(found[0].split()) if found else 1) + (not rest[0]), 1)
        first = index - (index > 0 and (word == "at" or word.startswith("@")))
        whole = 0
        while first > max(index - _MAX_SPELT_WORDS, 0) and not _LEAD_IN.fullmatch(
            lowered[first - 1]
        ):
            whole += len(plain(words[first - 1])) > 1
            # One full stop may be the address's own.
            if whole > _MAX_ADDRESS_WORDS or (
                whole > 1 and words[first - 1].endswith((".", "?", "!", ":"))
            ):
                break
            first -= 1
        yield first, min(end, len(words))


@lru_cache(1)
def _forms(
    terms: tuple[str, ...],
) -> tuple[dict[str, set[str]], list[str], dict[tuple[str, str], set[str]], int]:
    """Return the terms by joined form, the long forms, the terms by sound, and the most parts."""
    wanted: dict[str, set[str]] = {}
    sounds: dict[tuple[str, str], set[str]] = {}
    for term in terms:
        form = "".join(_parts(term))
        wanted.setdefault(form, set()).add(term)
        if len(form) > 2 and form.isalpha():
            sounds.setdefault(_sound(form), set()).add(term)
    long = [form for form in wanted if len(form) > 4]
    return wanted, long, sounds, max(len(_parts(term)) for term in terms) + 1


def listed(words: Sequence[str], terms: Sequence[str]) -> Places:
    """Find the terms, also where the recogniser spells them or cuts them up in another way."""
    return ((first, end) for first, end, _ in _matches(words, terms))


def matched_terms(words: Sequence[str], terms: Sequence[str]) -> set[str]:
    """Return those of the terms that `listed` finds among the words."""
    return {term for _, _, own in _matches(words, terms) for term in own} if terms else set()


def _matches(words: Sequence[str], terms: Sequence[str]) -> Iterator[tuple[int, int, set[str]]]:
    wanted, long, sounds, most = _forms(tuple(terms))
    parts = [(index, part) for index, word in enumerate(words) for part in _parts(word)]
    longest = max(map(len, wanted)) + 2
    for first, (owner, start) in enumerate(parts):
        said, whole, near = "", 0, {}
        for last, part in parts[first : first + longest]:
            said, whole = said + part, whole + (len(part) > 1)
            if whole > most or len(said) > longest:
                break
            match = process.extractOne(
                said, long, scorer=fuzz.ratio, score_cutoff=_SIMILARITY_THRESHOLD
            )
            if exact := wanted.get(said) or wanted.get(said.removesuffix("s")):
                yield owner, last + 1, exact
            elif match and fuzz.ratio(said[len(start) :], match[0]) < match[1]:
                near[last] = match[1], wanted[match[0]]
            elif words[owner][0].isupper() and _sound(said) in sounds:
                near.setdefault(last, (0, sounds[_sound(said)]))
        if near:
            best = max(near, key=lambda last: near[last][0])
            yield owner, best + 1, near[best][1]


def _parts(text: str) -> list[str]:
    parts = map(plain, re.split(r"[\s\-\u2013\u2014/'\u2019]", text))
    return [_SHORT_FORMS.get(part, part) for part in parts if part]


def _sound(word: str) -> tuple[str, str]:
    """Return the consonants as they sound, and for a short word its first vowel."""
    consonants = jellyfish.metaphone(word)
    return consonants, "".join(re.findall("[aeiou]", word)[:1]) if len(consonants) < 3 else ""
