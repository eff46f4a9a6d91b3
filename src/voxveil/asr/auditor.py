"""What an attacker who holds the model and many encodings learns, and what the words lose."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.asr.decoder import Decoder
from voxveil.asr.encoding import HEADER_SIZE
from voxveil.asr.laplace import Guarantee
from voxveil.asr.model import Model
from voxveil.asr.states import encoded
from voxveil.auditing import attackers
from voxveil.auditing.attackers import FUSION, Observed, Retrained
from voxveil.auditing.evidence import Table, null
from voxveil.auditing.observe import FRAMES, Observation, observe
from voxveil.auditing.protectors import PIECE, Speech
from voxveil.auditing.result import Interval, Null, Pair
from voxveil.auditing.run import gather
from voxveil.auditing.sequences import observe_sequence
from voxveil.auditing.tasks import compare_words
from voxveil.cache import Arrays, cached, code_digest, digest, once
from voxveil.dsp import Floats
from voxveil.engine.clips import LONGEST, Clip
from voxveil.errors import UsageError, usable_paths
from voxveil.parallel import Progress, each
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath, as_paths

Release = Callable[[Clip], tuple[Floats, NDArray[np.bool_] | None]]
"""Gives a clip's frames as the attacker sees them, and if they are codes, marks for those."""

_MINUTES = 240
_AVERAGED = 6


@dataclass(frozen=True)
class Attack:
    """An attacker's EER with its 95% interval over speakers, and its EER on spectral features."""

    attacker: str
    eer: float
    interval: Interval
    control_eer: float


@dataclass(frozen=True)
class Audit:
    """`worst` and its `null` are about one utterance. `guarantee` is for one of mean length."""

    model: str
    attacks: list[Attack]
    worst: Attack
    null: Null
    wer: Pair | None
    bits_a_second: float
    device_share: float
    guarantee: Guarantee | None


def audit(
    corpus: StrPath,
    *,
    train: StrPath | Sequence[StrPath],
    model: StrPath | Model = "default",
    progress: Progress = lambda *_: None,
) -> Audit:
    """Train attackers on the encodings of the speakers in `train`, and attack those in `corpus`.

    The model should not have been trained on the speakers in `corpus`.
    """
    opened = Model.open(model)
    with usable_paths():
        examiner = Examiner(Path(corpus), as_paths(train), progress)
    return examiner.examine(opened, examiner.attack(encodings(opened))[0])


def encodings(model: Model) -> Release:
    """Release what the model sends."""
    neck = model.bottleneck
    size = neck.width * neck.codes

    def release(clip: Clip) -> tuple[Floats, NDArray[np.bool_] | None]:
        codes = encoded(clip, model).codes
        marks = (codes[..., None] == np.arange(neck.codes)).reshape(len(codes), size)
        return model.vectors(codes), marks if neck.codes else None

    return release


def spectra(clip: Clip) -> tuple[Floats, None]:
    """Release the filterbank, which protects nothing."""
    return observe(clip, None)[FRAMES].astype(np.float32), None


class Examiner:
    """The trials and the attacker's training speech, for any number of models."""

    def __init__(self, corpus: Path, train: Sequence[Path], progress: Progress) -> None:
        if not train:
            raise UsageError("the attacker needs other speakers to train on: --train CORPUS")
        self._material, self._progress = gather(corpus, train, _MINUTES), progress
        self.training = Speech.open(self._material.others)

    def observed(self, release: Release, speech: Speech, *, cut: bool = False) -> Observed:
        """Measure each clip, or with `cut` its pieces, which show how one speaker varies."""

        def measure(clip: Clip) -> list[Observation]:
            frames, marks = release(clip)
            count = max(round(min(clip.seconds, LONGEST) / PIECE), 1) if cut else 1
            return [
                observe_sequence(frames[piece], None if marks is None else marks[piece].sum(0))
                for piece in np.array_split(np.arange(len(frames)), count)
            ]

        found = each(measure, speech.clips, partial(self._progress, "Listening"))
        speakers = [u.speaker for u, own in zip(speech.utterances, found, strict=True) for _ in own]
        return Observed([observation for own in found for observation in own], speakers)

    def attack(self, release: Release) -> tuple[dict[str, Table], Retrained]:
        """Train attackers afresh. Return their scores on the unseen speakers, and themselves."""
        material, training = self._material, self.observed(release, self.training, cut=True)
        self._progress("Training the attackers", 0)
        attacker = Retrained(training, network=True)
        sides = [self.observed(release, side) for side in (material.enrolments, material.tests)]
        scores = attackers.pretrained(*sides) | attacker.score(*sides)
        tables = {name: Table.of(table, material.design) for name, table in scores.items()}
        if (averaged := tables[FUSION].averaged(_AVERAGED)) and averaged.usable:
            tables[f"{FUSION}, {_AVERAGED} utterances"] = averaged
        return tables, attacker

    @cached_property
    def control(self) -> dict[str, Table]:
        """The attackers' scores on spectral features."""
        return self.attack(spectra)[0]

    def judge(self, tables: dict[str, Table]) -> tuple[list[Attack], Attack, Null]:
        """Return all attacks, the best one on a single utterance, and what chance gives that."""
        attacks = [
            Attack(n, t.eer(), t.interval(), self.control[n].eer()) for n, t in tables.items()
        ]
        single = [a for a in attacks if not a.attacker.endswith("utterances")]
        return attacks, min(single, key=lambda a: a.eer), null([tables[a.attacker] for a in single])

    def examine(self, model: Model, tables: dict[str, Table]) -> Audit:
        """Put the words and the size beside the attacks."""
        speech, decoder = self._material.enrolments + self._material.tests, Decoder([model], jobs=1)

        def send(clip: Clip) -> tuple[int, str]:
            encoding = encoded(clip, model)
            return len(encoding.codes), decoder.decode(encoding)

        frames, texts = zip(
            *each(send, speech.clips, partial(self._progress, "Reading")), strict=True
        )
        size = HEADER_SIZE * len(frames) + model.bottleneck.width * sum(frames)
        return Audit(
            model.identity,
            *self.judge(tables),
            self.words(texts),
            8 * size / max(sum(min(clip.seconds, LONGEST) for clip in speech.clips), 1),
            model.device_share,
            Guarantee.of(model.bottleneck.epsilon, round(np.mean(frames))),
        )

    def words(self, texts: Sequence[str]) -> Pair | None:
        """Compare readings of the enrolments and the tests with the unsplit model's."""
        speech = self._material.enrolments + self._material.tests
        known = all(
            u.text and c.seconds <= LONGEST
            for u, c in zip(speech.utterances, speech.clips, strict=True)
        )
        return compare_words(
            speech.utterances, self.unsplit, texts, transcribed=known, language="en"
        )

    @cached_property
    def unsplit(self) -> list[str]:
        """What the whole of wav2vec2 reads in the enrolments and the tests, in floating point."""
        judge = once(wav2vec2.Wav2Vec2)

        def transcribe(clip: Clip) -> Arrays:
            return {"text": np.array(judge().transcribe(clip.load()))}

        def read(clip: Clip) -> str:
            name = digest("unsplit", clip.digest, code_digest("pretrained"))
            return str(cached(name, partial(transcribe, clip))["text"])

        clips = self._material.enrolments.clips + self._material.tests.clips
        return each(read, clips, partial(self._progress, "Reading with the unsplit model"))
