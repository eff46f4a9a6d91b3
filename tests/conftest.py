import pytest
import soundfile
from hypothesis import settings

import voxveil
from tests.helpers import RATE, STORED, Hum, say
from voxveil.dsp.signal import resample
from voxveil.methods import METHODS
from voxveil.tools.demo import TEXT

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def hum(monkeypatch):
    """Make `hum` the name of a method."""
    monkeypatch.setitem(METHODS, "hum", Hum)


@pytest.fixture
def fixed():
    """Options under which the output is always the same."""
    return {"strategy": "const", "key": STORED / "key-1"}


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    import onnxruntime  # Not before voxveil, which turns its telemetry off.

    onnxruntime.set_seed(0)  # For the sentence's own noise.
    return voxveil.demo(out=tmp_path_factory.mktemp("demo")).converted[0]


@pytest.fixture(scope="session")
def demo_speech(demo):
    """The demo's sentence at 16 kHz. It is clearer than `speech`, but in a voice of `neural`."""
    return resample(*soundfile.read(demo.source, dtype="float32"), RATE)


@pytest.fixture(scope="session")
def speech():
    """The demo's sentence at 16 kHz, in a voice that is no method's own."""
    return say(TEXT.replace("saw", "sah"))  # Flite slurs the usual spelling.


@pytest.fixture(scope="session")
def wav2vec2():
    from voxveil.pretrained.wav2vec2 import Wav2Vec2

    return Wav2Vec2()


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VOXVEIL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
