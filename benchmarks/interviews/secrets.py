"""Measure what --redact mutes, judged by a recogniser that takes no part in finding it.

python -m benchmarks.interviews.secrets names CORPUS NAMES [--speaker ID ...]
python -m benchmarks.interviews.secrets numbers [--seed N] [--count N]

NAMES lists the names between spaces. wav2vec2 judges names, and Whisper base numbers.
Those need the extra `recipes`.
"""

import argparse
import random
import re
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from threading import Lock

import numpy as np
import soundfile
from rapidfuzz import fuzz

import voxveil
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import by_speaker
from voxveil.dsp.align import align
from voxveil.dsp.signal import resample
from voxveil.metrics.intervals import bootstrap
from voxveil.parallel import each
from voxveil.pretrained import piper, wav2vec2

RATE, STEP = wav2vec2.RATE, wav2vec2.HOP / wav2vec2.RATE
GONE, LOST = 0.8, 0.5  # The muted share of a secret that is inaudible, and of a word that is lost.
DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
FRAMES = [
    "I called the bank on the way home, and my account number is {}, in case you need it.",
    "You can reach her after work on {}. She usually answers quite quickly.",
    "They asked for the card, so I read out {} and then the line went dead.",
    "The reference they gave me was {}. I wrote it on the back of the letter.",
    "{} is what it says on the form, but nobody could find it.",
    "We waited for two hours, and at last he told us to send the money to {}.",
]


def names(arguments):
    """Yield a recording for each speaker, with the words of each utterance and which are secret."""
    listed = set(arguments.names.read_text().upper().split())
    for speaker, own in by_speaker(read_corpus(arguments.corpus).utterances).items():
        if not arguments.speaker or speaker in arguments.speaker:
            parts = []
            for u in own[: arguments.most]:
                words = u.text.split()
                secret = [[i] for i, w in enumerate(words) if w.removesuffix("'S") in listed]
                parts.append((soundfile.read(u.path, dtype="float32")[0], words, secret))
            yield parts


def numbers(arguments):
    """Yield recordings in which synthetic voices read 6 to 16 digits, in groups or not."""
    from recipes.mapper.voices import Voice, phonemes

    rng, voices = random.Random(arguments.seed), cycle(map(Voice, piper.VOICES))
    for _, voice in zip(range(arguments.count // 5), voices, strict=False):
        parts = []
        for frame in rng.sample(FRAMES, 5):
            spoken, group = DIGITS.copy(), rng.choice([2, 3, 4, 99])
            spoken[0] = rng.choice(["zero", "oh"])
            digits = rng.choices(spoken, k=rng.randint(6, 16))
            said = ", ".join(" ".join(digits[i : i + group]) for i in range(0, len(digits), group))
            text, first = frame.format(said), len(frame.partition("{}")[0].split())
            audio = resample(
                voice.speak(phonemes(text), rng.uniform(0.9, 1.3))[0], piper.RATE, RATE
            )
            words = [word.strip(".,").upper() for word in text.split()]
            parts.append((audio, words, [list(range(first, first + len(digits)))]))
        yield parts


def times(judge, audio, words):
    """Return each word's start and end, by forced alignment."""
    text = " ".join(words)
    path = align(judge.logits(audio), [wav2vec2.LETTERS.index(letter) for letter in text])
    owners = np.array([-1 if c == " " else text[:i].count(" ") for i, c in enumerate(text)] + [-1])
    frames = [np.flatnonzero(owners[path] == index) for index in range(len(words))]
    return np.array([(own[0], own[-1] + 1) for own in frames]) * STEP


def whisper_base():
    """Return a function that reads speech, with each digit as a word."""
    from transformers import pipeline

    reader, turn = pipeline("automatic-speech-recognition", "openai/whisper-base"), Lock()

    def read(audio):
        with turn:
            text = reader(
                audio, generate_kwargs={"language": "en", "num_beams": 1, "max_new_tokens": 80}
            )["text"]
        return " ".join(
            DIGITS[int(w)] if w.isdigit() else w for w in re.findall(r"\d|[A-Za-z']+", text)
        ).upper()

    return read


def count(judge, transcribe, parts, result):
    """Judge one recording."""
    output, start, counts = soundfile.read(result.target, dtype="float32")[0], 0, Counter()
    muted = np.array(result.muted).reshape(-1, 2)
    for audio, words, secrets in parts:
        spans = times(judge, audio, words) + start / RATE
        overlaps = np.minimum(spans[:, 1:], muted[:, 1]) - np.maximum(spans[:, :1], muted[:, 0])
        shares = overlaps.clip(min=0).sum(1) / np.diff(spans)[:, 0]
        heard = transcribe(output[start : start + len(audio)]).split()
        others = np.delete(np.arange(len(words)), [i for secret in secrets for i in secret])
        expected = [words[index] for index in others]
        strays = [w for w in heard if w not in expected]
        for secret in secrets:
            read = any(fuzz.ratio(words[i], stray) >= 75 for i in secret for stray in strays)
            gone = shares[secret].min() >= GONE
            counts.update(
                secrets=1, muted=int(gone), unread=int(not read), both=int(gone and not read)
            )
            if not gone or read:
                print("  left:", *(words[i] for i in secret), shares[secret].round(1), read)
        counts.update(others=len(others), lost=int(np.sum(shares[others] >= LOST)))
        start += len(audio)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    kinds = parser.add_subparsers(required=True)
    real, made = kinds.add_parser("names"), kinds.add_parser("numbers")
    real.add_argument("corpus", type=Path)
    real.add_argument("names", type=Path)
    real.add_argument("--speaker", nargs="+")
    real.add_argument("--most", type=int, help="Utterances of a speaker.")
    real.set_defaults(material=names, kinds="names,places,organisations")
    made.add_argument("--seed", type=int, default=2)
    made.add_argument("--count", type=int, default=100)
    made.set_defaults(material=numbers, kinds="all")
    arguments = parser.parse_args()
    recordings, judge = list(arguments.material(arguments)), wav2vec2.Wav2Vec2()
    with tempfile.TemporaryDirectory() as temporary:
        source = Path(temporary, "in")
        source.mkdir()
        for index, parts in enumerate(recordings):
            soundfile.write(source / f"{index:04}.wav", np.concatenate([p[0] for p in parts]), RATE)
        began = time.perf_counter()
        # Unclear speech is spoken: muting it would pass for redaction.
        options = {"redact": arguments.kinds, "unclear": "speak", "jobs": arguments.jobs}
        report = voxveil.anonymize(source, Path(temporary, "out"), **options)
        speed = sum(done.seconds for done in report.converted) / (time.perf_counter() - began)
        assert not report.failed, report.failed
        pairs = list(zip(recordings, report.converted, strict=True))
        transcribe = judge.transcribe if arguments.material is names else whisper_base()
        counts = each(
            lambda pair: count(judge, transcribe, *pair), pairs, lambda share: None, arguments.jobs
        )
    print(f"{speed:.1f} times real time, with {arguments.jobs or 'all'} jobs")
    for part, whole in [
        *((name, "secrets") for name in ("muted", "unread", "both")),
        ("lost", "others"),
    ]:
        hits, totals = np.array([(one[part], one[whole]) for one in counts]).T
        low, high = bootstrap(lambda w, h=hits, t=totals: w @ h / max(w @ t, 1), range(len(hits)))
        share = hits.sum() / totals.sum()
        print(
            f"{part}: {hits.sum()} of {totals.sum()} {whole}, {share:.1%} ({low:.1%} to {high:.1%})"
        )


if __name__ == "__main__":
    main()
