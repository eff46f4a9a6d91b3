"""The transcribed speech that the mapper learns from, and the speakers held out to tune it."""

import csv
from dataclasses import dataclass
from pathlib import Path

import soundfile

from voxveil.dsp import Floats

# None of these is in the training data of wav2vec2, which can therefore evaluate them.
HELD_OUT = {"1188", "1221", "2094", "2300", "3575", "672"}


@dataclass(frozen=True)
class Utterance:
    path: Path
    speaker: str
    text: str
    held_out: bool

    def read(self) -> Floats:
        return soundfile.read(self.path, dtype="float32")[0]


def utterances(data: Path) -> list[Utterance]:
    """List what Whisper can take in one piece. A third of the accented speakers is held out."""
    found = []
    for transcript in sorted((data / "librispeech/train").rglob("*.trans.txt")):
        speaker = transcript.parent.parent.name
        for line in transcript.read_text().splitlines():
            name, text = line.split(maxsplit=1)
            path = transcript.with_name(f"{name}.opus")
            found.append(Utterance(path, speaker, text, speaker in HELD_OUT))
    with (data / "accented/metadata.csv").open() as table:
        rows = list(csv.DictReader(table))
    aside = sorted({row["speaker"] for row in rows})[::3]
    for row in rows:
        path = data / "accented" / row["file"]
        found.append(Utterance(path, row["speaker"], row["text"], row["speaker"] in aside))
    return [u for u in found if u.path.exists() and soundfile.info(u.path).duration < 30]
