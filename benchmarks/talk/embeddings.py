"""Map dsr's speaker and content embeddings of unseen speakers by t-SNE.

python -m benchmarks.talk.embeddings EVAL OUT.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from voxveil.auditing.plots import speaker_map
from voxveil.corpus.load import read_corpus
from voxveil.dsp import vocoder
from voxveil.engine.clips import open_clips
from voxveil.methods import acoustic, dsr


def main(corpus: Path, out: Path) -> None:
    utterances = read_corpus(corpus).utterances
    rows = np.unique([u.speaker for u in utterances], return_inverse=True)[1]
    speakers, contents = [], []
    for clip in open_clips(utterances):
        found = vocoder.analyse(clip.load())
        speakers.append(acoustic.embed(found))
        # Normalization makes every utterance's mean the same, so take the mean of a second.
        content = dsr.content(found)[0]
        contents.append(content[max(len(content) // 2 - 25, 0) :][:50].mean(0))
    figure = Figure((8, 3.8), layout="constrained")
    kinds = {"Speaker embeddings": np.array(speakers), "Content embeddings": np.array(contents)}
    for panel, (title, vectors) in zip(figure.subplots(1, 2), kinds.items(), strict=True):
        speaker_map(panel, vectors, rows)
        neighbour = KNeighborsClassifier(1, metric="cosine")
        right = cross_val_score(neighbour, vectors - vectors.mean(0), rows, cv=LeaveOneOut()).mean()
        panel.set(title=title, xlabel=f"Nearest neighbour is the same speaker: {right:.0%}")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
