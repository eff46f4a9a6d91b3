"""Measure the turns that a count finds, and how well the pseudo-voices are told apart.

python -m benchmarks.interviews.meetings FOLDER     (recordings, each with an RTTM file beside it)
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile

import voxveil
from benchmarks import campplus
from voxveil.corpus.annotations import read_turns
from voxveil.metrics.detection import eer
from voxveil.metrics.diarization import DiarizationErrors, diarization_errors
from voxveil.metrics.similarity import unit
from voxveil.pretrained.verifier import RATE, Verifier

PIECE, DRAWS = int(1.5 * RATE), 3


def pieces(path, turns):
    """Yield each speaker's speech in pieces, without any overlap."""
    audio = soundfile.read(path, dtype="float32")[0]
    active = {turn.speaker: np.zeros(len(audio), bool) for turn in turns}
    for turn in turns:
        active[turn.speaker][round(turn.start * RATE) : round(turn.end * RATE)] = True
    alone = np.sum(list(active.values()), 0) == 1
    for label, own in active.items():
        speech = audio[own & alone]
        yield from (
            (label, speech[i : i + PIECE]) for i in range(0, len(speech) - PIECE + 1, PIECE)
        )


def trials(verifier, path, turns):
    """Return the cosine of each two pieces, and whether they are one speaker's."""
    embedded = [(label, unit(verifier.embed(p)[None])[0]) for label, p in pieces(path, turns)]
    return [(a @ b, one == other) for (one, a), (other, b) in combinations(embedded, 2)]


def main():
    verifier = Verifier(campplus.exported())
    errors, scores = {}, {}
    with tempfile.TemporaryDirectory() as temporary:
        out = Path(temporary, "out.wav")
        for rttm in sorted(Path(sys.argv[1]).glob("*.rttm")):
            path, (turns,) = rttm.with_suffix(".flac"), read_turns(rttm).values()
            reference = [(turn.start, turn.end, turn.speaker) for turn in turns]
            count = len({turn.speaker for turn in turns})
            found = {"one speaker throughout": [(0, soundfile.info(path).duration, "1")]}
            scores.setdefault("original", []).append(trials(verifier, path, turns))
            for name, options, draws in (
                ("no turns", {}, 1),
                ("given turns", {"speakers": rttm}, DRAWS),
                ("count", {"speakers": count}, 1),
                ("count, CAM++", {"speakers": count, "verifier": campplus.exported()}, 1),
            ):
                for _ in range(draws):
                    report = voxveil.anonymize(path, out, unclear="speak", force=True, **options)
                    (done,) = report.converted
                    scores.setdefault(name, []).append(trials(verifier, out, turns))
                found |= {name: done.turns} if done.turns else {}
            for name, own in found.items():
                errors[name] = errors.get(name, DiarizationErrors()) + diarization_errors(
                    reference, own
                )
    for name, one in errors.items():
        parts = ", ".join(
            f"{k} {getattr(one, k) / one.speech:.1%}" for k in ("missed", "false", "confused")
        )
        print(f"{name}: DER {one.rate:.1%} ({parts})")
    gaps = {}
    for name, runs in scores.items():
        values, same = np.concatenate([run for run in runs if run]).T
        gaps[name] = abs(values[same == 1].mean() - values[same == 0].mean())
        gain = 10 * np.log10(gaps[name] / gaps["original"])
        print(f"{name}: EER {eer(values, same == 1):.1%}, distinctiveness {gain:+.1f} dB")


if __name__ == "__main__":
    main()
