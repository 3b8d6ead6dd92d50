"""The list of commands. Each module imports what is slow to load inside its function."""

from collections.abc import Callable
from importlib.metadata import entry_points
from typing import Annotated

import typer

from mdem_ref import __version__
from mdem_ref.cli.audit import audit
from mdem_ref.cli.calibrate import calibrate
from mdem_ref.cli.clean import clean
from mdem_ref.cli.compare import compare
from mdem_ref.cli.convert import convert
from mdem_ref.cli.curve import curve
from mdem_ref.cli.doctor import doctor
from mdem_ref.cli.explain import explain
from mdem_ref.cli.flags import with_flags
from mdem_ref.cli.info import info
from mdem_ref.cli.predict import predict
from mdem_ref.cli.report import report
from mdem_ref.cli.reproduce import reproduce
from mdem_ref.cli.run import run
from mdem_ref.cli.stream import stream
from mdem_ref.cli.train import train
from mdem_ref.core.errors import warn

_COMMANDS: tuple[Callable[..., None], ...] = (
    *(compare, curve, stream, calibrate, clean, audit),
    *(train, predict, explain, info, convert, run, report, doctor),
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
