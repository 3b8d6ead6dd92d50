"""`mdem audit`."""

from typing import Annotated

import mdem_ref
from mdem_ref.cli.flags import DataFiles, Java
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import SHAPING, Destination, is_piped, output_flags
from mdem_ref.core.errors import DataError
from mdem_ref.core.options import Option
from mdem_ref.jobs.log import Entry
from mdem_ref.jobs.options import AuditOptions
from mdem_ref.reporting.document import Document

_MOST_SUSPECTS_IN_DETAIL = 200  # Each takes a pass over the rows.


def audit(
    data: DataFiles,
    *,
    options: AuditOptions,
    top: Annotated[
        int, Option("The suspects to show. CSV and JSON list all.", "ROWS", least=0)
    ] = 20,
    output: Annotated[Destination, output_flags(*SHAPING)],
    log: Log,
    java: Java,
) -> None:
    """Rank a file's rows by the chance that their label is wrong."""
    from mdem_ref.reporting.tables.audit import audit_document

    files = Files(data, log)
    output.check(files.names)
    cleaned = files.outputs(options.cleaned, options.to)
    relabelled = files.outputs(options.relabelled, options.to)
    piped = is_piped(options.cleaned, options.relabelled) and not output.path
    if piped and output.format != "table":
        raise DataError("the data goes to standard output, so name a file for the report with -o.")
    similar = min(top, _MOST_SUSPECTS_IN_DETAIL) if output.format == "html" else 0

    def audit_one(source: str, entry: Entry) -> Document:
        outputs = {"cleaned": cleaned[source], "relabelled": relabelled[source]}
        output.check(files.names, *outputs.values())
        result = mdem_ref.audit(source, **options.keywords(similar=similar, **outputs))
        entry.counts = {
            "rows": len(result.keep),
            "flagged": int(result.table["flagged"].sum()),
            "noise_rate": result.noise_rate,
        }
        return audit_document(result, top, records=output.format in ("csv", "json"))

    output.show(output.tables.applied_to(files.document(audit_one)), aside=piped)
