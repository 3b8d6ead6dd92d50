"""Times are the CPU time of one thread, so folds that run side by side do not inflate them."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mdem_ref.runtime.kernels import interpreted_calls, setup_seconds
from mdem_ref.runtime.threads import single_threaded

# Windows adds to a thread's CPU time only 64 times a second, so most short jobs would take 0.
_CPU_TICK = 1 / 64 if sys.platform == "win32" else 0.0


class _LeftOut(threading.local):
    cpu = 0.0
    wall = 0.0


_left_out = _LeftOut()


def _now() -> tuple[float, float]:
    """This thread's CPU time and the wall clock, both without what is left out."""
    setup = setup_seconds()
    return time.thread_time() - setup - _left_out.cpu, time.perf_counter() - setup - _left_out.wall


def _since(start: tuple[float, float]) -> tuple[float, float]:
    cpu, wall = _now()
    return cpu - start[0], wall - start[1]


class Stopwatch:
    """Adds up the time spent in its `running` blocks, less any compiling and `untimed` work."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.interpreted = False  # Whether some of that was a kernel that numba would compile.

    @contextmanager
    def running(self) -> Iterator[None]:
        with single_threaded():  # Work on other threads would go uncounted.
            calls, start = interpreted_calls(), _now()
            yield
            cpu, wall = _since(start)
            self.interpreted |= interpreted_calls() > calls
            if _CPU_TICK:  # The true time is at most either of these, so the lesser is nearer.
                cpu = min(wall, max(cpu, 0.0) + _CPU_TICK)
            self.seconds += max(cpu, 0.0)


@contextmanager
def untimed() -> Iterator[None]:
    """For work that is ours and not the learner's, such as moving rows into Java."""
    start = _now()
    try:
        yield
    finally:
        cpu, wall = _since(start)
        _left_out.cpu += cpu
        _left_out.wall += wall
