"""The systems under audit: one of our methods, or another tool's folders."""

import secrets
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Protocol

import numpy as np

from voxveil.auditing.dataset import (
    AnonymizedData,
    Dataset,
    Speech,
    choose_training,
    for_training,
    in_pieces,
)
from voxveil.auditing.trials import Trials, bounds, places_by_speaker
from voxveil.cache import Arrays, cached, code_digest, digest
from voxveil.corpus.load import counterparts
from voxveil.corpus.utterance import Utterance
from voxveil.dsp import Floats
from voxveil.engine.clips import RATE, Clip, duration, padded
from voxveil.engine.voices import Assignment, Strategy
from voxveil.errors import InputError, LeakError
from voxveil.keys import Key
from voxveil.methods import find_method
from voxveil.pipeline.arrays import convert_array

_SAME_LENGTH_SECONDS = 1  # Codecs and frames change a length by less.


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
        tests = self.anonymize(dataset.tests, self.strategy, "defender", joined=True)
        own = self.anonymize(dataset.enrolments, self.strategy, "attacker")
        keyed = None
        if self.strategy is not Strategy.RAND:
            keyed = self.anonymize(dataset.enrolments, self.strategy, "defender")
        # With a voice a speaker, the attacker would learn the voices and not the people.
        drawn = Strategy.RAND if self.strategy is Strategy.PERM else self.strategy
        others = dataset.training and self.anonymize(dataset.training, Strategy.RAND, "attacker")
        training = for_training(self.anonymize(dataset.enrolments, drawn, "attacker"), others)
        return AnonymizedData(tests, own, keyed, training, bool(others))

    def anonymize(
        self, speech: Speech, strategy: Strategy, role: str, *, joined: bool = False
    ) -> Speech:
        """Convert clips when they are first needed, with the key that `role` has in the cache.

        If `joined`, all of a speaker's clips are converted as one recording, and so in one voice.
        """
        stored = cached(f"key-{role}", lambda: {"key": np.array(list(secrets.token_bytes(32)))})
        assignment = Assignment(strategy, Key(bytes(stored["key"].tolist())))
        code = code_digest("methods", "pipeline", "engine", "dsp", "pretrained", "keys.py")
        settings = self.name, find_method(self.name).describe(), str(strategy)
        recordings: dict[str, tuple[Speech, threading.Lock]] = {}

        @lru_cache(2)
        def converted(name: str) -> Arrays:
            jobs = None if joined else 1  # The other threads wait for a speaker's recording.
            return cached(name, partial(self._convert, recordings[name][0], assignment, jobs))

        def load(name: str, index: int) -> Floats:
            with recordings[name][1]:
                return padded(np.asarray(converted(name)[str(index)] / 32768, np.float32))

        clips = list(speech.clips)
        alone = [[place] for place in range(len(clips))]
        for places in places_by_speaker(speech.utterances).values() if joined else alone:
            recording = speech.only(places)
            content = recording.utterances[0].speaker, [clip.digest for clip in recording.clips]
            name = digest(settings, code, assignment.key.secret, content)
            recordings[name] = recording, threading.Lock()
            for index, place in enumerate(places):
                seconds = clips[place].seconds
                clips[place] = Clip(digest(name, index), seconds, partial(load, name, index))
        return Speech(speech.utterances, clips)

    def _convert(self, speech: Speech, assignment: Assignment, jobs: int | None) -> Arrays:
        """Convert clips as one recording, and cut them out of it by the output's clock."""
        first, clips = speech.utterances[0], [clip.load() for clip in speech.clips]
        method, voices = find_method(self.name), assignment.voices(first.speaker)
        try:
            conversion = convert_array(np.concatenate(clips), RATE, method, voices, jobs=jobs)
        except LeakError as error:
            where = first.path if len(clips) == 1 else f"the tests of {first.speaker}, joined"
            raise LeakError(f"{where}: {error}") from error
        ends = conversion.time_map.forward(np.cumsum(list(map(len, clips)))[:-1] / RATE)
        samples = np.rint(conversion.audio.clip(-1, 1) * 32767).astype(np.int16)
        pieces = np.split(samples, np.rint(ends * RATE).astype(int).clip(min=0))
        return {str(index): piece for index, piece in enumerate(pieces)}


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
            return Speech.open(_locate(speech.utterances, dataset.trials, root))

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
        others, enrolments = self._others(dataset), own or keyed
        assert enrolments
        # Enrolments with one voice a speaker would teach the attacker to tell voices apart.
        misleading = own and self.strategy in (None, Strategy.PERM)
        training = others if others and misleading else for_training(enrolments, others)
        return AnonymizedData(tests, own, keyed, training, bool(others))

    def _others(self, dataset: Dataset) -> Speech | None:
        if not self.training:
            return None
        if dataset.others:
            chosen = counterparts(dataset.others.utterances, self.training)
        else:
            chosen = choose_training(self.training, dataset.trials, self.minutes)
        return in_pieces(Speech.open(chosen))


def _locate(utterances: list[Utterance], trials: Trials, root: Path) -> list[Utterance]:
    """Find utterances in another tool's output, whose clock may run at another pace."""
    wholes, length = [trials.wholes.get(u, u) for u in utterances], cache(duration)
    located = []
    for part, whole, found in zip(utterances, wholes, counterparts(wholes, [root]), strict=True):
        if found.span:
            if abs(length(found.path) - length(whole.path)) > _SAME_LENGTH_SECONDS:
                raise InputError(
                    f"{found.path}: is not as long as {whole.path}, so {whole.name} cannot be "
                    "found in it; give the tool a file for each segment"
                )
            located.append(replace(found, span=part.span))
        elif part == whole:
            located.append(found)
        else:
            times = np.interp(bounds(part, length), bounds(whole, length), bounds(found, length))
            located.append(replace(found, name=part.name, span=(float(times[0]), float(times[1]))))
    return located
