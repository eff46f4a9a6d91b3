"""What is released: by one of our methods, or in another tool's folders."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np

from voxveil.auditing.design import FEWEST_SPEAKERS, Design, in_turn
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.corpus.load import counterparts, read_corpus
from voxveil.corpus.utterance import Utterance, by_speaker
from voxveil.dsp import Floats
from voxveil.engine.clips import LONGEST, RATE, Clip, open_clips
from voxveil.engine.runner import Engine, Source
from voxveil.engine.strategy import Casting, Strategy
from voxveil.engine.unclear import Unclear
from voxveil.errors import InputError, LeakError
from voxveil.keys import Key
from voxveil.media.read import probe
from voxveil.methods import find_method

PIECE = 4
"""Seconds of training speech for one draw of a voice."""


@dataclass(frozen=True)
class Speech:
    """Utterances and their audio."""

    utterances: list[Utterance]
    clips: list[Clip]

    @classmethod
    def open(cls, utterances: Sequence[Utterance]) -> "Speech":
        """Check the files, and name their content."""
        return cls(list(utterances), open_clips(utterances))

    def __add__(self, other: "Speech") -> "Speech":
        return Speech(self.utterances + other.utterances, self.clips + other.clips)


@dataclass(frozen=True)
class Material:
    """The unprotected speech: the design's two lists, and other speakers' whole and in pieces."""

    design: Design
    enrolments: Speech
    tests: Speech
    others: list[Utterance]
    training: Speech | None

    def unprotected(self) -> "Release":
        """Return the control: everything released as it is."""
        training = self.training or self.enrolments + self.tests
        return Release(self.tests, self.enrolments, None, training, not self.training)


@dataclass(frozen=True)
class Release:
    """What the attacker gets.

    `own` are enrolments protected with the attacker's draws, and `keyed` with the defender's.
    `training` is other people's speech, or if `folds` is set that of the audited speakers.
    """

    tests: Speech
    own: Speech | None
    keyed: Speech | None
    training: Speech
    folds: bool


class Protector(Protocol):
    """Anything that turns speech into other speech."""

    @property
    def name(self) -> str:
        """What the report calls it."""

    @property
    def strategy(self) -> Strategy | None:
        """How it assigns voices, if that is known."""

    def release(self, material: Material) -> Release:
        """Check what is needed, and return quickly: clips are loaded later."""


class Unprotected:
    """The recordings as they are."""

    name = "unprotected"
    strategy = Strategy.RAND

    def release(self, material: Material) -> Release:
        """Release everything."""
        return material.unprotected()


@dataclass(frozen=True)
class MethodProtector:
    """One of our methods. Its draws are cached, so that a rerun sees the same ones."""

    name: str
    strategy: Strategy

    def release(self, material: Material) -> Release:
        """Protect with separate draws for the defender, the enrolments and the training."""
        find_method(self.name).prepare()
        tests = self.protect(material.tests, self.strategy, "defender")
        own = self.protect(material.enrolments, self.strategy, "attacker")
        keyed = self.protect(material.enrolments, self.strategy, "defender")
        # With a voice a speaker, the attacker would learn the voices and not the people.
        plain = material.unprotected()
        training = self.protect(plain.training, Strategy.RAND, "attacker")
        if self.strategy is Strategy.RAND:
            return Release(tests, own, None, own + tests if plain.folds else training, plain.folds)
        return Release(tests, own, keyed, training, plain.folds)

    def protect(self, speech: Speech, strategy: Strategy, role: str) -> Speech:
        """Convert each clip when it is first needed, with the key that `role` has in the cache."""
        stored = cached(f"key-{role}", lambda: {"key": np.array(list(secrets.token_bytes(32)))})
        casting = Casting(strategy, Key(bytes(stored["key"].tolist())))
        code = code_digest("methods", "engine", "dsp", "pretrained", "keys.py")
        pool, clips = repr(getattr(find_method(self.name), "pool", None)), []
        for utterance, clip in zip(speech.utterances, speech.clips, strict=True):
            draw = casting.key.secret, str(strategy), utterance.speaker
            name = digest(self.name, pool, code, draw, clip.digest)
            convert = partial(self._convert, utterance, clip, casting)
            clips.append(Clip(name, clip.seconds, partial(_load, name, convert)))
        return Speech(speech.utterances, clips)

    def _convert(self, utterance: Utterance, clip: Clip, casting: Casting) -> Arrays:
        source = Source(lambda: [clip.load()[:, None]], RATE, 1)
        with Engine(find_method(self.name), 1) as engine:
            cast = casting.cast(utterance.speaker)
            # Muting would pass for privacy.
            (blocks,), _ = engine.convert([source], cast, unclear=Unclear("speak"))
            try:
                audio = np.concatenate(list(blocks))[:, 0]
            except LeakError as error:
                raise LeakError(f"{utterance.path}: {error}") from error
        return {"audio": np.rint(audio * 32767).astype(np.int16)}


def _load(name: str, convert: partial[Arrays]) -> Floats:
    return np.asarray(cached(name, convert)["audio"] / 32768, np.float32)


@dataclass(frozen=True)
class FolderProtector:
    """Another tool's output, and what an attacker made with that tool."""

    folder: Path
    enrolments: Path | None
    training: Sequence[Path]
    strategy: Strategy | None
    minutes: float

    @property
    def name(self) -> str:
        """The folder's name."""
        return self.folder.resolve().name

    def release(self, material: Material) -> Release:
        """Find each utterance's counterpart."""

        def find(speech: Speech, root: Path) -> Speech:
            return Speech.open(counterparts(speech.utterances, [root]))

        tests = find(material.tests, self.folder)
        own = find(material.enrolments, self.enrolments) if self.enrolments else None
        try:
            keyed: Speech | None = find(material.enrolments, self.folder)
        except InputError:
            if not own:
                raise
            keyed = None
        if own and keyed and [c.digest for c in own.clips] == [c.digest for c in keyed.clips]:
            own, keyed = (None, keyed) if self.enrolments == self.folder else (own, None)
        if self.strategy is Strategy.RAND:  # Then no two utterances share a draw.
            own, keyed = own or keyed, None
        training = self._training(material)
        enrolments = own or keyed
        assert enrolments
        return Release(tests, own, keyed, training or enrolments + tests, not training)

    def _training(self, material: Material) -> Speech | None:
        if not self.training:
            return None
        if material.others:
            return in_pieces(counterparts(material.others, self.training))
        return in_pieces(choose_training(self.training, material.design, self.minutes))


