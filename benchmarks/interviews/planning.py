"""Time a job on 100,000 files until its first conversion starts.

python -m benchmarks.interviews.planning
"""

import resource
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import voxveil

FOLDERS, FILES = 1000, 100


def stop(share):
    raise KeyboardInterrupt


def main():
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        names = [f"{a}/{a}-{b}.wav" for a in range(FOLDERS) for b in range(FILES)]
        for name in names:
            (root / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "in" / name).touch()
        (root / "spans.csv").write_text("file,start,end\n" + "".join(f"{n},1,2\n" for n in names))
        for index, options in enumerate(
            [{}, {"rename": True, "strategy": "perm"}, {"mute": root / "spans.csv"}]
        ):
            began = time.perf_counter()
            with suppress(KeyboardInterrupt):
                voxveil.anonymize(root / "in", root / str(index), progress=stop, **options)
            print(f"{', '.join(options) or 'plain'}: {time.perf_counter() - began:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000} MB")


if __name__ == "__main__":
    main()
