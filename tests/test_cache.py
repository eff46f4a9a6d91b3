import gc
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from voxveil.cache import cached, once


def test_threads_can_read_while_the_garbage_collector_switches_between_them(tmp_path):
    def read(depth):
        if depth:
            return read(depth - 1)
        return cached("name", lambda: {"x": np.ones((2, 3, 4))}, tmp_path)["x"].sum()

    read(0)
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: sys._getframe(1).f_code.co_name == "parse" and time.sleep(1e-4))
    gc.set_threshold(1, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(read, range(200))) == {24}
    finally:
        gc.callbacks.pop()
        gc.set_threshold(*thresholds)


def test_threads_that_ask_together_make_a_model_once():
    make = once(lambda: time.sleep(0.05) or object())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: make(), range(4)))) == 1