def choose_training(roots: Sequence[Path], design: Design, minutes: float) -> list[Utterance]:
    """Take an utterance from each speaker in turn, until there are enough."""
    audited = {utterance.speaker for utterance in design.enrolments + design.tests}
    utterances = [u for root in roots for u in read_corpus(root).utterances]
    if shared := audited.intersection(u.speaker for u in utterances):
        raise InputError(
            f"{roots[0]}: {min(shared)} is among the audited speakers too; "
            "training needs other people, under other ids"
        )
    chosen, seconds = [], 0.0
    for utterance in in_turn(utterances):
        start, end = _span(utterance)
        chosen.append(utterance)
        seconds += end - start
        if seconds >= 60 * minutes:
            break
    return chosen


def in_pieces(utterances: Sequence[Utterance]) -> Speech:
    """Cut training speech into short pieces, which show how one speaker varies."""
    pieces = []
    for utterance in utterances:
        start, end = _span(utterance)
        edges = np.linspace(start, end, max(round((end - start) / PIECE), 1) + 1).tolist()
        pieces += [replace(utterance, span=span) for span in pairwise(edges)]
    if (repeated := sum(len(own) > 1 for own in by_speaker(pieces).values())) < FEWEST_SPEAKERS:
        raise InputError(
            f"{utterances[0].path}: its corpus has {repeated} speakers with {2 * PIECE} s; "
            f"training needs {FEWEST_SPEAKERS}, and a hundred are better"
        )
    return Speech.open(pieces)


def _span(utterance: Utterance) -> tuple[float, float]:
    start, end = utterance.span or (0, np.inf)
    declared = probe(utterance.path).tracks[0].seconds or start + PIECE
    return start, min(end, declared, start + LONGEST)
