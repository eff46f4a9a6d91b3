"""Files to time the commands on, from recordings that nothing was tuned to."""

import shutil
from pathlib import Path

import numpy as np
import soundfile

from voxveil import activity, asr
from voxveil.activity.deploy.messages import pack
from voxveil.corpus.activities import read_activities
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import by_speaker

RATE = 16_000
SENSOR = Path(__file__).parents[2] / "tests/stored/activity-1.model"


def _evaluation(data: str) -> list:
    return list(read_corpus(Path(data, "kaldi/eval")).utterances)


def _copy(source: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder)


def speech(data: str, target: str, seconds: int) -> None:
    audio = np.concatenate(
        [soundfile.read(u.path, dtype="int16")[0] for u in _evaluation(data)[::2]]
    )
    soundfile.write(target, np.resize(audio, seconds * RATE), RATE)


def speakers(data: str, target: str, files: int, first: int = 0) -> None:
    people = list(by_speaker(_evaluation(data)).items())[first:][: 6 if files < 50 else 13]
    for name, own in people:
        for utterance in own[: files // len(people)]:
            _copy(utterance.path, Path(target, name))


def strangers(data: str, target: str, files: int) -> None:
    speakers(data, target, files, 14)


def activities(data: str, target: str, files: int) -> None:
    corpus = read_activities(Path(data, "household"))
    for label in corpus.labels:
        for example in [e for e in corpus.examples if e.label == label][: files // 8]:
            _copy(example.path, Path(target, label))


def encoding(data: str, target: str, seconds: int) -> None:
    speech(data, source := f"{target}.wav", seconds)
    asr.encode(source, target)


def vectors(_: str, target: str, windows: int) -> None:
    model = activity.Model.load(SENSOR)
    rows = model.encode(np.random.default_rng(0).normal(-5, 3, (50, 251, 40)).astype(np.float32))
    Path(target).write_bytes(b"".join(pack(model, i, 5, rows[i % 50]) for i in range(windows)))


def trials(_: str, target: str, count: int) -> None:
    """Write a trial list, and beside it the scores in another order."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=count) + 3 * (own := rng.random(count) < 0.01)
    with Path(target).open("w") as file:
        for i, truth in enumerate(own.tolist()):
            file.write(f"speaker{i % 1000} utterance{i // 1000} {'non' * (not truth)}target\n")
    with Path(f"{target}.scores").open("w") as file:
        order = rng.permutation(count)
        for i, score in zip(order.tolist(), scores[order].tolist(), strict=True):
            file.write(f"speaker{i % 1000} utterance{i // 1000} {score:.6f}\n")
