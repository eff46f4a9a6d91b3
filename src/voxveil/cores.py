"""How many cores there are, and how many the work on this thread may use."""

import os
from contextvars import ContextVar

from voxveil.errors import UsageError

granted = ContextVar("granted", default=1)
"""More than 1 only while there is no other work for the job's cores."""


def cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_jobs(jobs: int | None) -> int:
    """Return how many threads to use: as many as asked, or one a core."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}")
    return jobs or cores()
