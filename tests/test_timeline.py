import doctest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import voxveil
from voxveil import Segment, TimeMap, timeline

steps = st.lists(st.tuples(st.floats(0.01, 5), st.floats(0.01, 5)), min_size=1, max_size=8)
maps = steps.map(lambda pairs: TimeMap(*np.cumsum(pairs, 0).T))
times = st.floats(-10, 60)


def test_the_examples():
    assert doctest.testmod(timeline) == (0, 3)


@given(maps, times)
def test_back_undoes_forward(time_map, time):
    assert time_map.back(time_map.forward(time)) == pytest.approx(time, abs=1e-9)
    assert time_map.forward(time_map.back(time)) == pytest.approx(time, abs=1e-9)


@given(maps, times, st.floats(0.001, 10))
def test_later_stays_later(time_map, time, gap):
    segment = time_map.to_output(Segment(time, time + gap, text="word"))
    assert (segment.start < segment.end, segment.text) == (True, "word")


@given(maps, st.floats(0, 1), st.floats(0, 100))
def test_time_is_even_between_pairs_and_unstretched_outside(time_map, share, beyond):
    pairs = np.array([time_map.inputs, time_map.outputs]).T
    points = [
        *(share * pairs[1:] + (1 - share) * pairs[:-1]),
        pairs[0] - beyond,
        pairs[-1] + beyond,
    ]
    inputs, outputs = np.array(points).T
    np.testing.assert_allclose(time_map.forward(inputs), outputs, atol=1e-9)


@given(steps, times)
def test_the_identity_is_exact(pairs, time):
    same = np.cumsum(pairs, 0)[:, 0]
    for time_map in (TimeMap(), TimeMap(same, same)):
        assert (time_map.is_identity, time_map.forward(time), time_map.back(time)) == (
            True,
            time,
            time,
        )


@pytest.mark.parametrize(
    "pairs", [((), ()), ((0, 1), (0,)), ((0, 1), (1, 0)), ((0, 0), (0, 1)), ((0, np.nan), (0, 1))]
)
def test_what_does_not_rise_is_no_map(pairs):
    with pytest.raises(voxveil.UsageError):
        TimeMap(*pairs)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 5)), max_size=6))
def test_merged_segments_cover_the_same_seconds(spans):
    merged = timeline.merge(Segment(start, start + length) for start, length in spans)
    covered = [second for one in merged for second in range(one.start, one.end)]
    assert covered == sorted({start + n for start, length in spans for n in range(length)})
