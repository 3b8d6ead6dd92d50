"""`mdem clean`."""

from typing import Annotated

from mdem_ref.cli.flags import DataFiles, Reading
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import Destination, check_outputs, is_piped
from mdem_ref.core.errors import DataError
from mdem_ref.core.options import Option
from mdem_ref.evaluation.options import FILTER_HELP
from mdem_ref.jobs import DEFAULT_FILTER
from mdem_ref.jobs.log import Entry
from mdem_ref.jobs.options import CleanedOptions
from mdem_ref.reporting.document import Document


def clean(
    data: DataFiles,
    *,
    output: Annotated[
        str,
        Option(
            "The kept rows: a file, - for standard output, or for many files a folder.",
            "OUT",
            short="-o",
        ),
    ],
    filter: Annotated[
        str | None, Option(f"{FILTER_HELP} By default {DEFAULT_FILTER}.", "SPEC")
    ] = None,
    window: Annotated[
        int | None, Option("The filter's window. By default 1000.", "ROWS", least=1)
    ] = None,
    rejected: Annotated[
        str | None, Option("Write the other rows, with lines, scores and labels.", "FILE")
    ] = None,
    state: Annotated[
        str | None, Option("Resume the filter from here if it exists, and save it.", "FILE")
    ] = None,
    writing: CleanedOptions,
    reading: Reading,
    log: Log,
) -> None:
    """Write the rows whose labels a filter trusts, in their order."""
    from mdem_ref.jobs import clean as job
    from mdem_ref.reporting.tables.cleaning import cleaning_document

    if state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    files = Files(data, log)
    kept, others = files.outputs(output, writing.to), files.outputs(rejected, "csv")

    def clean_one(source: str, entry: Entry) -> Document:
        check_outputs(files.names, kept[source], others[source], state)
        done = job.clean(
            source,
            str(kept[source]),
            reading,
            spec=filter,
            window=window,
            rejected=others[source],
            state=state,
            max_loss=None if writing.force else writing.max_loss,
            to=writing.to,
            keep_formulas=writing.keep_formulas,
        )
        entry.counts = {
            "output": kept[source],
            "rows": done.rows,
            "kept": done.rows - done.rejected,
            "rejected": done.rejected,
            "noise_rate": done.noise_rate,
        }
        return cleaning_document(done)

    Destination().show(files.document(clean_one), aside=is_piped(output, rejected))
