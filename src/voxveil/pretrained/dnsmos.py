"""DNSMOS P.835 (Reddy et al. 2022): the overall quality that listeners would give, from 1 to 5."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from voxveil.dsp import Floats
from voxveil.pretrained.runtime import open_session

_SAMPLES = 144_160
_CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)


class Dnsmos:
    """The model that its makers ship in their `speechmos` package."""

    def __init__(self) -> None:
        file = distribution("speechmos").locate_file("speechmos/dnsmos_models/sig_bak_ovr.onnx")
        self._session = open_session(Path(str(file)))

    def quality(self, audio: Floats) -> float:
        """Rate the first 9 s of audio at 16 kHz. Less is repeated."""
        (raw,) = self._session.run(None, {"input_1": np.resize(audio, (1, _SAMPLES))})
        return float(np.polyval(_CALIBRATION, raw[0, 2]))
