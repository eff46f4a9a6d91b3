"""Clips, converted and judged through the cache."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import campplus
from recipes.mapper import corpus
from voxveil.auditing.dataset import Speech
from voxveil.auditing.systems import MethodSystem
from voxveil.cache import cached, code_digest, digest, file_digest
from voxveil.corpus.load import read_corpus
from voxveil.engine.clips import Clip
from voxveil.engine.voices import Strategy
from voxveil.parallel import each
from voxveil.pretrained.verifier import Verifier


@cache
def verifier() -> Verifier:
    return Verifier(campplus.exported())


def _code() -> str:
    return file_digest(Path(__file__).with_name("words.py"))


def converted(speech: Speech, method: str = "neural") -> Speech:
    """Draw a voice for each utterance, as an audit does. Nothing is refused."""
    return MethodSystem(method, Strategy.RAND).anonymize(speech, Strategy.RAND, "defender")


def changed(speech: Speech, name: str, change: Callable) -> Speech:
    """Apply `change(audio, rng)` to each clip."""

    def one(index: int, clip: Clip) -> Clip:
        def load():
            return change(clip.load(), np.random.default_rng(index)).astype(np.float32)

        return replace(clip, digest=digest(name, _code(), index, clip.digest), load=load)

    return Speech(speech.utterances, [one(*pair) for pair in enumerate(speech.clips)])


def judged(name: str, judge: Callable, speech: Speech) -> list:
    def one(clip: Clip):
        result = cached(
            digest(name, code_digest("pretrained", "dsp"), clip.digest),
            lambda: {"it": np.array(judge(clip.load()))},
        )
        return result["it"].item()

    return each(one, speech.clips, lambda _: None)


def learners(data: Path) -> list:
    """Return the utterances of those learners of English whom the mapper never heard."""
    aside = {u.speaker for u in corpus.utterances(data) if u.held_out}
    return [u for u in read_corpus(data / "accented").utterances if u.speaker in aside]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
