"""The list of commands. Each module imports what is slow to load inside its function."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import Annotated

import typer

from mdem_ref import __version__
from mdem_ref.cli.groups import with_groups
from mdem_ref.core.errors import warn

# A command is the function, or the typer.Typer, of that name in the module of that name.
COMMANDS = (
    "compare",
    "curve",
    "stream",
    "calibrate",
    "clean",
    "audit",
    "train",
    "predict",
    "explain",
    "info",
    "convert",
    "run",
    "report",
    "reproduce",
    "doctor",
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
    for name in COMMANDS:
        command = getattr(import_module(f"mdem_ref.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(with_groups(command))
    for entry in entry_points(group="mdem_ref.commands"):
        try:
            app.add_typer(entry.load(), name=entry.name)
        except Exception as error:  # Another package's fault must not take our commands with it.
            warn(f"the command {entry.name} is left out, as {entry.module} does not load: {error}")
    return app
