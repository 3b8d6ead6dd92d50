"""Worker processes on this machine, which can be timed out, and never take the run down."""

import os
import pickle
import queue
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from math import inf
from typing import IO, Any, NamedTuple, cast

from mdem_ref.base.errors import SetupError
from mdem_ref.base.schema import Examples
from mdem_ref.evaluation.results import Failure, Record
from mdem_ref.experiments.plan import Task
from mdem_ref.runtime.kernels import setup_watchers
from mdem_ref.runtime.threads import ThreadPool, job_count

# Its input closes when we end, however we end. It is a process of its own because a thread
# could not act while the child is stuck in code that holds Python's lock.
_GUARD = "import os, sys; sys.stdin.buffer.read(); os.kill(int(sys.argv[1]), 9)"
_POLL_SECONDS = 0.2
_ENDED = object()
_TIMED_OUT = "it passed the time limit of "

Fetch = Callable[[str], Examples]  # A dataset, by the hash of its content.

_HEAP_PERCENT = 60  # Of the machine's memory, for all the workers' JVMs together.


class _Compiling(NamedTuple):
    """The child's word that it starts or stops compiling, which a time limit leaves out."""

    has_begun: bool


class Died(Exception):
    """The process ended unasked. The message says how."""


class Abandoned(Exception):
    """Nobody waits for the answer any more."""


class Process:
    """A child process that answers requests. It runs `module`, which calls `serve`."""

    def __init__(self, module: str, environment: Mapping[str, str]) -> None:
        self._messages = queue.SimpleQueue[Any]()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (`close` closes it.)
        # In sessions of their own, so that a signal to our group does not look like their fault.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment},
            start_new_session=True,
        )
        self._guard = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _GUARD, str(self._child.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: object, abandoned: Callable[[], bool], seconds: float = inf) -> Any:
        """The answer. Raises TimeoutError, Died or Abandoned; the process is then of no use."""
        with suppress(OSError):  # If it is dead, the listener says so.
            _send(cast(IO[bytes], self._child.stdin), request)
        # Counted in polls, so that a laptop's sleep does not use up the limit.
        waited, is_compiling = 0.0, False
        while waited < seconds:
            if abandoned():
                raise Abandoned
            start = time.monotonic()
            try:
                answer = self._messages.get(timeout=min(_POLL_SECONDS, seconds - waited))
            except queue.Empty:
                answer = _Compiling(is_compiling)
            if answer is _ENDED:
                raise Died(self._cause_of_death())
            if not isinstance(answer, _Compiling):
                return answer
            waited += 0 if is_compiling else min(time.monotonic() - start, 5 * _POLL_SECONDS)
            is_compiling = answer.has_begun
        raise TimeoutError

    def close(self) -> None:
        for process in (self._guard, self._child):  # The guard first, while the id is the child's.
            process.kill()
            process.wait()
            with suppress(OSError):
                cast(IO[bytes], process.stdin).close()
        self._log.close()

    def _listen(self) -> None:
        with cast(IO[bytes], self._child.stdout) as answers:
            try:
                while True:
                    self._messages.put(pickle.load(answers))
            except Exception:
                self._messages.put(_ENDED)

    def _cause_of_death(self) -> str:
        self._guard.kill()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        if (code := self._child.returncode) == -9:
            return "it was killed, most likely for lack of memory"
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - 300, 0))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"exit code {code}", *last_words])


def serve(answer: Callable[[Any], object]) -> None:
    """The child's side. Whatever a learner prints goes to the log, not among the answers."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def tell(has_begun: bool) -> None:
        if threading.current_thread() is threading.main_thread():
            _send(answers, _Compiling(has_begun))

    setup_watchers.append(tell)
    with suppress(EOFError):
        while True:
            _send(answers, answer(pickle.load(requests)))
    os._exit(0)


def _send(stream: IO[bytes], message: object) -> None:
    pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
    stream.flush()


def has_more_time(error: str, time_limit: float) -> bool:
    """Whether this stored failure was for passing a lower limit."""
    passed = re.fullmatch(rf"{_TIMED_OUT}([\d.e+-]+) s\.", error)
    return passed is not None and float(passed[1]) < float(f"{time_limit:g}")


def java_share(workers: int) -> dict[str, str]:
    """The environment of one of so many workers. Java itself finds the memory, and -Xmx wins."""
    share = f"-XX:MaxRAMPercentage={_HEAP_PERCENT / workers:.2f} -XX:ParallelGCThreads=1"
    return {"JAVA_TOOL_OPTIONS": f"{share} {os.environ.get('JAVA_TOOL_OPTIONS', '')}"}


class Worker:
    """A process that is started anew as needed. One thread runs tasks on it; any may close it."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._process: Process | None = None
        self._loaded: str | None = None
        self._closed = False
        self._lock = threading.Lock()

    def run(self, task: Task, data: Fetch, abandoned: Callable[[], bool] = lambda: False) -> Record:
        """The task's record. If the process dies, the task gets one more try in a new one."""
        for _ in range(2):
            try:
                return self._attempt(task, data, abandoned)
            except TimeoutError:
                self._stop()
                return Record(failure=Failure(f"{_TIMED_OUT}{task.time_limit:g} s."))
            except Died as death:
                self._stop()
                if self._closed:
                    raise Abandoned from None
                cause = f"its process died twice ({death})."
        return Record(failure=Failure(cause))

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _attempt(self, task: Task, data: Fetch, abandoned: Callable[[], bool]) -> Record:
        with self._lock:
            if self._closed:
                raise Abandoned
            if self._process is None:
                self._process = Process(f"{__package__}.child", self._environment)
                self._loaded = None
            ask = self._process.ask
        if self._loaded != task.recipe.data:
            ask(("load", data(task.recipe.data)), abandoned)
            self._loaded = task.recipe.data
        answer: Record | SetupError = (
            ask(("set_up", task), abandoned)  # Starting Java is not the task's time.
            or ask(("prepare", task), abandoned, task.time_limit)
            or ask(("evaluate", task), abandoned, task.time_limit)
        )
        if isinstance(answer, SetupError):
            raise answer
        if answer.failure and answer.failure.is_out_of_memory:
            self._stop()  # A JVM that ran out of memory may be left in any state.
        return answer

    def _stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.close()
                self._process = None


def run_locally(
    batches: Sequence[Sequence[Task]], data: Mapping[str, Examples], jobs: int | None
) -> Generator[tuple[Task, Record]]:
    """Yields each task's record as it comes. After a failure, its row's tasks are dropped."""
    backlog, lock = [deque(batch) for batch in batches], threading.Lock()
    unbegun = iter(backlog)
    failed: set[str] = set()
    count = min(job_count(jobs), sum(map(len, batches)))
    workers = [Worker(java_share(count)) for _ in range(count)]

    def keep_busy(worker: Worker) -> Iterator[tuple[Task, Record]]:
        batch: deque[Task] = deque()
        while True:
            with lock:
                # A worker keeps to its batch, whose fold it holds. At the end it helps the others.
                if not (batch := batch or next(unbegun, deque()) or max(backlog, key=len)):
                    break
                task = batch.popleft()
            if task.recipe.key not in failed:
                record = worker.run(task, data.__getitem__)
                if record.failure:
                    failed.add(task.recipe.key)
                yield task, record
        worker.close()

    try:
        with ThreadPool(count) as pool:
            yield from pool.results(map(keep_busy, workers))
    finally:
        for worker in workers:
            worker.close()
