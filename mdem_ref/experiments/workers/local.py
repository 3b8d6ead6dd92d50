"""Runs tasks on this machine's cores."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence

from mdem_ref.core.threads import ThreadPool, job_count
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.rows import Record
from mdem_ref.experiments.tasks import Task
from mdem_ref.experiments.workers.worker import Worker, java_share


class _Backlog:
    """A worker keeps to its batch, whose fold it holds. At the end it helps with the others'."""

    def __init__(self, batches: Sequence[Sequence[Task]]) -> None:
        self.failed: set[str] = set()
        self._fresh = deque(map(deque, batches))
        self._begun: list[deque[Task]] = []
        self._lock = threading.Lock()

    def tasks(self) -> Iterator[Task]:
        batch: deque[Task] = deque()
        while True:
            with self._lock:
                if not batch and not (batch := self._another_batch()):
                    return
                task = batch.popleft()
            if task.recipe.key not in self.failed:
                yield task

    def _another_batch(self) -> deque[Task]:
        self._begun = [batch for batch in self._begun if batch]
        if not self._fresh:
            return max(self._begun, key=len, default=deque())
        self._begun.append(self._fresh.popleft())
        return self._begun[-1]


def run_locally(
    batches: Sequence[Sequence[Task]], data: Mapping[str, Examples], jobs: int | None
) -> Generator[tuple[Task, Record]]:
    """Yields each task's record as it comes. After a failure, its row's tasks are dropped."""
    backlog = _Backlog(batches)
    count = min(job_count(jobs), sum(map(len, batches)))
    workers = [Worker(java_share(count)) for _ in range(count)]

    def keep_busy(worker: Worker) -> Iterator[tuple[Task, Record]]:
        for task in backlog.tasks():
            record = worker.run(task, data.__getitem__)
            if record.failure:
                backlog.failed.add(task.recipe.key)
            yield task, record
        worker.close()

    try:
        with ThreadPool(count) as pool:
            yield from pool.results(map(keep_busy, workers))
    finally:
        for worker in workers:
            worker.close()
