"""Quality, words that nobody said, and how well eight voices are told apart."""

from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.default.common import converted, header, judged, row, verifier
from benchmarks.default.words import sounds
from voxveil.auditing.dataset import Speech
from voxveil.auditing.trials import in_turn, make_trials
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import by_speaker
from voxveil.engine.clips import RATE
from voxveil.engine.voices import Voices
from voxveil.methods.neural import Neural
from voxveil.metrics.detection import eer
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.similarity import cosine
from voxveil.parallel import each
from voxveil.pipeline.arrays import convert_array
from voxveil.pretrained.dnsmos import Dnsmos
from voxveil.pretrained.wav2vec2 import Wav2Vec2
from voxveil.timeline import Segment

_PEOPLE, _TURNS, _LENGTH = 8, 5, 4 * RATE


def meeting(people: list[list]) -> list[tuple[int, float]]:
    """Let people take turns in one recording. Two turns of each are enrolled, and three tried."""
    clips = Speech.open([own[turn] for turn in range(_TURNS) for own in people]).clips
    audio = np.concatenate([np.resize(clip.load(), _LENGTH) for clip in clips])
    owners, seconds = np.arange(len(clips)) % _PEOPLE, _LENGTH / RATE
    turns = [Segment(seconds * i, seconds * (i + 1), speaker=str(o)) for i, o in enumerate(owners)]
    sides = audio, convert_array(audio, RATE, Neural(), Voices(), turns=turns, jobs=None).audio
    results, cut = [], 2 * _PEOPLE
    for side in sides:
        vectors = np.stack(each(verifier().embed, np.split(side, len(clips)), lambda _: None))
        scores = cosine(vectors[:cut], owners[:cut], vectors[cut:])
        own = np.arange(_PEOPLE)[:, None] == owners[cut:]
        results.append(
            (np.mean(scores.argmax(0) == owners[cut:]), eer(scores.ravel(), own.ravel()))
        )
    return results


def main(data: Path) -> None:
    corpus = read_corpus(data / "kaldi/eval")
    speech = Speech.open(in_turn(make_trials(corpus).tests)[:54])
    rate = partial(judged, "dnsmos", Dnsmos().quality)
    before, after = (np.array(rate(side)) for side in (speech, converted(speech)))
    speakers = [u.speaker for u in speech.utterances]
    low, high = bootstrap(lambda w: np.average(after - before, weights=w), speakers)
    header("Sound", "Original", "Anonymized")
    row(
        "DNSMOS", f"{before.mean():.2f}", f"{after.mean():.2f} (difference {low:.2f} to {high:.2f})"
    )

    noises = sounds(data, lambda label: label != "social_activity")
    hidden = converted(Speech(noises.utterances[::2], noises.clips[::2]))
    sounding = np.flatnonzero(judged("sounds", np.any, hidden))
    heard = Speech([], [hidden.clips[index] for index in sounding])
    said = np.count_nonzero(judged("wav2vec2 en", Wav2Vec2().transcribe, heard))
    row(
        f"Of {len(hidden.clips)} household clips: not silent; with words",
        "",
        f"{len(sounding)}; {said}",
    )

    people = list(by_speaker(corpus.utterances).values())
    groups = [people[first : first + _PEOPLE] for first in range(0, 3 * _PEOPLE, _PEOPLE)]
    means = 100 * np.mean([meeting(group) for group in groups], 0)
    row("Eight people: turns given to the right one; EER", *(f"{a:.0f}; {b:.1f}" for a, b in means))
