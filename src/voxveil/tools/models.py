"""Get the models ahead of time."""

from pathlib import Path

from voxveil.errors import UsageError
from voxveil.methods import neural
from voxveil.parallel import each
from voxveil.pretrained.hub import adopt, fetch, models_folder
from voxveil.storage import StrPath


def models(folder: StrPath | None = None, *, all: bool = False) -> Path:
    """Download and check the models, or take them from `folder`. Return where they are kept.

    After this, anonymizing uses no network, and with `all` nor do redaction and recognition.

    Args:
        folder: A folder that holds the models, such as a copy of another machine's.
        all: Also get those for redaction and recognition.

    Raises:
        ModelError: If a download fails, or `folder` lacks a model.

    Example:
        voxveil.models("/media/usb/models", all=True)
    """
    pins = list(neural.PINS)
    if all:
        from voxveil.pretrained import entities, wav2vec2

        pins += [entities.WEIGHTS, entities.VOCABULARY, wav2vec2.WEIGHTS]
    if folder is not None:
        if not Path(folder).is_dir():
            raise UsageError(f"{folder}: no such folder")
        adopt(pins, Path(folder))
    intact = each(lambda pin: pin.matches(pin.path), pins)
    for pin, there in zip(pins, intact, strict=True):
        if not there:  # Not on a thread, where Ctrl-C would wait for the download.
            fetch(pin)
    neural.Neural().prepare()
    return models_folder()
