"""What a job that nobody watches keeps of itself: each file's counts and messages."""

import errno
import json
import math
import sys
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mdem_ref import __version__
from mdem_ref.base.errors import DataError, DataNote, DataWarning, SetupError, message_of
from mdem_ref.runtime.files import StrPath
from mdem_ref.runtime.signals import INTERRUPTED

BAD_INPUT, CLOSED_PIPE = 2, 141
FORESEEN = (DataError, SetupError, OSError, MemoryError, KeyboardInterrupt)


def ending_of(error: BaseException) -> tuple[int, str]:
    """The exit code and the message of a job that this error stops."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "interrupted."
    if isinstance(error, FORESEEN):
        return CLOSED_PIPE if is_closed_pipe(error) else BAD_INPUT, message_of(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return BAD_INPUT, (
        f"an unforeseen {type(error).__name__} ({error}) at {place.filename}:{place.lineno}. "
        "Please report it."
    )


def is_closed_pipe(error: BaseException | None) -> bool:
    if isinstance(error, BrokenPipeError):
        return True
    # Windows reports one as EINVAL. It does the same for a bad file name, but then names the file.
    unnamed = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return unnamed and sys.platform == "win32"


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

    def __init__(self, strict: bool = False, summary_file: Path | None = None) -> None:
        self.strict, self.summary_file, self.job = strict, summary_file, Entry()
        self.files: dict[str, Entry] = {}
        self._current = self.job
        self._started, self._clock = datetime.now(UTC), time.monotonic()

    @property
    def failed(self) -> list[str]:
        return [name for name, entry in self.files.items() if entry.error]

    def check_summary_spares(self, files: Iterable[StrPath]) -> None:
        """Refuses a summary that has the name of one of these files, and then writes none."""
        summary = self.summary_file
        if summary and summary.resolve() in (Path(each).resolve() for each in files):
            self.summary_file = None
            raise DataError("the summary would replace another file of this job.", str(summary))

    def stop(self, error: BaseException) -> int:
        """Records what stopped the job, and the file at hand with it. Returns the exit code."""
        code, self.job.error = ending_of(error)
        self._current.error = self.job.error
        return code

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
        except BaseException as error:  # A library's panic or exit is no Exception.
            code, entry.error = ending_of(error)
            if not keep_going or code != BAD_INPUT:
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
