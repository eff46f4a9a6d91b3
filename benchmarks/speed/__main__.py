"""Time each command cold and its function warm, and the plain way in both manners.

python -m benchmarks.speed ../shared/data [JOB ...]
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from benchmarks.speed.timing import call, measure

_QUICK = 20  # Seconds.
_WARM_CALLS = 9


@dataclass(frozen=True)
class Job:
    """`ours` are the arguments and `options` of both command and function.

    A job that takes minutes is not `warm`: its function would be as slow as its command.
    """

    command: str
    ours: list
    plain: str
    theirs: list
    options: dict = field(default_factory=dict)
    warm: bool = True


def jobs(made: Callable, new: Callable) -> dict[str, tuple[str, Sequence[int], Callable]]:
    """For each job: the unit of its size, a small and a large size, and what to run for one."""
    model = {"model": Path(__file__).parents[2] / "tests/stored/activity-1.model"}

    def anonymize(source: Path, target: Path, **options: str) -> Job:
        return Job(
            "anonymize",
            [source, target],
            "chimera",
            [source, new(".wav")],
            options | {"unclear": "speak"},
        )

    def slow(command: str, source: Path, plain: str, theirs: list, **options: object) -> Job:
        return Job(command, [source], plain, theirs, options, warm=False)

    def on(kind: str, job: Callable) -> Callable:
        return lambda size: job(made(kind, size))

    def audit(size: int) -> Job:
        verifier = measure("benchmarks.campplus")[2].decode().split()[-1]
        own = made("speakers", size)
        return slow("audit", own, "audit", [own], quick=True, verifier=verifier, out=new())

    def sweep(own: Path) -> Job:
        once = {"attack": made("speakers", 143), "seeds": 1, "fold": 1, "beta": 0.001}
        return slow("activity sweep", own, "train", [own, 2, 5 / 8], **once, out=new())

    def asr_audit(size: int) -> Job:
        both = made("speakers", size), made("strangers", size)
        return slow("asr audit", both[0], "recognize", list(both), train=both[1])

    def classify(size: int) -> Job:
        paths = [made("vectors", size), new(".csv")]
        return Job("activity classify", paths, "timeline", [size, new(".csv")], model)

    def serve(size: int) -> Job:
        sent = made("encoding", 10)
        return Job(
            "clients:recognition", [sent, size], "recognize", [f"{sent}.wav"] * size, warm=False
        )

    def hub(size: int) -> Job:
        sent = [made("vectors", size), size]
        return Job("clients:hub", [*sent, *model.values()], "hub", sent, warm=False)

    def redact(source: Path) -> Job:
        return replace(anonymize(source, new(".wav"), redact="names"), plain="redact")

    steps = {"warm_steps": 20, "steps": 2}
    return {
        "help": ("", [0], lambda _: Job("--help", [], "usage", [], warm=False)),
        "anonymize": ("s", (10, 600), on("speech", lambda p: anonymize(p, new(".wav")))),
        "anonymize folder": ("files", (12, 130), on("speakers", lambda p: anonymize(p, new()))),
        "redact": ("s", (10, 120), on("speech", redact)),
        "mcadams": (
            "s",
            (10, 600),
            on("speech", lambda p: anonymize(p, new(".wav"), method="mcadams")),
        ),
        "ui": (
            "s",
            (10, 600),
            on(
                "speech",
                lambda p: Job("clients:page", [p], "chimera", [p, new(".wav")], warm=False),
            ),
        ),
        "demo": ("", [0], lambda _: Job("demo", [], "demo", [new(".wav")], {"out": new()})),
        "models": ("", [0], lambda _: Job("models", [], "checksums", [])),
        "score": (
            "trials",
            (10**4, 10**7),
            on("trials", lambda p: Job("score", [f"{p}.scores", p], "score", [f"{p}.scores", p])),
        ),
        "pool": (
            "files",
            (12, 78),
            on("speakers", lambda p: Job("pool", [p, new()], "pool", [p], {"group": 2})),
        ),
        "audit": ("files", (12, 130), audit),
        "activity encode": (
            "s",
            (10, 3600),
            on("speech", lambda p: Job("activity encode", [p, new()], "sense", [p], model)),
        ),
        "activity classify": ("vectors", (720, 172_800), classify),
        "activity serve": ("messages", (50, 10_000), hub),
        "activity train": (
            "files",
            (48, 464),
            on("activities", lambda p: slow("activity train", p, "train", [p], out=new())),
        ),
        "activity sweep": ("files", (96, 464), on("activities", sweep)),
        "asr encode": (
            "s",
            (10, 300),
            on("speech", lambda p: Job("asr encode", [p, new()], "recognize", [p])),
        ),
        "asr decode": (
            "s",
            (10, 300),
            on("encoding", lambda p: Job("asr decode", [p], "recognize", [f"{p}.wav"])),
        ),
        "asr serve": ("requests", (3, 30), serve),
        "asr train": (
            "files",
            (12, 65),
            on("speakers", lambda p: slow("asr train", p, "recognize", [p], **steps, out=new())),
        ),
        "asr audit": ("files", (18, 42), asr_audit),
    }


def _command(job: Job) -> tuple[float, float]:
    if ":" in job.command:
        return call(f"benchmarks.speed.{job.command}", (job.ours, {}))[:2]
    flags = (f"--{n.replace('_', '-')}" + f"={v}" * (v is not True) for n, v in job.options.items())
    return measure("voxveil", *job.command.split(), *job.ours, *flags)[:2]


def _best(run: Callable[[], tuple]) -> tuple:
    """A quick run is repeated, because the first may find the files and the memory cold."""
    first = run()
    return min(first, run()) if first[0] < _QUICK else first


def _row(make: Callable, small: int, size: int) -> list[str]:
    """Warm calls follow one on the small input."""
    job = make(size)
    threads = 1 if job.plain in ("chimera", "demo") else None
    plain = partial(call, f"benchmarks.speed.plain:{job.plain}", threads=threads)
    seconds, memory = _best(lambda: _command(make(size)))
    slower, larger, _ = _best(lambda: plain((job.theirs, {})))
    cells = [f"{seconds:.2f}", f"{slower / seconds:.1f}", f"{memory:.2f}", f"{larger:.2f}"]
    if not job.warm:
        return [*cells, "", ""]
    series = [make(small), *(make(size) for _ in range(_WARM_CALLS))]
    function = f"voxveil:{job.command.replace(' ', '.')}"
    *_, quick = call(function, *((one.ours, one.options) for one in series))
    *_, slow = plain(*((one.theirs, {}) for one in series))
    return [*cells, f"{quick:.3f}", f"{slow / quick:.1f}"]


def main(data: Path, names: Sequence[str]) -> None:
    root, numbers = Path(tempfile.mkdtemp()), count()

    def new(ending: str = "") -> Path:
        return root / f"{next(numbers)}{ending}"

    @cache
    def made(kind: str, size: int) -> Path:
        path = new(".wav" * (kind == "speech"))
        call(f"benchmarks.speed.inputs:{kind}", ([data, path, size], {}))
        return path

    measure("voxveil", "models", "--all")
    print(
        "\n| Job | Size | Command, s | Ratio | GB | Plain, GB | Function, s | Ratio |\n"
        + "|---" * 8
        + "|"
    )
    try:
        for name, (unit, sizes, make) in jobs(made, new).items():
            for size in sizes if not names or name.startswith(tuple(names)) else ():
                cells = [
                    name,
                    f"{size:,} {unit}" if size else "",
                    *_row(make, sizes[0], size),
                ]
                print(f"| {' | '.join(cells)} |", flush=True)
    finally:
        shutil.rmtree(root)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
