"""Runs tasks in a process of its own, so that no learner can take the run down with it."""

import os
import threading
from collections.abc import Callable, Mapping

from mdem_ref.core.errors import SetupError
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.rows import Failure, Record
from mdem_ref.experiments.tasks import Task
from mdem_ref.experiments.workers.process import Abandoned, Died, Process

Fetch = Callable[[str], Examples]  # A dataset, by the hash of its content.

_HEAP_PERCENT = 60  # Of the machine's memory, for all the workers' JVMs together.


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
                cause = f"it passed the time limit of {task.time_limit:g} s."
                return Record(failure=Failure(cause, "time"))
            except Died as death:
                self._stop()
                if self._closed:
                    raise Abandoned from None
                cause = f"its process died twice ({death})."
        return Record(failure=Failure(cause, "death"))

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
        if answer.failure and answer.failure.kind == "memory":
            self._stop()  # A JVM that ran out of memory may be left in any state.
        return answer

    def _stop(self) -> None:
        with self._lock:
            if self._process is not None:
                self._process.close()
                self._process = None
