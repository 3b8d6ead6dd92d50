"""The one thread pool, and the limits on the threads of libraries."""

import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

from mdem_ref.base.options import whole_number
from mdem_ref.runtime.kernels import setting_up

T = TypeVar("T")
R = TypeVar("R")

_MOST_KERNEL_THREADS = 8  # Memory bandwidth runs out before that.


def usable_cores() -> int:
    allowed = getattr(os, "sched_getaffinity", None)
    return len(allowed(0)) if allowed else os.cpu_count() or 1


def job_count(jobs: int | None) -> int:
    """`jobs`, or one for each core that this process may use."""
    return usable_cores() if jobs is None else whole_number("jobs", jobs, 1)


class ThreadPool:
    """Runs tasks side by side while the calling thread stays free to hear Ctrl-C.

    Java cannot be interrupted, so the threads are daemons, which an executor's are not. They stay
    until the `with` block ends, since the JVM keeps something of every thread that has called it.
    After that, each ends at its task's next yield.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self._size, self._started, self._closed = job_count(jobs), 0, False
        self._waiting = queue.SimpleQueue[Callable[[], None] | None]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        for _thread in range(self._started):
            self._waiting.put(None)

    def results(self, tasks: Iterable[Iterable[T]]) -> Iterator[T]:
        """Yields what the tasks yield, as it comes. A task is a generator, run by one thread."""
        finished = queue.SimpleQueue[tuple[T] | BaseException | None]()

        def run(task: Iterable[T]) -> None:
            try:
                for result in task:
                    if self._closed:
                        break
                    finished.put((result,))
            except BaseException as error:
                finished.put(error)
            finished.put(None)

        unfinished = 0
        for task in tasks:
            self._waiting.put(partial(run, task))
            unfinished += 1
        while self._started < min(self._size, unfinished):
            self._started += 1
            threading.Thread(target=self._work, daemon=True).start()
        while unfinished:
            if isinstance(message := _awaited(finished), BaseException):
                raise message
            if message is None:
                unfinished -= 1
            else:
                yield message[0]

    def map(self, work: Callable[[T], R], pieces: Sequence[T]) -> list[R]:
        """`work` of each piece, in order."""

        def task(number: int) -> Iterator[tuple[int, R]]:
            yield number, work(pieces[number])

        results = dict(self.results(map(task, range(len(pieces)))))
        return [results[number] for number in range(len(pieces))]

    def _work(self) -> None:
        while (run := self._waiting.get()) and not self._closed:
            run()


def _awaited(finished: "queue.SimpleQueue[T]") -> T:
    """The next item. It polls, as on Windows Ctrl-C cannot end a wait with no time limit."""
    while True:
        with suppress(queue.Empty):
            return finished.get(timeout=0.2)


def started(work: Callable[[], R]) -> Callable[[], R]:
    """Begins brief `work` on a thread of its own. The function that this returns waits for it."""
    future = Future[R]()  # An executor would refuse work once the main thread has ended.

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run).start()
    return future.result


class _ThisThread(threading.local):
    single = False


_this_thread = _ThisThread()


def in_threads(work: Callable[[T], R], pieces: Sequence[T], pays: bool = True) -> list[R]:
    """`work` of each piece, in order: side by side, if the caller finds that starting threads pays.

    The work itself starts no further threads.
    """
    threads = min(len(pieces), _MOST_KERNEL_THREADS) if pays and not _this_thread.single else 1
    if threads < 2 or (threads := min(threads, usable_cores())) < 2:
        return [work(piece) for piece in pieces]
    waiting, results, errors = list(pieces), dict[int, R](), list[BaseException]()
    numbered = enumerate(waiting)  # The threads share it.

    def share() -> None:
        try:
            with single_threaded():
                results.update((number, work(piece)) for number, piece in numbered)
        except BaseException as error:
            waiting.clear()  # After an error or Ctrl-C, no thread takes another piece.
            errors.append(error)

    # The caller works too. Otherwise two new threads tend to start on the one idle core.
    others = [threading.Thread(target=share, daemon=True) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    share()
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(pieces))]


@contextmanager
def single_threaded() -> Iterator[None]:
    """Within this block, estimators called from this thread start no threads."""
    before, _this_thread.single = _this_thread.single, True
    try:
        yield
    finally:
        _this_thread.single = before


@cache
def _library_pools(with_sklearn: bool) -> Any:
    """The libraries' thread pools. They are looked for again once scikit-learn adds its own."""
    with setting_up():
        return ThreadpoolController()


_blas_owner = threading.Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Keeps BLAS and OpenMP on the calling thread.

    A learner is timed by that thread's CPU time alone, and on small matrices more threads only
    wait for each other. OpenMP's limit is each thread's own. BLAS's is the process's, so only the
    first thread in sets it, and a thread that starts others must hold this too.
    """
    pools = _library_pools("sklearn" in sys.modules)
    is_first = _blas_owner.acquire(blocking=False)
    try:
        with (pools if is_first else pools.select(user_api="openmp")).limit(limits=1):
            yield
    finally:
        if is_first:
            _blas_owner.release()
