"""`mdem info`."""

from dataclasses import replace
from typing import Annotated

from mdem_ref.cli.flags import DataFiles, Reading
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import SHAPING, Destination, output_flags
from mdem_ref.jobs.log import Entry
from mdem_ref.reporting.document import Document


def info(
    data: DataFiles,
    reading: Reading,
    output: Annotated[Destination, output_flags(*SHAPING)],
    log: Log,
) -> None:
    """Show a file's columns, missing values, classes and warnings."""
    from mdem_ref.data.profile import profile_of
    from mdem_ref.data.reading import read_chunks
    from mdem_ref.reporting.tables.info import info_document

    def describe(source: str, entry: Entry) -> Document:
        profile = profile_of(read_chunks(source, replace(reading, keep_sparse=True)), reading)
        entry.counts = {"rows": profile.rows, "columns": len(profile.columns)}
        document = info_document(profile)
        for text in (text for table in document.tables for text in table.notes):
            if (warning := text.removeprefix("Warning: ")) != text:
                log.add_warning(f"{source}: {warning}")
        return document

    files = Files(data, log)
    output.check(files.names)
    output.show(output.tables.applied_to(files.document(describe)))
