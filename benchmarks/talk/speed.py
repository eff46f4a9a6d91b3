"""Time each method and a peer on one core, from file to file (on Linux).

pip install chimera-voice==0.2.0
OMP_NUM_THREADS=1 taskset -c 0 python -m benchmarks.talk.speed EVAL
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import chimera
import numpy as np
import soundfile

import voxveil
from voxveil.corpus.load import read_corpus
from voxveil.engine.clips import RATE, open_clips
from voxveil.methods import METHODS


def main(corpus: Path) -> None:
    clips = [clip.load() for clip in open_clips(read_corpus(corpus).utterances[::15])]
    seconds = sum(map(len, clips)) / RATE
    tools = {"chimera-voice": partial(chimera.mask_file, key="benchmark")}
    tools |= {m: partial(voxveil.anonymize, method=m, force=True, jobs=1) for m in METHODS}
    print(f"| Tool | {len(clips)} files | Ratio | One file of {seconds:.0f} s | Ratio |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.wav")
        *short, long = (Path(folder, f"{index}.wav") for index in range(len(clips) + 1))
        for path, audio in zip([*short, long], [*clips, np.concatenate(clips)], strict=True):
            soundfile.write(path, audio, RATE)

        def cost(tool: partial, paths: list[Path]) -> float:
            runs = timeit.repeat(lambda: [tool(path, out) for path in paths], number=1, repeat=2)
            return min(runs) / seconds

        peer = None
        for name, tool in tools.items():
            costs = np.array([cost(tool, short), cost(tool, [long])])
            peer = costs if peer is None else peer
            cells = (f"{1000 * c:.1f} ms/s | {p / c:.1f}" for c, p in zip(costs, peer, strict=True))
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
