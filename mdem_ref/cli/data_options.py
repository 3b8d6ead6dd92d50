"""The options of every command that reads a data file."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli.groups import Group
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError
from mdem_ref.data.options import ReadOptions


def _data_options(
    class_column: Annotated[
        str,
        typer.Option(
            "--class",
            metavar="COLUMN",
            help="The class: a name, a number from 1, first or last.",
        ),
    ] = ReadOptions.class_column,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The file's encoding, if it is not detected."),
    ] = None,
    keep_ids: Annotated[
        bool, typer.Option("--keep-ids", help="Use a CSV column that looks like a row id.")
    ] = False,
    delimiter: Annotated[
        str | None,
        typer.Option(metavar="SIGN", help="CSV: what separates values, such as ';', tab or space."),
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar="MARK", help="CSV: the decimal mark, point or comma.")
    ] = None,
    header_row: Annotated[
        int | None, typer.Option(min=0, metavar="LINE", help="CSV: the line of the names.")
    ] = None,
    no_header: Annotated[
        bool, typer.Option("--no-header", help="CSV: the columns have no names.")
    ] = False,
    nominal: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="CSV: read a column as labels. Repeatable."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="CSV: a further text that means missing. Repeatable."),
    ] = None,
    date_format: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="CSV: the dates' Java pattern, such as dd/MM/yyyy."),
    ] = None,
    first_row: Annotated[
        int | None,
        typer.Option(min=1, metavar="LINE", help="CSV: skip further header lines before this one."),
    ] = None,
    quotes: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="CSV: which quotes enclose cells: double, weka or none."),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="A workbook's sheet: a name or a number.")
    ] = None,
) -> ReadOptions:
    if no_header and header_row:
        raise DataError("--no-header and --header-row contradict each other. Give one.")
    return ReadOptions(
        class_column=class_column,
        ignore=tuple(ignore or ()),
        encoding=encoding,
        keep_ids=keep_ids,
        delimiter=delimiter,
        decimal=decimal,
        header_row=0 if no_header else header_row,
        nominal=tuple(nominal or ()),
        missing=tuple(missing or ()),
        date_format=date_format,
        first_row=first_row,
        quotes=quotes,
        sheet=sheet,
    )


Reading = Annotated[ReadOptions, Group(_data_options)]
DataFile = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="An ARFF, CSV, Excel or Parquet file, or - for standard input."
    ),
]
Words = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Learn from the words of a text column. Repeatable."),
]
DataFormat = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help="arff, csv, tsv, weka-csv, xlsx or parquet, if the ending does not say.",
    ),
]
KeepFormulas = Annotated[
    bool,
    typer.Option(
        "--keep-formulas", help="In CSV, put no apostrophe before text that starts like a formula."
    ),
]


def input_path(data: str) -> str:
    """Standard input may be a redirected file, which no output may replace either."""
    return "/dev/stdin" if data == "-" else data


def _is_standard_output(name: str) -> bool:
    """As after `>> name`, where reading would meet the rows just written."""
    with suppress(OSError):
        return Path(name).is_file() and os.path.samestat(
            Path(name).stat(), os.fstat(sys.stdout.fileno())
        )
    return False


def check_outputs(inputs: list[str], *outputs: str | None) -> None:
    if outputs.count("-") > 1:
        raise DataError("only one output can go to standard output.")
    if "-" in outputs:
        for name in filter(_is_standard_output, map(input_path, inputs)):
            raise DataError("standard output goes to this input. Send it elsewhere.", name)
    files = (Path(output) for output in outputs if output is not None and output != "-")
    Destination().check(map(input_path, inputs), *files)
