import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import voxveil
from tests.helpers import RATE, Hum, babble, envelope, hum_of, save
from voxveil.engine.channels import group_channels, mix
from voxveil.engine.chunks import Chunk, join, split, windows

cuts = st.lists(st.integers(0, 60_000), max_size=8).map(sorted)


def joined(chunks, rate):
    converted = [(chunk, voxveil.Conversion(chunk.audio)) for chunk in chunks]
    return np.concatenate([block.audio for block in join(converted, rate)])


@given(st.integers(1, 60_000), cuts)
def test_chunks_join_to_the_input_whatever_the_blocks(length, cuts):
    audio = np.random.default_rng(length).standard_normal((length, 2), np.float32)
    chunks = list(split(np.split(audio, cuts), 1000))
    assert [len(c.audio) for c in chunks] == [len(c.audio) for c in split([audio], 1000)]
    assert max(len(chunk.audio) for chunk in chunks) <= 16_000
    np.testing.assert_array_equal(joined(chunks, 1000), audio)


@given(st.integers(1, 60_000), cuts, st.integers(500, 20_000))
def test_windows_have_one_size(length, cuts, size):
    found = list(windows(np.split(np.arange(length), cuts), size))
    assert [len(w) for w in found] == [min(size, length - i) for i in range(0, length, size)]
    np.testing.assert_array_equal(np.concatenate(found), np.arange(length))


def test_a_cut_falls_in_the_pause():
    audio = np.random.default_rng(0).standard_normal((20 * RATE, 1), np.float32)
    audio[9 * RATE : int(9.3 * RATE)] *= 0.01
    first = next(split([audio], RATE))
    assert 9.05 < (len(first.audio) - first.after) / RATE < 9.25


def test_a_seam_has_no_step():
    ones = np.ones((RATE, 1), np.float32)
    output = joined([Chunk(ones, 0, 0, 4000), Chunk(-ones, 0, 4000, 0)], RATE)
    assert np.abs(np.diff(output[:, 0])).max() < 0.02


def reverberant(audio, delay, seed=0):
    time = np.arange(RATE // 2) / RATE
    response = 0.05 * np.random.default_rng(seed).standard_normal(len(time)) * np.exp(-14 * time)
    response[0] = 1
    return signal.fftconvolve(np.pad(audio, (delay, 0)), response)[: len(audio)].astype(np.float32)


A, B = babble(12, seed=1), babble(12, seed=2)
TURNS = (np.arange(len(A)) // (3 * RATE) % 2).astype(np.float32)
GROUPS = {
    "copies": ([A, A], [0, 0]),
    "inverted and quiet": ([A, -0.05 * A], [0, 0]),
    "delay and reverberation": ([reverberant(A, 0, 1), reverberant(A, 300, 2)], [0, 0]),
    "two talkers at one phone": ([A + 0.6 * B, 0.6 * A + B], [0, 0]),
    "both sides at once": ([A, B], [0, 1]),
    "sides in turn, with echo": ([A * TURNS, B * (1 - TURNS) + 0.05 * A * TURNS], [0, 1]),
    "a dead channel": ([0 * A, A], [0, 0]),
    "a faint channel": ([0.003 * B, A], [1, 0]),
    "two pairs": ([A, B, -A, B], [0, 1, 0, 1]),
}


@pytest.mark.parametrize("case", GROUPS)
def test_channel_groups(case):
    channels, expected = GROUPS[case]
    assert group_channels([([np.stack(channels, 1)], RATE, len(channels))]) == expected


def test_channel_groups_span_tracks_of_other_rates_and_lengths():
    faster = signal.resample_poly(A[: 9 * RATE], 3, 1)[:, None]
    tracks = [([np.stack([B, A], 1)], RATE, 2), ([faster], 3 * RATE, 1)]
    assert group_channels(tracks) == [0, 1, 1]


@pytest.mark.parametrize("other", [-A, np.roll(A, 8), -np.roll(A, -900)])
def test_mixing_never_cancels_the_talker(other):
    mixed, levels = mix(np.stack([A, 0.9 * other], 1), RATE)
    assert np.corrcoef(mixed, A)[0, 1] > 0.99
    np.testing.assert_allclose(levels, [1, 0.9], rtol=1e-3)


@pytest.mark.parametrize(
    ("second", "strategy", "alike"), [(-A, "rand", True), (B, "rand", False), (B, "const", True)]
)
def test_voices_of_channels(second, strategy, alike, tmp_path):
    key = tmp_path / "key"
    output = voxveil.anonymize_array(
        np.stack([A, second], 1), RATE, method=Hum(), strategy=strategy, key=key
    )
    assert (hum_of(output[:, 0]) == hum_of(output[:, 1])) == alike
    assert np.corrcoef(envelope(output[:, 1], RATE), envelope(second, RATE))[0, 1] > 0.95


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int16, np.int32])
@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (-1, 2)])
def test_an_array_keeps_its_shape_type_and_level(dtype, shape):
    scale = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 1
    audio = (A.astype(float) * scale).astype(dtype).reshape(shape)
    before = audio.copy()
    output = voxveil.anonymize_array(audio, RATE, method=Hum())
    assert (output.shape, output.dtype) == (audio.shape, audio.dtype)
    assert 0.5 < output.astype(float).std() / audio.astype(float).std() < 1
    np.testing.assert_array_equal(audio, before)


@pytest.mark.parametrize(
    ("audio", "rate", "options"),
    [
        (np.zeros((2, RATE)), RATE, {}),
        (np.zeros((9, 2, 2)), RATE, {}),
        (np.zeros(9, np.int64), RATE, {}),
        (A, 0, {}),
        (A, 16000.5, {}),
        (A, RATE, {"strategy": "perm", "speaker": "a"}),
        (A, RATE, {"strategy": "other"}),
        (A, RATE, {"jobs": 0}),
    ],
)
def test_wrong_calls_on_arrays(audio, rate, options):
    with pytest.raises(voxveil.UsageError):
        voxveil.anonymize_array(audio, rate, method=Hum(), **options)


def test_memory_does_not_grow_with_the_length(tmp_path):
    def peak(repeats):
        source = save(tmp_path / f"{repeats}.wav", np.tile(np.stack([A, B], 1), (repeats, 1)))
        tracemalloc.start()
        voxveil.anonymize(source, tmp_path / f"{repeats}.flac", method=Hum(), jobs=1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(40) < 1.3 * peak(8)
