"""A speaker verifier in the style of WeSpeaker and 3D-Speaker: filterbanks in, embedding out."""

from pathlib import Path

import kaldi_native_fbank
import numpy as np

from voxveil.dsp import Floats
from voxveil.pretrained.runtime import open_session

RATE = 16_000


def filterbank(audio: Floats) -> Floats:
    """Return Kaldi's 80 log mel bands for each 10 ms of audio at 16 kHz."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(RATE, (audio * 32768).tolist())
    bank.input_finished()
    return np.array([bank.get_frame(index) for index in range(bank.num_frames_ready)], np.float32)


class Verifier:
    """An ONNX model from (1, frames, 80) to (1, dimensions). Several threads may use one."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)

    def embed(self, audio: Floats) -> Floats:
        """Return the speaker embedding of audio at 16 kHz."""
        bands = filterbank(audio)
        feed = {self._session.get_inputs()[0].name: (bands - bands.mean(0))[None]}
        embedding: Floats = self._session.run(None, feed)[0][0]
        return embedding
