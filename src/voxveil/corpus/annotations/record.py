"""What a format knows about a stretch of time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Annotation:
    """Seconds from the start. Of the rest, what is not known is empty; `speaker` is the tier's.

    One that is not `marked` is a tier's empty space. `other_reading` is what its times may also
    mean.
    """

    start: float
    end: float
    label: str = ""
    tier: str = ""
    recording: str = ""
    speaker: str = ""
    marked: bool = True
    other_reading: tuple[float, ...] = ()
