"""The server's work: from an encoding to words."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxveil.asr.encoding import HEADER_SIZE, Codes, Encoding, Header
from voxveil.asr.model import SHIPPED, Model
from voxveil.errors import InputError, reading
from voxveil.parallel import check_jobs
from voxveil.pretrained import wav2vec2
from voxveil.storage import StrPath

_WINDOW, _CONTEXT = 700, 50  # Frames.


class WrongModelError(InputError):
    """The encoding was made by another model."""


class Decoder:
    """Reads the encodings of some models, by default ours. Several threads may use one instance.

    Args:
        models: Names or files, as for `encode`. By default `default` and `light`.
        jobs: How many cores to use. By default all.

    Raises:
        UsageError: There is no such model.
        ModelError: A model is damaged.

    Example:
        >>> decoder = voxveil.asr.Decoder(["asr.model"])
    """

    def __init__(self, models: Sequence[StrPath | Model] = (), *, jobs: int | None = None) -> None:
        self._jobs = check_jobs(jobs)
        self.models = {model.identity: model for model in map(Model.open, models or SHIPPED)}

    def find(self, identity: str, name: object) -> Model:
        """Return the model that an encoding names."""
        if identity not in self.models:
            raise WrongModelError(
                f"{name}: needs the model {identity}, not {' or '.join(self.models)}; "
                "decode with the --model that encoded it"
            )
        return self.models[identity]

    def decode(
        self,
        encoding: Encoding,
        name: object = "encoding",
        progress: Callable[[float], None] = lambda _: None,
    ) -> str:
        """Return the words, in capitals and without punctuation. `progress` may raise to stop.

        Args:
            encoding: What an `Encoder` made.
            name: What error messages call it.
            progress: Called with the share of the work that is done, from 0 to 1.

        Raises:
            InputError: The encoding is not from one of this decoder's models.
            ModelError: wav2vec2 cannot be downloaded.

        Example:
            >>> voxveil.asr.Decoder().decode(voxveil.asr.Encoding.parse(message))
        """
        model, codes = self.find(encoding.model, name), encoding.codes
        if not model.reads(codes):
            raise InputError(f"{name}: holds codes that its model does not have")

        def read(start: int) -> NDArray[np.int64]:
            progress(start / len(codes))
            return _read(model, codes, start)

        with ThreadPoolExecutor(self._jobs) as pool:
            parts = pool.map(read, range(0, len(codes), _WINDOW))
            return wav2vec2.spell(letter for part in parts for letter in part.tolist())


def _read(model: Model, codes: Codes, start: int) -> NDArray[np.int64]:
    first, stretch = max(start - _CONTEXT, 0), model.bottleneck.stretch
    states = model.expand(codes[first : start + _WINDOW + _CONTEXT])
    best = wav2vec2.back(model.bottleneck.layer)(states).argmax(1)
    return np.asarray(best[stretch * (start - first) :][: stretch * _WINDOW])


def decode(
    encoded: StrPath, *, model: StrPath | Model | None = None, jobs: int | None = None
) -> str:
    """Return the words in a file from `encode`. `model` is needed only if it is not one of ours.

    Args:
        encoded: The file.
        model: The file from `train` that encoded it, if one did.
        jobs: How many cores to use. By default all.

    Returns:
        The words, in capitals and without punctuation.

    Raises:
        UsageError: There is no such model.
        InputError: The file cannot be read, is damaged, or needs another model.
        ModelError: The model is damaged, or wav2vec2 cannot be downloaded.

    Example:
        >>> voxveil.asr.decode("speech.enc")
    """
    path, decoder = Path(encoded), Decoder([] if model is None else [model], jobs=jobs)
    with reading(path), path.open("rb") as file:
        start = file.read(HEADER_SIZE)
        decoder.find(Header.parse(start, path).model, path)
        content = start + file.read()
    return decoder.decode(Encoding.parse(content, path), path)
