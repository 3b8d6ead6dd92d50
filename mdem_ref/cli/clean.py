from typing import Annotated

import typer

from mdem_ref.cli.console import tell
from mdem_ref.cli.data_options import DataFormat, KeepFormulas, Reading, check_outputs
from mdem_ref.cli.nightly import DataFiles, Files, Log
from mdem_ref.cli.options import FILTER_HELP
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError
from mdem_ref.jobs import DEFAULT_FILTER, DEFAULT_MAX_LOSS
from mdem_ref.jobs.log import Entry
from mdem_ref.reporting.document import Document, combined


def clean(
    data: DataFiles,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="The kept rows: a file, - for standard output, or for many files a folder.",
        ),
    ],
    reading: Reading,
    log: Log,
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
    """Write the rows whose labels a filter trusts, in their order."""
    from mdem_ref.jobs import clean as job
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.cleaning import cleaning_document

    if state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    files = Files(data, log)
    kept, others = files.outputs(output, to), files.outputs(rejected, "csv")

    def clean_one(source: str, entry: Entry) -> Document:
        check_outputs(files.names, kept[source], others[source], state)
        done = job.clean(
            source,
            str(kept[source]),
            reading,
            spec=filter_spec,
            window=window,
            rejected=others[source],
            state=state,
            max_loss=None if force else max_loss,
            to=to,
            keep_formulas=keep_formulas,
        )
        entry.counts = {
            "output": kept[source],
            "rows": done.rows,
            "kept": done.rows - done.rejected,
            "rejected": done.rejected,
            "noise_rate": done.noise_rate,
        }
        return cleaning_document(done)

    documents = files.each(clean_one)
    summary = combined(documents) if files.many else documents[data[0]]
    if {"-", "/dev/stdout"} & {output, rejected}:
        tell(render(summary, "table").rstrip())
    else:
        Destination().show(summary)
