"""Word errors on clean, hard and foreign speech, an utterance at a time."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

import voxveil
from benchmarks.default.common import changed, converted, header, judged, learners, row
from voxveil.auditing.dataset import Speech
from voxveil.auditing.report.text import percent
from voxveil.auditing.trials import in_turn, make_trials
from voxveil.cache import code_digest
from voxveil.corpus.activities import read_activities
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance
from voxveil.dsp.signal import fit, resample, rms
from voxveil.engine.clips import LONGEST, RATE
from voxveil.media.read import probe
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.words import word_errors
from voxveil.parallel import cores
from voxveil.pretrained.recognizer import Whisper
from voxveil.pretrained.wav2vec2 import Wav2Vec2

_HARD = 54  # Utterances for each condition: two of each speaker.


def room(audio, rng):
    """The echo dies away in 0.4 to 0.7 s, and is about as strong as the direct sound."""
    time = np.arange(int(rng.uniform(0.4, 0.7) * RATE))
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / len(time))
    response = np.append(1, tail / np.linalg.norm(tail) * 10 ** (rng.uniform(-3, 3) / 20))
    return signal.fftconvolve(audio, response / np.linalg.norm(response))[: len(audio)]


def kitchen(noises: Speech, audio, rng):
    chosen = rng.choice(len(noises.clips), len(audio) // (5 * RATE) + 1)
    noise = fit(np.concatenate([noises.clips[index].load() for index in chosen]), len(audio))
    return audio + noise * rms(audio) / rms(noise) / 10**0.5


def telephone(audio, _):
    """300 to 3,400 Hz at 8 kHz, in 8 bits by the mu-law."""
    band = signal.butter(4, (300, 3400), "band", fs=RATE, output="sos")
    narrow = resample(signal.sosfilt(band, audio), RATE, 8000)
    peak = np.abs(narrow).max()
    steps = np.rint(np.log1p(255 * np.abs(narrow) / peak) / np.log(256) * 127) / 127
    return resample(np.sign(narrow) * (256**steps - 1) / 255 * peak, 8000, RATE)


def sounds(data: Path, wanted) -> Speech:
    examples = read_activities(data / "household").examples
    return Speech.open([Utterance(e.path.name, e.path, "") for e in examples if wanted(e.label)])


def counts(name: str, judge, speech: Speech, language: str = "en") -> np.ndarray:
    """Return each utterance's words, its errors before and after, and whether it is refused."""
    sides = []
    for side in (speech, converted(speech)):
        pairs = zip(speech.utterances, judged(f"{name} {language}", judge, side), strict=True)
        sides.append([word_errors(u.text, heard, language=language) for u, heard in pairs])
    refused = judged(f"refused {code_digest('methods')}", _refused, speech)
    words, before, after = np.array(
        [(a.words, a.errors, b.errors) for a, b in zip(*sides, strict=True)]
    ).T
    # By default nothing at all is written then, so all of its words are lost.
    return np.stack([words, before, np.where(refused, np.maximum(words, after), after), refused])


def _refused(audio) -> bool:
    with suppress(voxveil.UnclearError):
        voxveil.anonymize_array(audio, RATE, jobs=1)
        return False
    return True


def report(title: str, found: np.ndarray, speakers: list[str]) -> None:
    words, before, after, refused = found

    def share(errors, of=words):
        return errors.sum() / of.sum(), bootstrap(lambda w: w @ errors / max(w @ of, 1), speakers)

    ratio, (low, high) = share(after, before)
    cells = (percent(*share(errors)) for errors in (before, after, after - before))
    row(title, words.sum(), *cells, f"{ratio:.2f} ({low:.2f} to {high:.2f})", refused.sum())


def main(data: Path) -> None:
    whisper = Whisper(cores())
    tests = make_trials(read_corpus(data / "kaldi/eval")).tests
    clean, few = Speech.open(tests), Speech.open(in_turn(tests)[:_HARD])
    noises = sounds(data, lambda label: label in ("cooking", "dishwashing"))
    sets = {
        "Clean English": clean,
        "Rooms": changed(few, "room", room),
        "Kitchen noise at 10 dB": changed(few, "kitchen", partial(kitchen, noises)),
        "Telephone": changed(few, "telephone", telephone),
        "Learners' accents": Speech.open(in_turn(learners(data))[:66]),
    }
    header("Word errors", "Words", "Original", "Anonymized", "Difference", "Ratio", "Refused")
    for name, judge in (("Whisper", whisper), ("wav2vec2", Wav2Vec2())):
        for title, speech in sets.items():
            found = counts(name, judge.transcribe, speech)
            report(f"{title}, by {name}", found, [u.speaker for u in speech.utterances])
    pooled, names = [], []
    for language in ("de", "es", "fr"):
        speech = Speech.open(_sentences(data / "languages" / language))
        judge = partial(whisper.transcribe, language=language)
        pooled.append(counts("Whisper", judge, speech, language))
        names += (own := [u.name for u in speech.utterances])
        report(language, pooled[-1], own)
    report("All three", np.hstack(pooled), names)


def _sentences(folder: Path) -> list[Utterance]:
    return [
        Utterance(path.stem, path, path.stem, text=path.with_suffix(".txt").read_text())
        for path in sorted(folder.iterdir())
        if path.suffix != ".txt" and probe(path).tracks[0].seconds <= LONGEST
    ]
