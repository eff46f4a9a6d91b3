"""Word errors and equal error rates of a method on a Kaldi directory with text, enrolls and trials.

python -m benchmarks.quality ../shared/data/kaldi/eval
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

import voxveil
from benchmarks import campplus
from voxveil.auditing.wording import percent
from voxveil.corpus import kaldi
from voxveil.dsp.signal import resample
from voxveil.metrics.detection import eer
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.words import word_errors
from voxveil.pretrained.recognizer import Whisper
from voxveil.pretrained.verifier import RATE, Verifier
from voxveil.pretrained.wav2vec2 import Wav2Vec2

CORES = os.cpu_count()


def judged(directory: Path, judge: Callable) -> dict:
    """Apply a judge to each utterance."""

    def one(entry: str):
        audio, rate = soundfile.read(kaldi.locate(directory, entry), dtype="float32")
        return judge(resample(audio, rate, RATE))

    entries = kaldi.read_table(directory / kaldi.INDEX)
    with ThreadPoolExecutor(CORES) as pool:
        return dict(zip(entries, pool.map(one, entries.values()), strict=True))


class Protocol:
    def __init__(self, directory: Path) -> None:
        self.speakers = kaldi.read_table(directory / "utt2spk")
        self.texts = kaldi.read_table(directory / "text")
        self.enrolments = [name for (name,) in kaldi.read_rows(directory / "enrolls", 1)]
        self.trials = kaldi.read_trials(directory / "trials")

    def eer(self, enrolled: dict, tried: dict, *, centre: bool = False) -> str:
        """Score by the cosine to the mean of a speaker's enrolment embeddings."""
        mean = np.mean(list(tried.values()), 0) if centre else 0
        models = {}
        for name in self.enrolments:
            models.setdefault(self.speakers[name], []).append(enrolled[name] - mean)
        left = np.array([np.mean(models[trial.speaker], 0) for trial in self.trials])
        right = np.array([tried[trial.utterance] - mean for trial in self.trials])
        scores = (
            (left * right).sum(1) / np.linalg.norm(left, axis=1) / np.linalg.norm(right, axis=1)
        )
        labels = [trial.target for trial in self.trials]
        interval = bootstrap(
            lambda weights: eer(scores, labels, weights=weights),
            [trial.speaker for trial in self.trials],
            [self.speakers[trial.utterance] for trial in self.trials],
        )
        return percent(eer(scores, labels), interval)

    def counts(self, heard: dict[str, str]) -> np.ndarray:
        """Return each utterance's errors, and its words."""
        results = [word_errors(self.texts[name], heard[name]) for name in self.texts]
        return np.array([[result.errors, result.words] for result in results]).T

    def wer(self, errors: np.ndarray, words: np.ndarray) -> str:
        speakers = [self.speakers[name] for name in self.texts]
        interval = bootstrap(lambda weights: weights @ errors / (weights @ words), speakers)
        return percent(errors.sum() / words.sum(), interval)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--method", default="neural")
    parser.add_argument("--consts", type=int, default=2, help="how many const voices to draw")
    arguments = parser.parse_args()
    source, protocol = arguments.directory, Protocol(arguments.directory)
    embed = Verifier(campplus.exported()).embed
    clear = judged(source, embed)
    print("| EER | `ignorant` | `lazy` | `lazy`, centred |\n|---|---|---|---|")
    plain = protocol.eer(clear, clear)
    print(f"| Original | {plain} | {plain} | {protocol.eer(clear, clear, centre=True)} |")
    with tempfile.TemporaryDirectory() as folder:
        for number, strategy in enumerate(["rand"] + ["const"] * arguments.consts):
            output = Path(folder, str(number))
            report = voxveil.anonymize(source, output, method=arguments.method, strategy=strategy)
            if report.failed:
                raise SystemExit(report.failed[0].error)
            # Under const the attacker is given the defender's very voice, which is the harder test.
            hidden = judged(output, embed)
            cells = [protocol.eer(clear, hidden), protocol.eer(hidden, hidden)]
            cells.append(protocol.eer(hidden, hidden, centre=True))
            print(f"| `{strategy}` | {' | '.join(cells)} |", flush=True)
        print("\n| WER | Original | `rand` | Difference |\n|---|---|---|---|")
        for name, judge in (("wav2vec2", Wav2Vec2()), ("Whisper small", Whisper(CORES))):
            (before, words), (after, _) = (
                protocol.counts(judged(side, judge.transcribe))
                for side in (source, Path(folder, "0"))
            )
            cells = [protocol.wer(errors, words) for errors in (before, after, after - before)]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
