"""Peers, and each job done the plain way with the usual libraries, which each imports itself."""

import hashlib
import math
from functools import cache
from pathlib import Path

RATE = 16_000


def _clips(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("*/*"))


def _read(path: Path | str):
    import soundfile

    return soundfile.read(path, dtype="float32")[0]


def chimera(source: str, target: str) -> None:
    from chimera import mask_file

    for path in _clips(source) or [source]:
        mask_file(path, target, key="benchmark")


def usage() -> None:
    """The help of a Typer program with one empty command."""
    import typer

    app = typer.Typer(add_completion=False)
    app.command()(lambda: None)
    app(["--help"], standalone_mode=False)


def checksums() -> None:
    from voxveil.methods.neural import PINS

    for pin in PINS:
        with pin.path.open("rb") as file:
            hashlib.file_digest(file, "sha256")


def demo(target: str) -> None:
    """The stock voice says a sentence, and the peer converts it."""
    import soundfile

    from voxveil.pretrained import piper
    from voxveil.tools.demo import _PHONEMES

    soundfile.write(said := f"{target}.wav", piper.say(_PHONEMES), piper.RATE)
    chimera(said, target)


def score(scores: str, trials: str) -> None:
    """Join with pandas, and get the EER and the calibration from scikit-learn."""
    import pandas
    from sklearn.isotonic import IsotonicRegression
    from sklearn.metrics import roc_curve

    left, right = (
        pandas.read_csv(path, sep=" ", names=["speaker", "utterance", last])
        for path, last in ((scores, "score"), (trials, "label"))
    )
    both = left.merge(right)
    roc_curve(both["label"] == "target", both["score"])
    IsotonicRegression().fit_transform(both["score"], both["label"] == "target")


def pool(folder: str) -> None:
    """Only WORLD's quick analysis of each file."""
    import pyworld

    for path in _clips(folder):
        pyworld.wav2world(_read(path).astype(float), RATE, frame_period=10)


@cache
def _wav2vec2():
    from benchmarks.stock import stock_wav2vec2

    return stock_wav2vec2().requires_grad_(False)


def recognize(*sources: str, every: int = 1) -> None:
    """The unsplit wav2vec2 in PyTorch, 15 s at a time."""
    import torch

    for path in [path for source in sources for path in _clips(source) or [source]][::every]:
        for piece in torch.from_numpy(_read(path)).split(15 * RATE):
            _wav2vec2()(piece[None])


def audit(folder: str) -> None:
    """One attacker, the verifier by cosine, and the words of a tenth of the files."""
    import numpy as np
    from sklearn.metrics import roc_curve

    from benchmarks import campplus
    from voxveil.pretrained.verifier import Verifier

    verifier, paths = Verifier(campplus.exported()), _clips(folder)
    vectors, names = np.stack([verifier.embed(_read(p)) for p in paths]), [p.parent for p in paths]
    roc_curve([a == b for a in names for b in names], (vectors @ vectors.T).ravel())
    recognize(folder, every=10)


def _energies(audio):
    import librosa
    import numpy as np

    sizes = {"n_fft": 1024, "win_length": 640, "hop_length": 320, "n_mels": 40, "fmin": 50}
    return np.log(
        librosa.feature.melspectrogram(y=audio, sr=RATE, window="hamming", **sizes).T + 1e-9
    )


def _network():
    """The DCASE baseline. Untrained weights take as long as trained ones."""
    from torch import nn

    def layer(inputs: int, outputs: int, size: int, pooling: nn.Module) -> list[nn.Module]:
        convolution = nn.Conv1d(inputs, outputs, size)
        return [convolution, nn.BatchNorm1d(outputs), nn.ReLU(), pooling, nn.Dropout(0.2)]

    layers = layer(40, 32, 5, nn.MaxPool1d(5)) + layer(32, 64, 3, nn.AdaptiveMaxPool1d(1))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 8))


def sense(source: str) -> None:
    """Librosa and the network in PyTorch."""
    import torch

    network = _network().eval().requires_grad_(False)
    for window in torch.from_numpy(_read(source)).split(10 * RATE):
        network(torch.from_numpy(_energies(window.numpy())).T[None])


def train(folder: str, trainings: int = 1, share: float = 5 / 6) -> None:
    """The same, for as many steps as ours, which learns from that `share` of the files.

    It has no augmentation, validation or attackers.
    """
    import numpy as np
    import torch

    paths = _clips(folder)
    inputs = torch.tensor(np.stack([_energies(np.resize(_read(p), 5 * RATE)).T for p in paths]))
    labels = torch.tensor(np.unique([p.parent.name for p in paths], return_inverse=True)[1])
    for network in (_network() for _ in range(trainings)):
        optimizer = torch.optim.Adam(network.parameters())
        for _ in range(300 * max(math.ceil(share * len(paths) / 64), 4)):
            rows = torch.randint(len(paths), [64])
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimizer.step()


def timeline(windows: int, target: str) -> None:
    """Write and plot that many rows with pandas, without classifying anything."""
    import numpy as np
    import pandas

    times, rng = 5.0 * np.arange(windows), np.random.default_rng(0)
    rows = {"end": times + 5, "activity": rng.integers(8, size=windows), "p": rng.random(windows)}
    table = pandas.DataFrame(rows, times)
    table.to_csv(target)
    table.plot.scatter("end", "activity").figure.savefig(f"{target}.png")


def hub(vectors: str, count: int) -> None:
    from benchmarks.speed import clients

    clients.hub(vectors, count)


def listen(port: int) -> None:
    """Paho and the classifier in PyTorch, with no checks and no rooms."""
    import json

    import torch
    from paho.mqtt.client import CallbackAPIVersion, Client

    classifier, client = _network()[-3:].requires_grad_(False), Client(CallbackAPIVersion.VERSION2)

    def answer(client: Client, _: object, message) -> None:
        scores = classifier(torch.tensor(list(message.payload.ljust(64))).float()).softmax(0)
        state = {"activity": int(scores.argmax()), "confidence": float(scores.max())}
        client.publish(message.topic.replace("vectors", "activity"), json.dumps(state), 1)

    client.on_message, client.on_subscribe = answer, lambda *_: print(flush=True)
    client.connect("127.0.0.1", port)
    client.subscribe("voxveil/vectors/#", 1)
    client.loop_forever()


@cache
def _whisper():
    from benchmarks.stock import stock_whisper

    return stock_whisper()


def redact(source: str, target: str) -> None:
    """The peer converts. Whisper small in PyTorch reads both sides, with no times or names."""
    import torch

    chimera(source, target)
    for path in (source, target):
        for piece in torch.from_numpy(_read(path)).split(30 * RATE):
            _whisper()(piece.numpy())
