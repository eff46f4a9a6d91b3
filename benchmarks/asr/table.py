"""Rebuild the talk's table, with a row for each technique, and sweep alpha.

python -m benchmarks.asr.table EVAL --train CORPUS [--train CORPUS] [--out DIR] [--row NAME]

The first training corpus is the closed set. Rows are kept in DIR, so a run goes on.
"""

import argparse
import json
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch

from voxveil.asr.auditor import Auditor, encodings, spectra
from voxveil.asr.model import SHIPPED, Model
from voxveil.asr.states import hear
from voxveil.asr.training.run import train_on
from voxveil.asr.training.settings import PRESETS
from voxveil.auditing.attackers import Retrained
from voxveil.auditing.dataset import Speech
from voxveil.auditing.utility import compare_words
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import by_speaker
from voxveil.metrics.identity import identified
from voxveil.parallel import cores
from voxveil.pretrained import wav2vec2

ALPHA, SEVERAL = 5, (32, 128, 256)
PLAIN = PRESETS["plain"].but(transcripts=False)
ROWS = {
    "alpha 0": {},
    f"alpha {ALPHA}": {"alpha": ALPHA},
    "three adversaries": {"alpha": ALPHA, "adversaries": SEVERAL},
    "three, per-batch": {"alpha": ALPHA, "adversaries": SEVERAL, "schedule": "per-batch"},
    "three, hypervolume": {"alpha": ALPHA, "adversaries": SEVERAL, "schedule": "hypervolume"},
    "siamese": {"alpha": ALPHA, "adversaries": (), "siamese": True},
    "instance normalization": {"instance_norm": True},
    "variational": {"beta": 0.03},
    "Laplace, epsilon 100": {"epsilon": 100},
    "quantized": {"codes": 64},
    "alpha 1": {"alpha": 1},
    "alpha 20": {"alpha": 20},
}
FEW = {f"few speakers, {row}": ROWS[row] for row in ROWS if row.startswith("alpha")}
FEW_START, MANY_START = STARTS = "few.model", "many.model"
NAMES = ["spectral features", *ROWS, *FEW, *SHIPPED, "text"]


def text(clip):
    """Recognize on the device, and release the letters."""
    words = wav2vec2.spell(hear(clip, PLAIN.bottleneck.layer)["logits"].argmax(1))
    marks = np.array(list(words), str)[:, None] == wav2vec2.LETTERS
    return marks.astype(np.float32), marks


@cache
def prepare(corpus, train):
    """Set aside every fifth utterance of the closed set, from the encoder and the attacker."""
    torch.set_num_threads(1)
    auditor = Auditor(corpus, train, lambda *_: None)
    own = list(by_speaker(read_corpus(train[0]).utterances).values())
    aside = [u for utterances in own for u in utterances[4::5]]
    few = [u for utterances in own for u in utterances if u not in aside]
    auditor.training = Speech.open([u for u in auditor.training.utterances if u not in aside])
    others = [u for root in train[1:] for u in read_corpus(root).utterances]
    return auditor, Speech.open(few), Speech.open(few + others), Speech.open(aside)


def begin(arguments, name):
    """Train for recognition alone. As in the talk, every row goes on from there."""
    if not (arguments.out / name).exists():
        _, few, many, _ = prepare(arguments.corpus, tuple(arguments.train))
        model = train_on(few if name == FEW_START else many, PLAIN, lambda *_: None)
        model.save(arguments.out / name, replace=False)


def measure(arguments, name):
    path = arguments.out / f"{name}.json"
    if path.exists():
        return json.loads(path.read_text())
    auditor, few, many, aside = prepare(arguments.corpus, tuple(arguments.train))
    row, model = {}, None
    if name in ROWS | FEW:
        speech, start = (few, FEW_START) if name in FEW else (many, MANY_START)
        settings, began = (
            PLAIN.but(warm_steps=0, **(ROWS | FEW)[name]),
            time.perf_counter(),
        )
        model = train_on(speech, settings, lambda *_: None, Model.load(arguments.out / start))
        row = {"minutes": (time.perf_counter() - began) / 60}
        row["speakers"] = len({u.speaker for u in speech.utterances})
    elif name in SHIPPED:
        model = Model.open(name)
    intercept = encodings(model) if model else text if name == "text" else spectra
    tables = auditor.attack(intercept)
    if model:
        row |= asdict(auditor.evaluate(model, tables))
    else:
        attacks, worst, null = auditor.summarize(tables)
        row |= {"attacks": list(map(asdict, attacks)), "worst": asdict(worst), "null": asdict(null)}
        row["wer"] = asdict(compare_words(auditor.speech, auditor.unsplit, auditor.unsplit, "en"))
    enrolled, tests = auditor.features(intercept, few), auditor.features(intercept, aside)
    owners = np.searchsorted(np.unique(enrolled.speakers), tests.speakers)
    attacker = Retrained(auditor.features(intercept, auditor.training, cut=True), network=True)
    scores = attacker.score(enrolled, tests).values()
    row["closed"] = max(float(identified(table, owners).mean()) for table in scores)
    row["chance"] = 1 / len(set(enrolled.speakers))
    path.write_text(json.dumps(row))
    return row


def show(name, row):
    def cell(value, interval):
        return "{:.1f} ({:.1f} to {:.1f})".format(*100 * np.array([value, *interval]))

    wer, worst, attacks = row["wer"], row["worst"], {a["attacker"]: a for a in row["attacks"]}
    six = attacks.get("fusion, 6 utterances")
    cells = [
        name,
        cell(wer["anonymized"], wer["interval"]),
        f"{100 * row['closed']:.1f}",
        cell(worst["eer"], worst["interval"]),
        f"{100 * attacks['fusion']['eer']:.1f}",
        f"{100 * six['eer']:.1f}" if six else "",
        f"{row['bits_a_second']:.0f}" if "model" in row else "",
        f"{row['device_share']:.0%}" if "model" in row else "",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--train", type=Path, action="append", required=True)
    parser.add_argument("--out", type=Path, default=Path("voxveil-asr"))
    parser.add_argument("--row", action="append", choices=NAMES)
    parser.add_argument("--jobs", type=int, default=cores())
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    names = arguments.row or NAMES
    print("| | WER | Closed-set accuracy | Lowest EER | Fusion | Fusion of six | bit/s | Device |")
    print("|---" * 8 + "|")
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        list(pool.map(partial(begin, arguments), STARTS if set(names) & set(ROWS | FEW) else ()))
        for name, row in zip(names, pool.map(partial(measure, arguments), names), strict=True):
            show(name, row)


if __name__ == "__main__":
    main()
