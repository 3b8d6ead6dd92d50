"""Runs tasks on this machine's cores."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence

from mdem_ref.core.threads import ThreadPool, job_count
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.rows import Record
from mdem_ref.experiments.tasks import Task
from mdem_ref.experiments.workers.worker import Worker, java_share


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
