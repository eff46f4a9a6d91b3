"""The plain way to encode: librosa, and the paper's network in PyTorch. Usage: AUDIO"""

import sys
from pathlib import Path

import librosa
import numpy as np
import torch

from voxveil.activity.training.network import Network
from voxveil.activity.training.presets import PRESETS

RATE = 16_000
_NETWORK = Network(PRESETS["paper"], 9, np.ones((1, 501, 40), np.float32)).eval()


@torch.inference_mode()
def encode(path: Path) -> list[torch.Tensor]:
    """Return a vector for each 10 s. Untrained weights take as long as trained ones."""
    audio, vectors = librosa.load(path, sr=RATE)[0], []
    for window in np.split(audio, range(10 * RATE, len(audio), 10 * RATE)):
        energies = librosa.feature.melspectrogram(
            y=window,
            n_fft=1024,
            win_length=640,
            hop_length=320,
            window="hamming",
            sr=RATE,
            n_mels=40,
            fmin=50,
        )
        vectors.append(_NETWORK(torch.from_numpy(np.log(energies.T + 1e-9))[None])[0])
    return vectors


if __name__ == "__main__":
    encode(Path(sys.argv[1]))
