"""Threads that stay for many rounds of tasks."""

import queue
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mdem_ref.evaluation.threads import job_count, run_in_threads


@contextmanager
def crew(jobs: int | None) -> Iterator[Callable[[Sequence[Callable[[], Any]]], list[Any]]]:
    """Yields a function that runs tasks side by side and returns their results in order.

    The JVM keeps something of every thread that has called it, so new threads for each round would
    make memory grow with a stream.
    """
    size = job_count(jobs)
    waiting = queue.SimpleQueue[tuple[int, Callable[[], Any]] | None]()

    def work() -> Iterator[tuple[int, Any]]:
        while numbered := waiting.get():
            yield numbered[0], numbered[1]()

    finished = run_in_threads([work() for _ in range(size)], size)

    def run_all(tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        for numbered in enumerate(tasks):
            waiting.put(numbered)
        results = dict(next(finished) for _ in tasks)
        return [results[number] for number in range(len(tasks))]

    try:
        yield run_all
    finally:
        for _ in range(size):
            waiting.put(None)
