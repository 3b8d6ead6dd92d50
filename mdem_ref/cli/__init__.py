"""The `mdem` command: runs a subcommand, and turns each way of ending into an exit code."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref import __version__
from mdem_ref.base.errors import DataNote, DataWarning, naming, warn
from mdem_ref.batch.log import BAD_INPUT, CLOSED_PIPE, ending_of, is_closed_pipe
from mdem_ref.cli.commands.clean import audit, clean
from mdem_ref.cli.commands.compare import compare, curve
from mdem_ref.cli.commands.doctor import doctor
from mdem_ref.cli.commands.info import convert, info
from mdem_ref.cli.commands.reproduce import reproduce
from mdem_ref.cli.commands.run import report, run
from mdem_ref.cli.commands.stream import calibrate, stream
from mdem_ref.cli.commands.train import explain, predict, train
from mdem_ref.cli.commands.verify import verify
from mdem_ref.cli.flags import with_flags
from mdem_ref.cli.output import tell
from mdem_ref.runtime.files import private_as
from mdem_ref.runtime.signals import INTERRUPTED, stop_on_signals

_COMMANDS: tuple[Callable[..., None], ...] = (
    *(compare, curve, stream, calibrate, clean, audit),
    *(train, predict, explain, info, convert, run, report, verify, doctor),
)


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
    if isinstance(raw := sys.stdout.buffer, io.RawIOBase):  # As under PYTHONUNBUFFERED.
        # A raw write may take only part of its bytes. A buffer writes the rest, or raises.
        whole = io.BufferedWriter(io.FileIO(raw.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(whole, sys.stdout.encoding, sys.stdout.errors, None, True)
    stop_on_signals()  # Unwinding removes half-written outputs and stops workers.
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
        if is_closed_pipe(ending.__context__):  # Typer's 1 would blame a learner.
            return CLOSED_PIPE
        if not isinstance(ending.code, int | None):
            raise
        return ending.code or 0
    except (KeyboardInterrupt, Exception) as error:
        code, message = ending_of(error)
        if code == BAD_INPUT:
            tell(f"Error: {message}")
        return code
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
    told: dict[str, object] = {}

    def show(message: object, category: type[Warning], *_: object, **__: object) -> None:
        text = f"{'Note' if issubclass(category, DataNote) else 'Warning'}: {message}"
        if told.setdefault(text, text) is text:  # In one step, since folds run side by side.
            tell(text)

    with warnings.catch_warnings(action="default", category=DataWarning):
        warnings.showwarning = show
        yield
