"""Ends a command on a signal, even while its main thread is inside Java or compiled code."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

INTERRUPTED = 130  # The exit code.
_PATIENCE_SECONDS = 0.3

_last_steps: list[Callable[[], object]] = []
_ending = threading.RLock()  # The thread that ends the process takes it, and keeps it.


@contextmanager
def on_forced_exit(step: Callable[[], object]) -> Iterator[None]:
    """Take this step if a signal ends the process inside the block, which then cannot unwind."""
    _last_steps.append(step)
    try:
        yield
    finally:
        _last_steps.remove(step)


def stop_on_signals() -> None:
    """Make Ctrl-C, SIGTERM and SIGHUP raise KeyboardInterrupt, unless they are ignored.

    Python runs a handler only between the main thread's instructions. If that takes too long,
    another thread takes the steps of `on_forced_exit`, and exits.
    """
    known = {getattr(signal, name, signal.SIGTERM) for name in ("SIGINT", "SIGTERM", "SIGHUP")}
    numbers = {number for number in known if signal.getsignal(number) != signal.SIG_IGN}
    for number in numbers:
        signal.signal(number, _interrupt)
    arrivals, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.detach(), warn_on_full_buffer=False)
    if sys.platform != "win32":  # A forked child's signals are not ours.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
    threading.Thread(target=_watch, args=(arrivals, numbers), daemon=True).start()


def _interrupt(*_: object) -> None:
    _ending.acquire()
    if sys.platform != "win32":  # A closing terminal sends two, and one could cut the cleanup.
        signal.signal(signal.SIGHUP, lambda *_: None)
    raise KeyboardInterrupt


def _watch(arrivals: socket.socket, numbers: set[int]) -> None:
    while arrivals.recv(1)[0] not in numbers:
        pass
    time.sleep(_PATIENCE_SECONDS)
    if _ending.acquire(blocking=False):
        for step in _last_steps[::-1]:
            with suppress(Exception):  # The other steps are still due.
                step()
        os._exit(INTERRUPTED)
