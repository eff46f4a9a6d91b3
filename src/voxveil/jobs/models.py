"""Get the models ahead of time."""

from pathlib import Path

from voxveil.errors import UsageError
from voxveil.methods import find_method, neural
from voxveil.pretrained.hub import adopt, fetch, models_folder
from voxveil.storage import StrPath


def models(folder: StrPath | None = None) -> Path:
    """Download and check the models, or take them from `folder`. Return where they are kept.

    After this, anonymizing uses no network.
    """
    if folder is not None:
        if not Path(folder).is_dir():
            raise UsageError(f"{folder}: no such folder")
        adopt(neural.PINS, Path(folder))
    for pin in neural.PINS:
        fetch(pin)
    find_method("neural").prepare()
    return models_folder()
