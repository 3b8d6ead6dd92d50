"""How a benchmark times things, and what it reports."""

import gc
import os
import subprocess
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path

from mdem_ref.runtime.kernels import expect_work


class Unavailable(Exception):
    """The benchmark cannot run here; the message says what it needs."""


@dataclass(frozen=True)
class Race:
    """The same work done by us and by a peer. Times are seconds, and peaks are bytes."""

    work: str
    peer: str
    ours: float
    theirs: float
    target: float | None = None  # The least ratio that we aim for.
    our_peak: int | None = None
    their_peak: int | None = None


@dataclass(frozen=True)
class Figure:
    """A measurement that has no peer."""

    what: str
    value: str


def best_times(*jobs, rounds=7):
    """Each job's best wall time. They take turns, so a busy moment hurts them alike."""
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for number, job in enumerate(jobs):
            gc.collect()
            start = time.perf_counter()
            job()
            best[number] = min(best[number], time.perf_counter() - start)
    return best


def peak_memory(job):
    """The most that Python and NumPy hold at once during the job, beyond its input."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def race(work, peer, ours, theirs, target=None, *, rounds=7, calls=1, memory=True):
    """Time two functions; each is called `calls` times in a round."""

    def repeated(job):
        def run():
            for _ in range(calls):
                job()

        return run

    expect_work(10**9)  # Kernels are timed compiled, as they are in any long job.
    times = best_times(repeated(ours), repeated(theirs), rounds=rounds)
    peaks = map(peak_memory, (ours, theirs)) if memory else ()
    return Race(work, peer, *(seconds / calls for seconds in times), target, *peaks)


def process(*command, **options):
    """A job that runs a whole process."""
    return lambda: subprocess.run(
        list(map(str, command)), check=True, capture_output=True, **options
    )


def public_data(name):
    if not (folder := os.environ.get("MDEM_TEST_DATA")):
        raise Unavailable(f"set MDEM_TEST_DATA to the folder that holds {name}")
    return next(Path(folder).rglob(name), Path(folder, name))


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"
