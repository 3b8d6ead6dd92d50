"""The `mdem` command: runs a subcommand, and turns each way of ending into an exit code."""

import os
import signal
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import NoReturn

from mdem_ref.cli.app import build_app
from mdem_ref.cli.console import note
from mdem_ref.core.errors import DataError, DataWarning, SetupError

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller.
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    warnings.simplefilter("default", DataWarning)
    warnings.showwarning = lambda message, *_, **__: _warn_once(str(message))
    # Unwinding removes half-written outputs and stops workers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            build_app()(prog_name="mdem")
        finally:
            sys.stdout.flush()
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            _leave_now(INTERRUPTED)
        if isinstance(ending.__context__, BrokenPipeError):  # Typer's 1 would blame a learner.
            _leave_now(CLOSED_PIPE)
        if "jpype" in sys.modules and isinstance(ending.code, int):  # Java is slow to shut down.
            _leave_now(ending.code)
        raise
    except KeyboardInterrupt:
        _leave_now(INTERRUPTED)
    except BrokenPipeError:
        _leave_now(CLOSED_PIPE)
    except (DataError, SetupError) as error:
        _fail(str(error))
    except OSError as error:
        cause = error.strerror or str(error)
        _fail(f"{error.filename}: {cause}." if error.filename else f"{cause}.")
    except MemoryError:
        _fail("there is not enough memory for this job.")


@cache
def _warn_once(message: str) -> None:
    """A learner may have the same complaint on every fold."""
    note(f"Warning: {message}")


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    _leave_now(BAD_INPUT)


def _leave_now(code: int) -> NoReturn:
    """A normal exit would wait for threads still inside Weka, and retry a failed write."""
    os._exit(code)
