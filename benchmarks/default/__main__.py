"""Measure the default method. Results are cached, so a stopped run goes on.

python -m benchmarks.default ../shared/data [PART ...]
"""

import sys
from pathlib import Path

from benchmarks.default import privacy, sound, words
from benchmarks.speed.__main__ import main as speed

PARTS = {
    "words": words.main,
    "sound": sound.main,
    "privacy": privacy.main,
    "intonation": privacy.intonation,
    "speed": lambda data: speed(data, ["anonymize"]),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))
