"""Runs tasks on a Dask cluster. Data and results travel through Dask, so no disk is shared.

Each of a Dask worker's threads hands its tasks to a Worker process, as a local run does. A thread
could not be stopped at a time limit, and a crash would take the Dask worker with it.
"""

import logging
import os
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from mdem_ref.base.errors import SetupError, note
from mdem_ref.base.schema import Examples
from mdem_ref.evaluation.results import Record
from mdem_ref.experiments.plan import Task
from mdem_ref.experiments.workers import Abandoned, Worker, java_share
from mdem_ref.learners.filters import NO_FILTER

_IDLE_SECONDS = 10  # A killed run cannot say that it is over, so an unused process ends itself.
_HEAP_SHARE = 0.6  # Of a Dask worker's memory limit.
_AHEAD = 3  # Parcels, which are tasks that one thread runs in a row, sent for each thread.


def run_on_cluster(
    batches: Sequence[Sequence[Task]], data: Mapping[str, Examples], address: str
) -> Generator[tuple[Task, Record]]:
    """As `run_locally`. Dask gives a lost worker's tasks to the others."""
    run, heap = os.urandom(8).hex(), os.environ.get("MDEM_HEAP")
    waiting = deque(tasks for batch in batches for tasks in _parcelled(batch))
    failed: set[str] = set()
    sent: dict[str, Any] = {}
    running: dict[Any, Sequence[Task]] = {}
    with _connected(address, run) as client:
        for threads in _capacity(client):
            while waiting and len(running) < _AHEAD * threads:
                if tasks := [task for task in waiting.popleft() if task.recipe.key not in failed]:
                    if (name := tasks[0].recipe.data) not in sent:
                        sent = {name: _send(client, data[name])}  # Lets go of the last dataset.
                    work = partial(_run_parcel, tasks, run, heap)
                    running[client.submit(work, sent[name], pure=False)] = tasks
            if not running and not waiting:
                return
            if not (finished := [future for future in running if future.done()]):
                time.sleep(0.005)
            for future in finished:
                for task, record in zip(running.pop(future), _result(future), strict=True):
                    if record.failure:
                        failed.add(task.recipe.key)
                    yield task, record


def _parcelled(batch: Sequence[Task]) -> Sequence[Sequence[Task]]:
    """Splits a batch into single tasks, unless that would mean filtering its fold again."""
    return [[task] for task in batch] if batch[0].recipe.filter.kind == NO_FILTER else [batch]


@contextmanager
def _connected(address: str, run: str) -> Iterator[Any]:
    import distributed

    # It would print tracebacks for what gets one message here.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, distributed.TimeoutError):
        raise SetupError(
            f"no Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "prints, such as tcp://127.0.0.1:8786."
        ) from None
    try:
        yield client
    except (OSError, CancelledError):
        raise _stopped("the connection to the scheduler was lost") from None
    finally:
        if client.status == "running":
            with suppress(Exception):
                client.run(_end_run, run, on_error="ignore")
        client.close(timeout=5)


def _capacity(client: Any) -> Iterator[int]:
    """Yields the cluster's number of threads for ever, asking the scheduler once a second."""
    threads = None
    while True:
        if client.status != "running":
            raise ConnectionError
        before, threads = threads, sum(client.nthreads().values())
        if not threads and before != 0:
            note("the cluster has no workers. Waiting for one: start it with `dask worker`.")
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            yield threads


def _send(client: Any, data: Examples) -> Any:
    """Sends data as a task, which the scheduler keeps. Scattered data is lost with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(bytes, pickle.dumps(data), pure=False)


def _result(future: Any) -> list[Record]:
    try:
        return list(future.result())
    except (SetupError, CancelledError):
        raise
    except Exception as error:  # A learner's own failure is a Record, so this is the cluster's.
        raise _stopped(f"the cluster failed ({type(error).__name__}: {error})") from None


def _stopped(cause: str) -> SetupError:
    return SetupError(f"{cause}. Finished tasks are kept: run the same command again.")


# The rest runs on Dask's workers.

_lock = threading.Lock()
_runs = WeakKeyDictionary[Worker, str]()  # The run that each worker serves.
_idle: dict[Worker, threading.Timer] = {}


def _run_parcel(tasks: Sequence[Task], run: str, heap: str | None, data: bytes) -> list[Record]:
    import distributed

    host = distributed.get_worker()
    state = host.state.tasks[host.get_current_task()]
    worker = _borrow(run, heap, host)
    try:
        records = [
            worker.run(task, lambda _: pickle.loads(data), lambda: state.state == "cancelled")
            for task in tasks
        ]
    except BaseException as error:
        worker.close()
        if isinstance(error, Abandoned):
            raise distributed.Reschedule from None  # Dask drops it, unless it is wanted after all.
        raise
    with _lock:
        _idle[worker] = timer = threading.Timer(_IDLE_SECONDS, _close_if_idle, [worker])
        timer.daemon = True
        timer.start()
    return records


def _borrow(run: str, heap: str | None, host: Any) -> Worker:
    with _lock:
        for worker in _idle:
            if _runs.get(worker) == run:
                _idle.pop(worker).cancel()
                return worker
        threads, memory = host.state.nthreads, host.memory_manager.memory_limit
        share = memory and f"{int(_HEAP_SHARE * memory / threads) >> 20}m"
        heap = heap or os.environ.get("MDEM_HEAP") or share or ""
        worker = Worker(java_share(threads) | {"MDEM_HEAP": heap})
        _runs[worker] = run
        return worker


def _close_if_idle(worker: Worker) -> None:
    with _lock:
        if _idle.pop(worker, None):
            worker.close()


def _end_run(run: str) -> None:
    with _lock:
        for worker, owner in _runs.items():
            if owner == run:
                worker.close()
