"""Where a sensor's messages go: to a broker, a file or a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from voxveil.activity.deploy.broker import PATIENCE, VECTORS, connected, deliver, is_name
from voxveil.errors import BrokerError, UsageError, writing
from voxveil.storage import StrPath, atomic

Send = Callable[[bytes], object]


def topic_of(room: str, sensor: str) -> str:
    """Return the topic on which a sensor publishes."""
    for name in (room, sensor):
        if not is_name(name):
            raise UsageError(f"{name!r} must have 1 to 64 characters, and no /, + or #")
    return f"{VECTORS}/{room}/{sensor}"


@contextmanager
def publisher(
    broker: str, cafile: StrPath | None, topic: str, is_live: bool, log: Callable[[str], None]
) -> Iterator[Send]:
    """Live vectors are dropped while the broker is away: they would be stale when they came."""
    with connected(broker, cafile, log) as client:

        def send(message: bytes) -> None:
            if not (deliver(client, topic, message, 1 if is_live else PATIENCE) or is_live):
                raise BrokerError(f"{topic}: the broker went away before all was sent")

        yield send


@contextmanager
def writer(vectors: StrPath, is_live: bool, force: bool) -> Iterator[Send]:
    """A live recording grows under its own name, so that stopping it loses nothing."""
    path = Path(vectors)
    if vectors != "-" and not is_live:
        with atomic(path, replace=force) as temporary, temporary.open("wb") as file:
            yield file.write
        return
    started = False

    def send(message: bytes) -> None:
        nonlocal started
        with writing(vectors):
            if vectors == "-":
                sys.stdout.buffer.write(message)
                sys.stdout.buffer.flush()
            elif started:
                with path.open("ab") as file:
                    file.write(message)
            else:
                with atomic(path, replace=force) as temporary:
                    temporary.write_bytes(message)
        started = True

    yield send
