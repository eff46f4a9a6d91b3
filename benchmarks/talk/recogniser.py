"""Train a small recogniser on each method's output, and test it on clear speech.

python -m benchmarks.talk.recogniser TRAIN EVAL

It spells, with no language model, from the frozen encoder of Whisper base, which no method uses.
"""

import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import Tensor
from torch.nn import functional
from transformers import WhisperModel

import voxveil
from benchmarks.talk import BASELINES
from voxveil.auditing.trials import in_turn, make_trials
from voxveil.corpus.load import read_corpus
from voxveil.corpus.utterance import Utterance
from voxveil.engine.clips import RATE, open_clips
from voxveil.learn.stack import Stack
from voxveil.metrics.intervals import bootstrap
from voxveil.metrics.words import word_errors
from voxveil.pretrained import whisper

LETTERS = "_ 'ABCDEFGHIJKLMNOPQRSTUVWXYZ"
UTTERANCES, STEPS, BATCH = 240, 700, 4


@torch.no_grad()
@torch.autocast("cpu")
def encode(encoder: torch.nn.Module, audio: np.ndarray) -> Tensor:
    """Run the encoder without its padding to 30 s."""
    x = functional.gelu(
        encoder.conv1(torch.from_numpy(whisper.leveled_log_mel(audio)).transpose(1, 2))
    )
    x = functional.gelu(encoder.conv2(x)).transpose(1, 2)
    x = x + encoder.embed_positions.weight[: x.shape[1]]
    for layer in encoder.layers:
        x = layer(x, None)
    return ((x[0] - x[0].mean(0)) / x[0].std(0)).bfloat16()


def trial(method: str | None, training: list[Utterance], tests: list[Utterance]) -> str:
    encoder = WhisperModel.from_pretrained("openai/whisper-base").encoder.eval()
    audio = (clip.load() for clip in open_clips(training))
    if method:
        audio = (voxveil.anonymize_array(a, RATE, method=method, jobs=1) for a in audio)
    states = [encode(encoder, a) for a in audio]
    spelled = [torch.tensor([LETTERS.index(letter) for letter in u.text]) for u in training]
    torch.manual_seed(0)
    head, rng = Stack(512, 2, len(LETTERS), 0.1), np.random.default_rng(0)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, STEPS, pct_start=0.1)
    for _ in range(STEPS):
        chosen = rng.integers(len(states), size=BATCH)
        inputs, texts = ([side[index] for index in chosen] for side in (states, spelled))
        padded = torch.nn.utils.rnn.pad_sequence(inputs, True)
        # To few different lengths, for each of which PyTorch builds its kernels anew.
        padded = functional.pad(padded, (0, 0, 0, -padded.shape[1] % 64))
        with torch.autocast("cpu"):
            logs = head(padded * functional.dropout(torch.ones(BATCH, 1, 512), 0.2)).float()
        lengths = ([len(item) for item in side] for side in (inputs, texts))
        logs = logs.log_softmax(2).transpose(0, 1)
        optimizer.zero_grad()
        functional.ctc_loss(logs, torch.cat(texts), *lengths, zero_infinity=True).backward()
        optimizer.step()
        schedule.step()
    head.eval()
    found = []
    for utterance, clip in zip(tests, open_clips(tests), strict=True):
        best = head(encode(encoder, clip.load())[None].float())[0].argmax(1).tolist()
        heard = "".join(LETTERS[letter] for letter, _ in groupby(best) if letter)
        found.append(word_errors(utterance.text, heard, language="en"))
    words, errors = np.array([(result.words, result.errors) for result in found]).T
    low, high = bootstrap(lambda w: 100 * w @ errors / (w @ words), [u.speaker for u in tests])
    wer = 100 * errors.sum() / words.sum()
    return f"| {method or 'original'} | {wer:.1f} ({low:.1f} to {high:.1f}) |"


def main(train: Path, corpus: Path) -> None:
    training = in_turn(read_corpus(train).utterances)[:UTTERANCES]
    tests = make_trials(read_corpus(corpus)).tests
    print(
        f"{sum(clip.seconds for clip in open_clips(training)) / 60:.0f} minutes of training speech"
    )
    tasks = (delayed(trial)(method, training, tests) for method in [*BASELINES, None])
    for row in Parallel(-1, return_as="generator")(tasks):
        print(row, flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
