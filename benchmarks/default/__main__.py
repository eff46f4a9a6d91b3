"""Measure the default method. Results are cached, so a stopped run goes on.

python -m benchmarks.default ../shared/data [PART ...]
"""

import subprocess
import sys
from pathlib import Path

from benchmarks.default import privacy, sound, words


def speed(data: Path) -> None:
    """In a process of its own, because a child's peak memory starts at its parent's."""
    subprocess.run([sys.executable, "-m", "benchmarks.speed", data, "anonymize"], check=True)


PARTS = {
    "words": words.main,
    "sound": sound.main,
    "privacy": privacy.main,
    "intonation": privacy.intonation,
    "speed": speed,
}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))
