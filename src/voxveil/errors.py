"""The exceptions that voxveil raises on purpose. Each message is one line, fit to show a user."""

import errno
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class VoxveilError(Exception):
    """The root of all of them."""


class UsageError(VoxveilError, ValueError):
    """The call is wrong, and nothing was done."""


class InputError(VoxveilError):
    """A file cannot be read or is past a limit."""


class OutputError(VoxveilError):
    """A file cannot be written."""


class DiskFullError(OutputError):
    """There is no room for a file."""


class LanguageError(InputError):
    """The speech is in a language that cannot be handled."""


class UnclearError(InputError):
    """Some speech would come out as nonsense."""


class ClusterError(VoxveilError):
    """A Dask cluster cannot do the work."""


class BrokerError(VoxveilError):
    """An MQTT broker cannot be reached, or refuses."""


class LeakError(VoxveilError):
    """Some of the input was found in the output, which was therefore discarded."""


class ModelError(VoxveilError):
    """A pretrained model is missing or damaged."""


def check_choice(kind: str, given: str, choices: Collection[str]) -> None:
    """Refuse a name that is not among the choices, and list those."""
    if given not in choices:
        raise UsageError(f"there is no {kind} {given!r}; choose from {', '.join(choices)}")


@contextmanager
def usable_paths() -> Iterator[None]:
    """Name a path at which the system will not even look."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be used ({error.strerror})") from error


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Name a file that cannot be read."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Name a file that cannot be written."""
    try:
        yield
    except OSError as error:
        message = f"{path}: cannot be written ({error.strerror})"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(f"{message}; make room, and repeat the command") from error
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            message += "; choose a folder that you may write to"
        raise OutputError(message) from error


@contextmanager
def needs_extra(name: str) -> Iterator[None]:
    """Say which extra to install if an import fails."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(f"{error.name} is missing; run: pip install 'voxveil[{name}]'") from error
