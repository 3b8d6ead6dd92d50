from typing import Annotated

import typer

from mdem_ref.cli.console import note
from mdem_ref.cli.data_options import DataFile, DataFormat, KeepFormulas, Reading, check_outputs
from mdem_ref.cli.options import FILTER_HELP
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError
from mdem_ref.jobs import DEFAULT_FILTER, DEFAULT_MAX_LOSS


def clean(
    data: DataFile,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="OUT", help="The kept rows, or - for standard output."
        ),
    ],
    reading: Reading,
    filter_spec: Annotated[
        str | None,
        typer.Option(
            "--filter",
            metavar="SPEC",
            help=f"{FILTER_HELP.removeprefix('none, ')} By default {DEFAULT_FILTER}.",
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(min=1, metavar="ROWS", help="The filter's window. By default 1000."),
    ] = None,
    rejected: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the other rows, with lines, scores and labels."),
    ] = None,
    state: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Resume the filter from here if it exists, and save it."),
    ] = None,
    max_loss: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="SHARE", help="Write nothing if a class loses more."),
    ] = DEFAULT_MAX_LOSS,
    force: Annotated[bool, typer.Option("--force", help="Write whatever a class loses.")] = False,
    to: DataFormat = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Write the rows whose labels IPPM trusts, in their order."""
    from mdem_ref.jobs import clean as job
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.cleaning import cleaning_document

    if state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    check_outputs([data], output, rejected, state)
    cleaning = job.clean(
        data,
        output,
        reading,
        spec=filter_spec,
        window=window,
        rejected=rejected,
        state=state,
        max_loss=None if force else max_loss,
        to=to,
        keep_formulas=keep_formulas,
    )
    summary = cleaning_document(cleaning)
    if {"-", "/dev/stdout"} & {output, rejected}:
        note(render(summary, "table").rstrip())
    else:
        Destination().show(summary)
