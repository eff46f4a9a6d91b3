"""Time whole commands, and measure their memory (on Linux).

python -m benchmarks.speed ../shared/data/kaldi/eval [--minutes 10 180]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

import voxveil
from benchmarks import plain
from voxveil.corpus import kaldi

RATE = 16_000


def measure(*arguments: object) -> tuple[float, float]:
    """Run a module. Return its seconds, and its peak memory in GB."""
    began = time.perf_counter()
    command = [sys.executable, "-m", *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="a Kaldi directory of speech at 16 kHz")
    parser.add_argument("--minutes", type=int, nargs="*", default=[10], help="of one long file")
    arguments = parser.parse_args()
    source = arguments.directory
    paths = [kaldi.locate(source, e) for e in kaldi.read_table(source / kaldi.INDEX).values()]
    speech = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in paths])

    def row(name: str, samples: int, seconds: float, memory: float | None = None) -> None:
        size = f"{memory:.2f}" if memory else ""
        print(f"| {name} | {seconds:.1f} | {samples / RATE / seconds:.1f} | {size} |", flush=True)

    measure("voxveil", "models")
    plain.fetch(plain.wav2vec2.WEIGHTS)
    print("| Job | Seconds | Times real time | Memory, GB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def joined(samples: int) -> tuple[float, float]:
            with soundfile.SoundFile(folder / "in.wav", "w", RATE, 1) as file:
                for start in range(0, samples, len(speech)):
                    file.write(speech[: samples - start])
            return measure("voxveil", "anonymize", folder / "in.wav", folder / "out.wav", "--force")

        row("Directory, plain pipeline", len(speech), *measure("benchmarks.plain", source))
        row("Directory", len(speech), *measure("voxveil", "anonymize", source, folder / "out"))
        cold = statistics.median_high(joined(10 * RATE) for _ in range(5))
        row("10 s clip, cold start", 10 * RATE, *cold)
        for minutes in arguments.minutes:
            row(f"One file of {minutes} min", minutes * 60 * RATE, *joined(minutes * 60 * RATE))
    voxveil.anonymize_array(speech[-60 * RATE :], RATE)
    began = time.perf_counter()
    voxveil.anonymize_array(speech[: 120 * RATE], RATE)
    row("Array of 2 min, warm", len(speech[: 120 * RATE]), time.perf_counter() - began)


if __name__ == "__main__":
    main()
