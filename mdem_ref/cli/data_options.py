"""The options of every command that reads a data file."""

from typing import Annotated

import typer

from mdem_ref.cli.groups import Group
from mdem_ref.data.options import DataOptions


def _data_options(
    class_column: Annotated[
        str,
        typer.Option(
            "--class",
            metavar="COLUMN",
            help="The class: a name, a number from 1, first or last.",
        ),
    ] = DataOptions.class_column,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="The file's encoding, if it is not detected."),
    ] = None,
) -> DataOptions:
    return DataOptions(class_column, tuple(ignore or ()), encoding)


Reading = Annotated[DataOptions, Group(_data_options)]
