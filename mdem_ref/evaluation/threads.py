"""Runs tasks side by side while the calling thread stays free to hear Ctrl-C."""

import queue
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from mdem_ref.core.compiled import usable_cores
from mdem_ref.core.errors import DataError
from mdem_ref.core.one_thread import one_thread

T = TypeVar("T")


def job_count(jobs: int | None) -> int:
    """`jobs`, or one for each core that this process may use."""
    if jobs is None:
        return usable_cores()
    if jobs < 1:
        raise DataError(f"jobs must be at least 1, not {jobs}.")
    return jobs


def run_in_threads(tasks: Iterable[Iterable[T]], jobs: int | None = None) -> Iterator[T]:
    """Yields what the tasks yield, as it comes. A task is a generator, run by one thread.

    Java cannot be interrupted, so the threads are daemons, which an executor's are not. When the
    caller stops listening, each ends at its task's next yield.
    """
    waiting = queue.SimpleQueue[Iterable[T]]()
    for task in tasks:
        waiting.put(task)
    finished = queue.SimpleQueue[tuple[T] | BaseException | None]()
    abandoned = threading.Event()

    def work() -> None:
        try:
            for task in _drained(waiting):
                for result in task:
                    if abandoned.is_set():
                        return
                    finished.put((result,))
        except BaseException as error:
            finished.put(error)
        finally:
            finished.put(None)

    running = min(job_count(jobs), waiting.qsize())
    with one_thread():
        try:
            for _ in range(running):
                threading.Thread(target=work, daemon=True).start()
            while running:
                outcome = _awaited(finished)
                if isinstance(outcome, BaseException):
                    raise outcome
                if outcome is None:
                    running -= 1
                else:
                    yield outcome[0]
        finally:
            abandoned.set()


def _awaited(finished: "queue.SimpleQueue[T]") -> T:
    """On Windows, a wait with no time limit is deaf to Ctrl-C."""
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=0.2)


def _drained(waiting: "queue.SimpleQueue[T]") -> Iterator[T]:
    while True:
        try:
            yield waiting.get_nowait()
        except queue.Empty:
            return
