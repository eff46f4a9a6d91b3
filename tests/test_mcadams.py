import librosa
import numpy as np
import pytest
from scipy import signal

import voxveil
from tests.helpers import RATE
from voxveil.dsp.pitch import pitch
from voxveil.dsp.poles import burg
from voxveil.methods.baselines.mcadams import McAdams


def test_burg_against_librosa(speech):
    rows = speech[RATE : RATE + 3200].reshape(10, -1).astype(float)
    np.testing.assert_allclose(burg(rows.T.copy()).T, librosa.lpc(rows, order=20), atol=1e-5)


def plain_mcadams(audio, exponent):
    """A frame at a time, with library calls."""
    window = np.sqrt(signal.get_window("hann", 320))
    output = np.zeros(len(audio))
    for start in range(0, len(audio) - 319, 160):
        frame = audio[start : start + 320] * window
        old = librosa.lpc(frame, order=20)
        poles = np.roots(old).astype(complex)
        angles = np.sign(poles.imag) * np.abs(np.angle(poles)) ** exponent
        new = np.poly(np.where(poles.imag == 0, poles, np.abs(poles) * np.exp(1j * angles)))
        output[start : start + 320] += window * signal.lfilter(old, new.real, frame)
    return output


@pytest.mark.parametrize("exponent", [0.5, 0.7, 0.9])
def test_against_a_plain_implementation(exponent, speech):
    audio = speech + 1e-4 * np.random.default_rng(0).standard_normal(len(speech), np.float32)
    found, expected = (
        McAdams().convert(audio, RATE, exponent, None).audio,
        plain_mcadams(audio, exponent),
    )
    found, expected = (side[480:-480] / np.abs(side[480:-480]).max() for side in (found, expected))
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_resonance_moves_by_the_formula_at_any_rate(rate):
    noise = np.random.default_rng(0).standard_normal(4 * rate)
    audio = signal.lfilter(*signal.iirpeak(600, 30, fs=rate), noise).astype(np.float32)
    hertz, power = signal.welch(
        McAdams().convert(audio, rate, 0.7, None).audio, rate, nperseg=rate // 20
    )
    angle = (2 * np.pi * 600 / 16000) ** 0.7
    assert hertz[power.argmax()] == pytest.approx(angle * 16000 / (2 * np.pi), abs=40)


@pytest.mark.parametrize(("exponent", "refused"), [(0.5, False), (0.9, False), (1, True)])
def test_the_guard_refuses_only_a_copy(exponent, refused, speech, monkeypatch):
    monkeypatch.setattr(McAdams, "draw", lambda *_: [exponent])
    if refused:
        with pytest.raises(voxveil.LeakError):
            voxveil.anonymize_array(speech, RATE, method="mcadams")
    else:
        assert voxveil.anonymize_array(speech, RATE, method="mcadams").any()


def test_pitch_of_a_glide_and_of_noise():
    truth = np.geomspace(70, 420, 3 * RATE)
    phase = 2 * np.pi * truth.cumsum() / RATE
    tone = sum(np.sin(k * phase) / k for k in range(1, 7)).astype(np.float32)
    np.testing.assert_allclose(pitch(tone, rate=RATE)[5:295], truth[::160][5:295], rtol=0.02)
    assert not pitch(np.random.default_rng(0).standard_normal(RATE, np.float32), rate=RATE).any()
    assert not pitch(np.zeros(RATE, np.float32), rate=RATE).any()
