import numpy as np
import pytest
from scipy import signal

import voxveil
from tests.helpers import RATE, Broken, babble, save
from voxveil.dsp.signal import fit


def delayed(audio, seconds, rate):
    return fit(np.pad(audio, (round(seconds * rate), 0)), len(audio))


def filtered(audio, hertz, kind, rate):
    return signal.sosfilt(signal.butter(6, hertz, kind, fs=rate, output="sos"), audio)


def spliced(audio, other, start, seconds, rate):
    inside = slice(round(start * rate), round((start + seconds) * rate))
    other[inside] = audio[inside]
    return other


def in_a_room(audio, _, rate):
    time = np.arange(rate // 4) / rate
    response = np.random.default_rng(0).standard_normal(len(time)) * np.exp(-25 * time)
    return signal.fftconvolve(audio, response)[: len(audio)] / 20


def in_place(audio, other, _):
    leaked, audio[:] = audio.copy(), other
    return leaked


FAULTS = {
    "copy": lambda x, y, r: x,
    "scale": lambda x, y, r: x * 1e-4,
    "invert": lambda x, y, r: -x,
    "delay a little": lambda x, y, r: delayed(x, 0.0113, r),
    "delay a lot": lambda x, y, r: delayed(x, 1.7, r),
    "advance": lambda x, y, r: np.roll(x, -r // 3),
    "low-pass": lambda x, y, r: filtered(x, 800, "low", r),
    "high-pass": lambda x, y, r: filtered(x, 2500, "high", r),
    "telephone": lambda x, y, r: filtered(x, (300, 3400), "band", r),
    "room": in_a_room,
    "clip": lambda x, y, r: np.sign(x) * 0.1,
    "mix in a tenth": lambda x, y, r: y + 0.1 * x,
    "mix in a delayed tenth": lambda x, y, r: y - 0.1 * delayed(x, 0.4, r),
    "mix in the treble": lambda x, y, r: y + filtered(x, 3000, "high", r),
    "mix in the pitch": lambda x, y, r: y + filtered(x, 500, "low", r),
    "mix in some bass": lambda x, y, r: y + 0.3 * filtered(x, 1500, "low", r),
    "one word": lambda x, y, r: spliced(x, y, 1.5, 0.2, r),
    "one delayed word": lambda x, y, r: spliced(delayed(x, 0.06, r), y, 1.5, 0.2, r),
    "hide the evidence": in_place,
    "wrong length": lambda x, y, r: y[1:],
    "not a number": lambda x, y, r: x * np.nan,
}


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_method_is_refused(fault, rate, speech):
    audio = signal.resample_poly(speech, rate, RATE)
    with pytest.raises(voxveil.LeakError):
        voxveil.anonymize_array(audio, rate, method=Broken(FAULTS[fault]))


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_other_sound_passes(rate, speech):
    audio = signal.resample_poly(speech, rate, RATE)
    assert voxveil.anonymize_array(audio, rate, method=Broken(lambda x, y, r: y)).any()


def test_a_leak_late_in_a_file_leaves_nothing_behind(tmp_path):
    audio = babble(50)
    audio[45 * RATE] = 0.99
    source = save(tmp_path / "in.wav", audio)
    old = save(tmp_path / "out.wav").read_bytes()
    late = Broken(lambda x, y, r: x if x.max() > 0.98 else y)
    with pytest.raises(voxveil.LeakError, match=r"in\.wav: the original sound came through"):
        voxveil.anonymize(source, tmp_path / "out.wav", method=late, force=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.wav", "out.wav"]
    assert (tmp_path / "out.wav").read_bytes() == old


@pytest.mark.parametrize("samples", [1, 160, 1599, 1600, 2400])
def test_a_tiny_clip_is_muted_or_refused(samples, speech):
    clip = speech[RATE : RATE + samples]
    try:
        output = voxveil.anonymize_array(clip, RATE, method=Broken(FAULTS["copy"]))
    except voxveil.LeakError:
        assert samples >= 1600
    else:
        assert output.shape == clip.shape
        assert not output.any()


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_two_constant_offsets_are_no_leak_and_hide_none(rate):
    audio = np.pad(babble(4, rate), (0, 6 * rate)) - 0.004

    def with_offset(fault):
        return Broken(lambda x, y, r: fault(x, y * (np.arange(len(y)) < 4 * r), r) - 0.0004)

    assert voxveil.anonymize_array(audio, rate, method=with_offset(lambda x, y, r: y)).any()
    with pytest.raises(voxveil.LeakError):
        voxveil.anonymize_array(audio, rate, method=with_offset(FAULTS["one word"]))
