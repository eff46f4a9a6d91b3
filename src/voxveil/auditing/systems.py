"""The systems under audit: one of our methods, or another tool's folders."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from voxveil.auditing.dataset import AnonymizedData, Dataset, Speech, choose_training, in_pieces
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.corpus.load import counterparts
from voxveil.corpus.utterance import Utterance
from voxveil.dsp import Floats
from voxveil.engine.clips import RATE, Clip
from voxveil.engine.voices import Assignment, Strategy
from voxveil.errors import InputError, LeakError
from voxveil.keys import Key
from voxveil.methods import find_method
from voxveil.pipeline.arrays import convert_array


class System(Protocol):
    """Anything that turns speech into other speech."""

    @property
    def name(self) -> str:
        """What the report calls it."""

    @property
    def strategy(self) -> Strategy | None:
        """How it assigns voices, if that is known."""

    def release(self, dataset: Dataset) -> AnonymizedData:
        """Check what is needed, and return quickly: clips are loaded later."""


class Unprotected:
    """The recordings as they are."""

    name = "unprotected"
    strategy = Strategy.RAND

    def release(self, dataset: Dataset) -> AnonymizedData:
        """Release everything."""
        return dataset.unprotected()


@dataclass(frozen=True)
class MethodSystem:
    """One of our methods. Its draws are cached, so that a rerun sees the same ones."""

    name: str
    strategy: Strategy

    def release(self, dataset: Dataset) -> AnonymizedData:
        """Anonymize with separate draws for the defender, the enrolments and the training."""
        find_method(self.name).prepare()
        tests = self.anonymize(dataset.tests, self.strategy, "defender")
        own = self.anonymize(dataset.enrolments, self.strategy, "attacker")
        keyed = self.anonymize(dataset.enrolments, self.strategy, "defender")
        # With a voice a speaker, the attacker would learn the voices and not the people.
        plain = dataset.unprotected()
        training = self.anonymize(plain.training, Strategy.RAND, "attacker")
        if self.strategy is Strategy.RAND:
            return AnonymizedData(
                tests, own, None, own + tests if plain.folds else training, plain.folds
            )
        return AnonymizedData(tests, own, keyed, training, plain.folds)

    def anonymize(self, speech: Speech, strategy: Strategy, role: str) -> Speech:
        """Convert each clip when it is first needed, with the key that `role` has in the cache."""
        stored = cached(f"key-{role}", lambda: {"key": np.array(list(secrets.token_bytes(32)))})
        assignment = Assignment(strategy, Key(bytes(stored["key"].tolist())))
        code = code_digest("methods", "pipeline", "engine", "dsp", "pretrained", "keys.py")
        described, clips = find_method(self.name).describe(), []
        for utterance, clip in zip(speech.utterances, speech.clips, strict=True):
            draw = assignment.key.secret, str(strategy), utterance.speaker
            name = digest(self.name, described, code, draw, clip.digest)
            convert = partial(self._convert, utterance, clip, assignment)
            clips.append(Clip(name, clip.seconds, partial(_load, name, convert)))
        return Speech(speech.utterances, clips)

    def _convert(self, utterance: Utterance, clip: Clip, assignment: Assignment) -> Arrays:
        voices = assignment.voices(utterance.speaker)
        try:
            audio = convert_array(clip.load(), RATE, find_method(self.name), voices).audio
        except LeakError as error:
            raise LeakError(f"{utterance.path}: {error}") from error
        return {"audio": np.rint(audio * 32767).astype(np.int16)}


def _load(name: str, convert: partial[Arrays]) -> Floats:
    return np.asarray(cached(name, convert)["audio"] / 32768, np.float32)


@dataclass(frozen=True)
class FolderSystem:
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

    def release(self, dataset: Dataset) -> AnonymizedData:
        """Find each utterance's counterpart."""

        def find(speech: Speech, root: Path) -> Speech:
            return Speech.open(counterparts(speech.utterances, [root]))

        tests = find(dataset.tests, self.folder)
        own = find(dataset.enrolments, self.enrolments) if self.enrolments else None
        try:
            keyed: Speech | None = find(dataset.enrolments, self.folder)
        except InputError:
            if not own:
                raise
            keyed = None
        if own and keyed and [c.digest for c in own.clips] == [c.digest for c in keyed.clips]:
            own, keyed = (None, keyed) if self.enrolments == self.folder else (own, None)
        if self.strategy is Strategy.RAND:  # Then no two utterances share a draw.
            own, keyed = own or keyed, None
        training = self._training(dataset)
        enrolments = own or keyed
        assert enrolments
        return AnonymizedData(tests, own, keyed, training or enrolments + tests, not training)

    def _training(self, dataset: Dataset) -> Speech | None:
        if not self.training:
            return None
        if dataset.others:
            chosen = counterparts(dataset.others.utterances, self.training)
        else:
            chosen = choose_training(self.training, dataset.trials, self.minutes)
        return in_pieces(Speech.open(chosen))
