"""Map dsr's speaker and content embeddings of unseen speakers by t-SNE.

python -m benchmarks.talk.embeddings EVAL OUT.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from voxveil.auditing.report.plots import speaker_map
from voxveil.corpus.load import read_corpus
from voxveil.dsp import vocoder
from voxveil.engine.clips import open_clips
from voxveil.methods.baselines import acoustic, dsr

FRAMES = 100


def _moments(sequence: np.ndarray, part: slice) -> np.ndarray:
    return np.append(sequence[part].mean(0), sequence[part].std(0))


def main(corpus: Path, out: Path) -> None:
    utterances = read_corpus(corpus).utterances
    rows = np.unique([u.speaker for u in utterances], return_inverse=True)[1]
    found = []
    for clip in open_clips(utterances):
        whole = vocoder.analyse(clip.load())
        # Normalization makes every utterance's mean the same, so all three describe a part of it.
        part = slice(len(whole.pitch) // 8, len(whole.pitch) // 8 + FRAMES)
        inputs, content = acoustic.spectral(whole), dsr.content(whole)[0]
        speaker = acoustic.run("speaker", features=inputs[None, part]).ravel()
        found.append((speaker, _moments(content, part), _moments(inputs, part)))
    figure = Figure((10, 3.7), layout="constrained")
    titles = "Speaker embeddings", "Content embeddings", "Control: the encoders' input"
    kinds = dict(zip(titles, map(np.array, zip(*found, strict=True)), strict=True))
    for panel, (title, vectors) in zip(figure.subplots(1, 3), kinds.items(), strict=True):
        speaker_map(panel, vectors, rows)
        neighbour = KNeighborsClassifier(1, metric="cosine")
        right = cross_val_score(neighbour, vectors - vectors.mean(0), rows, cv=LeaveOneOut()).mean()
        panel.set(title=title, xlabel=f"Nearest point is the same speaker: {right:.0%}")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
