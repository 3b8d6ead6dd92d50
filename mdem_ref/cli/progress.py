"""Shows on standard error what a job is doing, once it has taken two seconds.

A thread looks at the clock, so the work need not call anything. A terminal gets one line that is
redrawn and then cleared. A log gets a plain line, and further ones ever more rarely.
"""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from datetime import timedelta
from typing import Any, TextIO

from mdem_ref.reporting.document import visible
from mdem_ref.runtime.progress import WAITING, Phase, phases
from mdem_ref.runtime.signals import on_forced_exit

# In seconds.
_DELAY, _TICK = 2, 0.2
_LEAST_GAP, _MOST_GAP = 30, 3600  # Between the lines of a log.


class ProgressLine:
    """Whoever writes to the same screen holds `lock`, and calls `clear` first."""

    def __init__(self, stream: TextIO, started: float) -> None:
        self.lock = threading.RLock()
        self._stream, self._started, self._due = stream, started, started + _DELAY
        self._drawn = 0  # Cells of the terminal.

    def show(self, now: float) -> None:
        """Does nothing if it is too soon."""
        current, elapsed = phases.copy(), now - self._started
        if any(each.name == WAITING for each in current):
            self.clear()
        elif now >= self._due:
            doing = ", ".join(dict.fromkeys(map(_in_words, current)))
            text = visible(f"Progress: {_clock(elapsed)}, {doing or 'working'}")
            if self._stream.isatty():
                self._draw(text)
            else:
                self._write(f"{text}\n")
                self._due = now + min(max(elapsed, _LEAST_GAP), _MOST_GAP)

    def clear(self) -> None:
        with self.lock:
            if self._drawn:
                self._write(f"\r{' ' * self._drawn}\r")
                self._drawn = 0

    def _draw(self, text: str) -> None:
        from rich.cells import set_cell_size

        with self.lock:  # A line that wrapped could not be redrawn.
            self._drawn = (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1
            self._write(f"\r{set_cell_size(text, self._drawn)}\r")

    def _write(self, text: str) -> None:
        with self.lock, suppress(OSError):  # A log that is full or closed must not stop the job.
            self._stream.write(text)
            self._stream.flush()


def _in_words(phase: Phase) -> str:
    """With no guess at the time that is left, since a job's steps can differ a thousandfold."""
    if not phase.done or phase.done == phase.total:
        return phase.name
    total = f" of {phase.total:,}" if phase.total else ""
    return f"{phase.name} ({phase.done:,}{total}{phase.unit})"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds))).removeprefix("0:")


class _Clearing:
    """A standard stream that takes the progress line away before it writes."""

    def __init__(self, stream: Any, line: ProgressLine) -> None:
        self._stream, self._line = stream, line

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        return _Clearing(found, self._line) if name == "buffer" else found

    def write(self, content: Any) -> int:
        with self._line.lock:
            self._line.clear()
            written: int = self._stream.write(content)
            self._stream.flush()
        return written


@contextmanager
def showing_progress() -> Iterator[None]:
    line, ended = ProgressLine(sys.stderr, time.monotonic()), threading.Event()

    def follow() -> None:
        with suppress(OSError):  # The terminal has gone.
            while not ended.wait(_TICK):
                with line.lock:
                    if not ended.is_set():
                        line.show(time.monotonic())

    def end() -> None:
        ended.set()
        line.clear()

    with ExitStack() as stack:
        stack.enter_context(redirect_stderr(_Clearing(sys.stderr, line)))
        if sys.stdout.isatty() or not sys.stdout.seekable():  # A pipe may end on the screen too.
            stack.enter_context(redirect_stdout(_Clearing(sys.stdout, line)))
        stack.enter_context(on_forced_exit(end))
        stack.callback(end)
        threading.Thread(target=follow, daemon=True).start()
        yield
