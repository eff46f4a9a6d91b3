"""A speaker verifier in the style of WeSpeaker and 3D-Speaker: filterbanks in, embedding out."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import kaldi_native_fbank
import numpy as np

from voxveil.cache import file_digest
from voxveil.dsp import Floats
from voxveil.errors import ModelError, UsageError, VoxveilError
from voxveil.pretrained.hub import Pin, fetch, fetch_named
from voxveil.pretrained.runtime import Session, built, open_session
from voxveil.storage import StrPath

if TYPE_CHECKING:
    from onnx import ModelProto

RATE = 16_000
DEFAULT = "Wespeaker/wespeaker-voxceleb-resnet34-LM"
DEFAULT_PIN = Pin(
    DEFAULT,
    "f0c48c298fd835726c27956a5d617bad7115627e",
    "voxceleb_resnet34_LM.onnx",
    26_530_309,
    "7bb2f06e9df17cdf1ef14ee8a15ab08ed28e8d0ef5054ee135741560df2ec068",
)
WESPEAKER_INPUT = "feats"
"""What WeSpeaker's exporter calls a model's input. 3D-Speaker's calls it `feature`."""

_DEPTHS = (0.06, 0.16, 0.35, 0.65, 1)
_WIDTHS = range(256, 2561)


def filterbank(audio: Floats, window: str = "povey") -> Floats:
    """Return Kaldi's 80 log mel bands for each 10 ms of audio at 16 kHz."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(RATE, (audio * 32768).tolist())
    bank.input_finished()
    return np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)], np.float32)


class Verifier:
    """An ONNX model from (1, frames, 80) to (1, dimensions). Several threads may use one."""

    def __init__(self, path: Path) -> None:
        self.digest = file_digest(path)
        try:
            graph = built(f"verifier-{self.digest[:16]}", partial(_tap, path))
        except VoxveilError:
            raise
        except Exception as error:  # The runtime's exceptions have no narrower common base.
            raise ModelError(f"{path}: is not an ONNX model of 80 filterbank bands") from error
        self._session = open_session(graph)
        from_wespeaker = self._session.get_inputs()[0].name == WESPEAKER_INPUT
        self._window = "hamming" if from_wespeaker else "povey"

    def filterbank(self, audio: Floats) -> Floats:
        """Return the bands for `describe`, made with the window that the model was trained with."""
        return filterbank(audio, self._window)

    def embed(self, audio: Floats) -> Floats:
        """Return the speaker embedding of audio at 16 kHz."""
        return self.describe(self.filterbank(audio))[0]

    def describe(self, bands: Floats) -> list[Floats]:
        """Return the embedding, then the means and spreads of some inner layers, shallow first."""
        embedding, *layers = _run(self._session, bands - bands.mean(0))
        pooled = (np.append(layer.mean(-1), layer.std(-1)) for layer in layers)
        return [embedding.ravel(), *pooled]


def find_verifier(name: StrPath) -> Path:
    """Return a local file, or download `owner/repository[/file.onnx]` from the hub."""
    if Path(name).is_file():
        return Path(name)
    found = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?<!\.onnx)(?:/(.+\.onnx))?", str(name))
    if not found or Path(Path(name).parts[0]).exists():
        raise UsageError(f"{name}: no such verifier file")
    # WeSpeaker names its file after the repository.
    usual = found[1].split("/")[1].removeprefix("wespeaker-").replace("-", "_") + ".onnx"
    repository, file = found[1], found[2] or usual
    if (repository, file) == (DEFAULT, DEFAULT_PIN.name):
        return fetch(DEFAULT_PIN)
    return fetch_named(repository, file)


def _tap(path: Path) -> "ModelProto":
    """Make outputs of a few wide layers. They keep what the embedding has learnt to drop."""
    import onnx

    model = onnx.load(path, "protobuf")
    outputs = model.graph.output
    del outputs[1:]
    for node in model.graph.node:
        if node.op_type == "Relu" and node.output[0] != outputs[0].name:
            outputs.add().name = node.output[0]
    session = Session(model.SerializeToString(), providers=["CPUExecutionProvider"])
    short, long = (_run(session, np.zeros((frames, 80), np.float32)) for frames in (200, 400))
    wide = [
        outputs[index].name
        for index in range(1, len(outputs))
        if short[index].shape[-1] < long[index].shape[-1] and short[index][..., 0].size in _WIDTHS
    ]
    del outputs[1:]
    for name in dict.fromkeys(wide[round(depth * (len(wide) - 1))] for depth in _DEPTHS if wide):
        outputs.add().name = name
    return model


def _run(session: Session, bands: Floats) -> list[Floats]:
    return list(session.run(None, {session.get_inputs()[0].name: bands[None]}))
