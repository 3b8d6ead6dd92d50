"""What the process is doing just now. A command shows it; here it is only kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

WAITING = "waiting for the user"  # No progress is shown during a phase of this name.


@dataclass(eq=False)
class Phase:
    """A part of a job. Call it with the steps that are done, and their total if it is known."""

    name: str
    unit: str = ""
    done: int = 0
    total: int | None = None

    def __call__(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total


phases: list[Phase] = []  # Of all threads, oldest first.


@contextmanager
def phase(name: str, unit: str = "") -> Iterator[Phase]:
    """Names the work of a block, or of a function that it decorates."""
    phases.append(current := Phase(name, unit))
    try:
        yield current
    finally:
        phases.remove(current)
