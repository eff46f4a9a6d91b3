"""The exceptions that voxveil raises on purpose. Each message is one line, fit to show a user."""

from collections.abc import Iterator
from contextlib import contextmanager


class VoxveilError(Exception):
    """The root of all of them."""


class UsageError(VoxveilError, ValueError):
    """The call is wrong, and nothing was done."""


class InputError(VoxveilError):
    """A file cannot be read or is past a limit."""


class OutputError(VoxveilError):
    """A file cannot be written."""


class BrokerError(VoxveilError):
    """An MQTT broker cannot be reached, or refuses."""


class LeakError(VoxveilError):
    """Some of the input was found in the output, which was therefore discarded."""


class ModelError(VoxveilError):
    """A pretrained model is missing or damaged."""


@contextmanager
def usable_paths() -> Iterator[None]:
    """Name a path at which the system will not even look."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be used ({error.strerror})") from error


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Say which extra to install if an import fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{error.name} is missing; run: pip install 'voxveil[{name}]'") from error
