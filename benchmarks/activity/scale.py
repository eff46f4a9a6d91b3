"""Train on generated audio under the real list of DCASE 2018 Task 5. It needs 12 GB of disk.

python -m benchmarks.activity.scale ../shared/data/dcase2018-task5/meta.txt.gz
"""

import gzip
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.speed.timing import measure


def main(listing: Path) -> None:
    text, rng = gzip.decompress(listing.read_bytes()).decode(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "audio").mkdir()
        (folder / "meta.txt").write_text(text)
        for number, (file, label, _) in enumerate(map(str.split, text.splitlines())):
            source = folder / f"{label}-{number % 8}.wav"
            if not source.exists():
                tone = np.sin(np.arange(160_000) * (zlib.crc32(label.encode()) % 300 / 100))
                soundfile.write(
                    source, 0.02 * tone[:, None] + rng.normal(0, 0.02, (160_000, 4)), 16_000
                )
            (folder / file).hardlink_to(source)
        seconds, memory, _ = measure(
            "voxveil", "activity", "train", folder, "--out", folder / "model"
        )
    print(f"{number + 1} segments: {seconds:.0f} s, {memory:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
