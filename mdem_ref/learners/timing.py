"""Times are the CPU time of one thread, so folds that run side by side do not inflate them."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mdem_ref.core.kernels import setup_seconds
from mdem_ref.core.threads import single_threaded


class _LeftOut(threading.local):
    seconds = 0.0


_left_out = _LeftOut()


def _now() -> float:
    return time.thread_time() - setup_seconds() - _left_out.seconds


class Stopwatch:
    """Adds up the time spent in its `running` blocks, less any compiling and `untimed` work."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with single_threaded():  # Work on other threads would go uncounted.
            start = _now()
            yield
            self.seconds += max(_now() - start, 0.0)


@contextmanager
def untimed() -> Iterator[None]:
    """For work that is ours and not the learner's, such as moving rows into Java."""
    start = _now()
    try:
        yield
    finally:
        _left_out.seconds += _now() - start
