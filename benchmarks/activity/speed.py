"""Time the sensor against the plain way.

python -m benchmarks.activity.speed MODEL
"""

import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.speed import measure
from voxveil import activity


def main(model: Path) -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        out, files = Path(folder, "vectors"), {}
        for seconds, rate, kind in ((10, 16000, "wav"), (3600, 16000, "wav"), (600, 48000, "flac")):
            path = files[f"{seconds} s, {rate} Hz, {kind}"] = Path(folder, f"{seconds}.{kind}")
            with soundfile.SoundFile(path, "w", rate, 1) as file:
                for _ in range(seconds):
                    file.write(rng.normal(0, 0.05, rate))
        print("| Input | Call | Plain, s | voxveil, s | Ratio | Plain, MB | voxveil, MB |")
        # Commands first: a child starts with its parent's memory, which PyTorch would swell.
        for name, path in files.items():
            ours = "voxveil", "activity", "encode", path, out, "--model", model, "--force"
            calls = ("benchmarks.activity.plain", path), ours
            (slow, large), (quick, small) = (min(measure(*c) for _ in range(2)) for c in calls)
            sizes = f"{1000 * large:.0f} | {1000 * small:.0f} |"
            print(f"| {name} | command | {slow:.2f} | {quick:.2f} | {slow / quick:.1f} | {sizes}")
        from benchmarks.activity import plain

        for name, path in files.items():
            ours = partial(activity.encode, path, out, model=model, force=True)
            calls = partial(plain.encode, path), ours
            slow, quick = (min(timeit.repeat(call, number=1, repeat=4)) for call in calls)
            print(f"| {name} | function | {slow:.4f} | {quick:.4f} | {slow / quick:.1f} | | |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
