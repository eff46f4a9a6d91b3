"""Signals, stand-in methods and files for the tests."""

import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy import ndimage, signal

import voxveil

DATA = Path(__file__).parents[2] / "shared" / "data"
STORED = Path(__file__).with_name("stored")
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")
RATE = 16_000


def babble(seconds, rate=RATE, seed=0):
    """Bursts of resonant noise, with the rhythm of syllables."""
    rng = np.random.default_rng(seed)
    pieces = []
    while sum(map(len, pieces)) < seconds * rate:
        size = int(rng.uniform(0.1, 0.35) * rate)
        ring = signal.iirpeak(rng.uniform(300, 3000), 3, fs=rate)
        burst = signal.lfilter(*ring, rng.standard_normal(size)) * np.hanning(size)
        pieces += [0.1 * burst / burst.std(), np.zeros(int(rng.uniform(0, 0.15) * rate))]
    audio = np.concatenate(pieces)[: round(seconds * rate)]
    return (audio + 1e-4 * rng.standard_normal(len(audio))).astype(np.float32)


def say(text, voice="rms"):
    """Speech from Flite, whose voices (rms, awb, slt, kal16) no method has, or has learnt from."""
    if not shutil.which("flite"):
        pytest.skip("Flite is not installed")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "speech.wav")
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)
        audio, rate = soundfile.read(path, dtype="float32")
    assert rate == RATE
    return audio


def envelope(audio, rate):
    return np.sqrt(ndimage.uniform_filter1d(np.square(audio, dtype=float), rate // 50).clip(0))


class Hum:
    """A quick method whose voice is one frequency, so that tests can read it from the output."""

    def prepare(self):
        pass

    def draw(self, count, rng):
        return [300 + 2500 * rng.random() for _ in range(count)]

    def convert(self, audio, rate, voice, rng):
        tone = np.sin(2 * np.pi * voice * np.arange(len(audio)) / rate)
        return (envelope(audio, rate) * tone).astype(np.float32)


def uneven(length, rate, rng):
    """Draw a time map that stretches each half second of so many frames by 0.7 to 1.4."""
    inputs = np.append(np.arange(0, max(length - rate // 4, 1), rate // 2), length)
    durations = np.rint(np.diff(inputs) * rng.uniform(0.7, 1.4, len(inputs) - 1))
    return voxveil.TimeMap(inputs / rate, np.append(0, durations.cumsum()) / rate)


def played(audio, time_map, rate):
    """Play the samples at the map's pace."""
    times = np.arange(round(time_map.outputs[-1] * rate)) / rate
    places = np.interp(times, time_map.outputs, time_map.inputs) * rate
    return np.interp(places, np.arange(len(audio)), audio).astype(np.float32)


class Stretch(Hum):
    """Hums at a pace of its own."""

    keeps_timing = False

    def convert(self, audio, rate, voice, rng):
        time_map = uneven(len(audio), rate, rng)
        levels = played(envelope(audio, rate), time_map, rate)
        tone = np.sin(2 * np.pi * voice * np.arange(len(levels)) / rate)
        return voxveil.Conversion((levels * tone).astype(np.float32), time_map)


class Broken(Hum):
    """Passes on `fault(input, converted, rate)`."""

    def __init__(self, fault):
        self.fault = fault

    def convert(self, audio, rate, voice, rng):
        other = babble(len(audio) / rate, rate, seed=99)
        return self.fault(audio, other, rate).astype(np.float32)


def hum_of(audio, rate=RATE):
    return np.abs(np.fft.rfft(audio, 1 << 20)).argmax() * rate / (1 << 20)


def hum_in(path):
    return hum_of(*soundfile.read(path))


def is_writing(process, folder):
    """Tell whether the process has begun a file under the folder, even one without a name."""
    with suppress(OSError):
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            name = link.readlink()
            if name.is_relative_to(folder) and name.name.startswith(("#", ".voxveil")):
                return link.stat().st_size > 0
    return any(path.stat().st_size for path in folder.rglob("*.part"))


def save(path, audio=None, rate=RATE, subtype=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, babble(2) if audio is None else audio, rate, subtype)
    return path


def encode(path, tracks, rate, codec, *, picture=False, start=0.0):
    """Write tagged tracks of (frames, channels), after a rotated video if asked."""
    with av.open(path, "w") as output:
        output.metadata.update(title="SECRET-TITLE", artist="SECRET-NAME")
        streams = []
        if picture:
            video = output.add_stream("libx264", 10, width=64, height=48)
            video.metadata["handler_name"] = "SECRET-CAMERA"
            video.set_display_rotation(90)
        for audio in tracks:
            streams.append(output.add_stream(codec, rate, layout=f"{audio.shape[1]}c"))
            streams[-1].metadata["title"] = "SECRET-TRACK"
        for index in range(round(10 * (start + len(tracks[0]) / rate)) if picture else 0):
            pixels = np.full((48, 64, 3), 5 * index % 256, np.uint8)
            output.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        if picture:
            output.mux(video.encode(None))
        for stream, audio in zip(streams, tracks, strict=True):
            samples = np.ascontiguousarray(audio).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(samples, "flt", stream.layout.name)
            frame.rate, frame.pts = rate, round(start * rate)
            output.mux(stream.encode(frame) + stream.encode(None))
    return path


def decoded(path, track=0):
    """Return (frames, channels), the codec, the rate, and when the sound starts."""
    with av.open(path) as container:
        stream = container.streams.audio[track]
        converter = av.AudioResampler("fltp")
        frames = [f for frame in container.decode(stream) for f in converter.resample(frame)]
        audio = np.concatenate([frame.to_ndarray() for frame in frames], axis=1).T
        return audio, stream.codec_context.name, stream.rate, frames[0].time
