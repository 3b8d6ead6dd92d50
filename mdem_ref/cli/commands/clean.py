"""`mdem clean` and `mdem audit`."""

from dataclasses import replace
from typing import Annotated

import mdem_ref
from mdem_ref.base.errors import DataError, plural
from mdem_ref.base.options import Option
from mdem_ref.batch.log import Entry
from mdem_ref.batch.options import AuditOptions, CleanOptions
from mdem_ref.cli.flags import DataFiles, Group, Java
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import SHAPING, Destination, check_outputs, is_piped, output_flags, tell
from mdem_ref.reporting.document import Document

_MOST_SUSPECTS_IN_DETAIL = 200  # Each takes a pass over the rows.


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
    from mdem_ref.batch import clean as job
    from mdem_ref.reporting.tables.wrong_labels import cleaning_document

    if options.state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    files = Files(data, log)
    kept, others = files.outputs(output, options.to), files.outputs(options.rejected, "csv")

    def clean_one(source: str, entry: Entry) -> Document:
        check_outputs(files.names, kept[source], others[source], saved=options.state)
        done = job.clean(source, str(kept[source]), replace(options, rejected=others[source]))
        entry.counts = {
            "output": kept[source],
            "class_column": done.class_column,
            "rows": done.rows,
            "kept": done.rows - done.rejected,
            "rejected": done.rejected,
            "spared": done.spared,
            "noise_rate": done.noise_rate,
        }
        return cleaning_document(done)

    Destination().show(files.document(clean_one), aside=is_piped(output, options.rejected))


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
    from mdem_ref.reporting.tables.wrong_labels import audit_document

    files = Files(data, log)
    if options.reviews and len(files.names) > 1:
        raise DataError("a review is of one file. Give --reviewed with that file alone.")
    inputs = [*files.names, *options.reviews]
    output.check(inputs)
    cleaned = files.outputs(options.cleaned, options.to)
    relabelled = files.outputs(options.relabelled, options.to)
    piped = is_piped(options.cleaned, options.relabelled) and not output.path
    if piped and output.format != "table":
        raise DataError("the data goes to standard output, so name a file for the report with -o.")
    similar = min(top, _MOST_SUSPECTS_IN_DETAIL) if output.format == "html" else 0

    def audit_one(source: str, entry: Entry) -> Document:
        outputs = {"cleaned": cleaned[source], "relabelled": relabelled[source]}
        output.check(inputs, *outputs.values())
        result = mdem_ref.audit(source, **options.keywords(similar=similar, **outputs))
        entry.counts = {
            "class_column": result.class_column,
            "rows": len(result.keep),
            "flagged": int(result.table["flagged"].sum()),
            "spared": result.spared,
            "noise_rate": result.noise_rate,
            "noise_interval": result.interval,
            "reviewed": len(result.table) - len(result.unreviewed),
        }
        changed, table = int((~result.keep).sum()), result.table
        corrected = int((table["flagged"] & table["checked"].notna()).sum())
        if (path := outputs["cleaned"]) and not is_piped(path):
            tell(f"Wrote {path}, without {plural(changed - corrected, 'row')}.")
        if (path := outputs["relabelled"]) and not is_piped(path):
            tell(f"Wrote {path}, with {plural(changed, 'label')} changed.")
        is_list = output.format in ("csv", "json")
        if is_list and output.path:
            tell(
                f"{source}: {entry.counts['flagged']:,} of {len(result.table):,} rows flagged. To "
                "review, fill in 'checked' where 'ask' is true, and give the list to --reviewed."
            )
        return audit_document(result, top, records=is_list)

    output.show(output.tables.applied_to(files.document(audit_one)), aside=piped)
