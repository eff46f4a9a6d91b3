import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from tests.helpers import RATE
from voxveil.dsp import bands, vocoder, warp
from voxveil.dsp.vocoder import ANGLES


def vowel(hertz, formants=(700, 1800, 3000), seconds=1):
    """Return harmonics through resonances, and the resonances' log power."""
    poles = 0.95 * np.exp(2j * np.pi * np.array(formants) / RATE)
    below = np.poly([*poles, *poles.conj()]).real
    phase = 2 * np.pi * hertz * np.arange(seconds * RATE) / RATE
    source = sum(np.cos(k * phase) for k in range(1, int(7900 / hertz)))
    audio = signal.lfilter(1, below, source)
    truth = 2 * np.log(np.abs(signal.freqz(1, below, ANGLES)[1]))
    return (0.3 * audio / np.abs(audio).max()).astype(np.float32), truth


@pytest.mark.parametrize("hertz", [85, 140, 260])
def test_analysis_and_synthesis_keep_a_known_vowel(hertz):
    audio, truth = vowel(hertz)
    first = vocoder.analyse(audio)
    second = vocoder.analyse(vocoder.synthesize(first, np.random.default_rng(0)))
    for found in (first, second):
        np.testing.assert_allclose(found.pitch[10:-10], hertz, rtol=0.01)
        assert (found.envelope[10:-10].mean(0) - truth)[12:160].std() < 0.35  # 1.5 dB.
        assert found.noise[10:-10, :3].mean() < 0.1


def test_noise_stays_noise_and_timing_stays():
    audio = np.zeros(RATE, np.float32)
    audio[4000:8000] = np.random.default_rng(0).standard_normal(4000)
    found = vocoder.analyse(audio)
    assert not found.pitch.any()
    power = vocoder.synthesize(found, np.random.default_rng(1)) ** 2
    assert np.average(np.arange(len(power)), weights=power) == pytest.approx(6000, abs=120)
    assert not power[:3000].any()


@given(st.floats(-0.3, 0.3))
def test_the_bilinear_warp_is_an_all_pass_filters_phase(alpha):
    phase = -np.unwrap(np.angle(signal.freqz([-alpha, 1], [1, -alpha], ANGLES)[1]))
    np.testing.assert_allclose(warp.bilinear(ANGLES, alpha), phase, atol=1e-9)


def test_the_other_warps_at_points_worked_out_by_hand():
    points = np.pi * np.array([0, 0.25, 0.5, 1])
    np.testing.assert_allclose(warp.quadratic(points, 2) - points, [0, 0.375, 0.5, 0], atol=1e-12)
    np.testing.assert_allclose(warp.power(points, 0.5) / np.pi, [0, 0.5, 0.5**0.5, 1])


@given(st.floats(-2, 2), st.sampled_from([ANGLES, bands.CENTRES]))
def test_warping_against_interpolation_row_by_row(beta, grid):
    rows = np.random.default_rng(0).standard_normal((3, len(grid)), np.float32)
    sources = warp.quadratic(ANGLES, beta)
    expected = [np.interp(sources, grid, row) for row in rows]
    np.testing.assert_allclose(warp.warp(rows, grid, sources), expected, atol=1e-5)


def test_pitch_takes_the_targets_statistics():
    hertz = np.exp(np.random.default_rng(0).normal(4.7, 0.1, 4000)).astype(np.float32)
    hertz[::3] = 0
    converted = warp.convert_pitch(hertz, 5.3, 0.2)
    logs = np.log(converted[hertz > 0])
    assert (logs.mean(), logs.std()) == pytest.approx((5.3, 0.2), abs=0.01)
    assert not converted[::3].any()


def test_k_means_finds_separate_groups():
    rng = np.random.default_rng(0)
    truth = rng.normal(0, 5, (4, 8)).astype(np.float32)
    centres = bands.k_means(truth.repeat(50, 0) + rng.standard_normal((200, 8), np.float32), 4)
    np.testing.assert_allclose(centres[bands.nearest(truth, centres)], truth, atol=0.6)
