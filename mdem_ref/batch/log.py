"""What a job that nobody watches keeps of itself: each file's counts and messages."""

import json
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from mdem_ref import __version__
from mdem_ref.base.errors import DataError, DataNote, DataWarning, SetupError, message_of


@dataclass
class Entry:
    """Of one file, or of the job as a whole."""

    counts: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None

    def fields(self) -> dict[str, Any]:
        counts = {
            k: None if v != v or v in (math.inf, -math.inf) else v for k, v in self.counts.items()
        }
        return {**counts, "notes": self.notes, "warnings": self.warnings, "error": self.error}


class JobLog:
    """With `strict`, a warning stops the work that it is about, as an error would."""

    def __init__(self, strict: bool = False) -> None:
        self.strict, self.job = strict, Entry()
        self.files: dict[str, Entry] = {}
        self._current = self.job
        self._started, self._clock = datetime.now(UTC), time.monotonic()

    @property
    def failed(self) -> list[str]:
        return [name for name, entry in self.files.items() if entry.error]

    def add_warning(self, message: str) -> None:
        """For one that the job shows in its own way."""
        if message not in self._current.warnings:
            self._current.warnings.append(message)
        if self.strict:
            raise _fatal(message)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Keeps the notes and warnings given within the block, and lets them show as usual."""
        usual = warnings.showwarning

        def show(message: Any, category: type[Warning], *more: Any, **rest: Any) -> None:
            if issubclass(category, DataNote):
                if str(message) not in self._current.notes:
                    self._current.notes.append(str(message))
            elif issubclass(category, DataWarning):
                self.add_warning(str(message))
            usual(message, category, *more, **rest)

        with warnings.catch_warnings(action="always", category=DataWarning):
            warnings.showwarning = show
            yield
        self._refuse_warned()

    @contextmanager
    def file(self, name: str, *, keep_going: bool) -> Iterator[Entry]:
        """For the work on one file. With `keep_going`, its failure is kept and not raised."""
        entry = self._current = self.files.setdefault(name, Entry())
        try:
            yield entry
            self._refuse_warned()
        except (DataError, SetupError, OSError, MemoryError) as error:
            entry.error = message_of(error)
            if not keep_going or isinstance(error, BrokenPipeError):
                raise
        finally:
            self._current = self.job

    def _refuse_warned(self) -> None:
        """The error of a warning inside a learner passes for that learner's failure."""
        if self.strict and self._current.warnings:
            raise _fatal(self._current.warnings[0])

    def summary(self, command: str, exit_code: int) -> str:
        """As JSON."""
        files = [
            {"file": name, "status": "failed" if entry.error else "done", **entry.fields()}
            for name, entry in self.files.items()
        ]
        about = {
            "command": command,
            "version": __version__,
            "started": self._started.isoformat(timespec="seconds"),
            "seconds": round(time.monotonic() - self._clock, 3),
            "exit_code": exit_code,
            "files_done": len(files) - len(self.failed),
            "files_failed": len(self.failed),
        }
        return json.dumps({**about, **self.job.fields(), "files": files}, indent=2) + "\n"


def _fatal(message: str) -> DataError:
    return DataError(f"{message} With --strict, this warning is an error.")
