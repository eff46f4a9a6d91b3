import _thread
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from voxveil.parallel import as_done, in_order


@pytest.mark.parametrize("spread", [in_order, as_done])
def test_ctrl_c_ends_a_wait_that_no_signal_wakes(spread):
    """`interrupt_main` does what Ctrl-C does on Windows: it sets a flag, and wakes nobody."""
    released = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, _thread.interrupt_main).start()
            list(spread(pool, lambda _: released.wait(20), [0], 1))
        still_at_work = not pool.submit(int).done() and not pool._work_queue.empty()
        released.set()
    assert still_at_work
