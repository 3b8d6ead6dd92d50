"""`mdem clean`."""

from dataclasses import replace
from typing import Annotated

from mdem_ref.cli.flags import DataFiles, Group
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import Destination, check_outputs, is_piped
from mdem_ref.core.errors import DataError
from mdem_ref.core.options import Option
from mdem_ref.jobs.log import Entry
from mdem_ref.jobs.options import CleanOptions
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
    options: Annotated[CleanOptions, Group(CleanOptions, without=["words"])],
    log: Log,
) -> None:
    """Write the rows whose labels a filter trusts, in their order."""
    from mdem_ref.jobs import clean as job
    from mdem_ref.reporting.tables.cleaning import cleaning_document

    if options.state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    files = Files(data, log)
    kept, others = files.outputs(output, options.to), files.outputs(options.rejected, "csv")

    def clean_one(source: str, entry: Entry) -> Document:
        check_outputs(files.names, kept[source], others[source], options.state)
        done = job.clean(source, str(kept[source]), replace(options, rejected=others[source]))
        entry.counts = {
            "output": kept[source],
            "rows": done.rows,
            "kept": done.rows - done.rejected,
            "rejected": done.rejected,
            "noise_rate": done.noise_rate,
        }
        return cleaning_document(done)

    Destination().show(files.document(clean_one), aside=is_piped(output, options.rejected))
