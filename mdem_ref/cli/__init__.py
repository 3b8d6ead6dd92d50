"""The `mdem` command: runs a subcommand, and turns each way of ending into an exit code."""

import errno
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref import __version__
from mdem_ref.base.errors import (
    DataError,
    DataNote,
    DataWarning,
    SetupError,
    message_of,
    naming,
    warn,
)
from mdem_ref.cli.commands.clean import audit, clean
from mdem_ref.cli.commands.compare import compare, curve
from mdem_ref.cli.commands.doctor import doctor
from mdem_ref.cli.commands.info import convert, info
from mdem_ref.cli.commands.reproduce import reproduce
from mdem_ref.cli.commands.run import report, run
from mdem_ref.cli.commands.stream import calibrate, stream
from mdem_ref.cli.commands.train import explain, predict, train
from mdem_ref.cli.flags import with_flags
from mdem_ref.cli.output import tell
from mdem_ref.runtime.files import private_as

_COMMANDS: tuple[Callable[..., None], ...] = (
    *(compare, curve, stream, calibrate, clean, audit),
    *(train, predict, explain, info, convert, run, report, doctor),
)

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"mdem-ref {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fast classifiers, a finder of wrong labels, and fair comparisons with Weka's learners."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in _COMMANDS:
        app.command()(with_flags(command))
    app.add_typer(reproduce, name="reproduce")
    for entry in entry_points(group="mdem_ref.commands"):
        try:
            app.add_typer(entry.load(), name=entry.name)
        except Exception as error:  # Another package's fault must not take our commands with it.
            warn(f"the command {entry.name} is left out, as {entry.module} does not load: {error}")
    return app


def main() -> None:
    """Runs the command that this process was started for, and ends the process."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller.
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    # Unwinding removes half-written outputs and stops workers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code = run_command(sys.argv[1:])
    if code in (BAD_INPUT, INTERRUPTED, CLOSED_PIPE) or "jpype" in sys.modules:
        # A normal exit would retry a failed write, and wait for Java and the threads inside it.
        os._exit(code)
    sys.exit(code)


def run_command(arguments: Sequence[str]) -> int:
    """Runs `mdem` with these arguments on the standard streams, and returns its exit code."""
    try:
        with _command_line(arguments), naming("flags"), _plain_warnings(), private_as():
            try:
                build_app()(prog_name="mdem")
            finally:
                sys.stdout.flush()
    except SystemExit as ending:
        if _is_closed_pipe(ending.__context__):  # Typer's 1 would blame a learner.
            return CLOSED_PIPE
        if not isinstance(ending.code, int | None):
            raise
        return ending.code or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except (DataError, SetupError, OSError, MemoryError) as error:
        if _is_closed_pipe(error):
            return CLOSED_PIPE
        tell(f"Error: {message_of(error)}")
        return BAD_INPUT
    return 0


@contextmanager
def _command_line(arguments: Sequence[str]) -> Iterator[None]:
    """Sets `sys.argv`, which reports quote, and in which Typer expands wildcards on Windows."""
    usual, sys.argv = sys.argv, ["mdem", *arguments]
    try:
        yield
    finally:
        sys.argv = usual


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Shows each note and warning once: a learner may have the same complaint on every fold."""
    tell_once = cache(tell)

    def show(message: object, category: type[Warning], *_: object, **__: object) -> None:
        tell_once(f"{'Note' if issubclass(category, DataNote) else 'Warning'}: {message}")

    with warnings.catch_warnings(action="default", category=DataWarning):
        warnings.showwarning = show
        yield


def _is_closed_pipe(error: BaseException | None) -> bool:
    if isinstance(error, BrokenPipeError):
        return True
    # Windows reports one as EINVAL. It does the same for a bad file name, but then names the file.
    unnamed = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return unnamed and sys.platform == "win32"
