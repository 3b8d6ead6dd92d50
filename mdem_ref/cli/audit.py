from typing import Annotated

import typer

from mdem_ref.cli.console import tell
from mdem_ref.cli.data_options import KeepFormulas, Reading, check_outputs
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import DataFiles, Files, Log
from mdem_ref.cli.output import Output
from mdem_ref.core.errors import DataError
from mdem_ref.jobs import DEFAULT_MAX_LOSS
from mdem_ref.jobs.log import Entry
from mdem_ref.learners.audit import LEARNER, THRESHOLD
from mdem_ref.reporting.document import Document, combined

_MOST_SUSPECTS_IN_DETAIL = 200  # Each takes a pass over the rows.


def audit(
    data: DataFiles,
    reading: Reading,
    output: Output,
    java: Java,
    log: Log,
    learner: Annotated[
        str,
        typer.Option("--learner", "-l", metavar="SPEC", help="Any learner with probabilities."),
    ] = LEARNER,
    threshold: Annotated[
        float,
        typer.Option(
            metavar="CHANCE", help="Flag a label that is wrong with more than this chance."
        ),
    ] = THRESHOLD,
    top: Annotated[
        int,
        typer.Option(min=0, metavar="ROWS", help="The suspects to show. CSV and JSON list all."),
    ] = 20,
    cleaned: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the data without the flagged rows.")
    ] = None,
    relabelled: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the data with the flagged rows' labels changed."),
    ] = None,
    max_loss: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="SHARE", help="Write nothing if a class loses more."),
    ] = DEFAULT_MAX_LOSS,
    force: Annotated[bool, typer.Option("--force", help="Write whatever a class loses.")] = False,
    to: Annotated[
        str | None,
        typer.Option(
            "--to", metavar="FORMAT", help="The data's format, if the ending does not say."
        ),
    ] = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Rank a file's rows by the chance that their label is wrong."""
    from mdem_ref.jobs.audit import audit_file
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.audit import audit_document

    files = Files(data, log)
    output.check(files.names)
    cleaned_as, relabelled_as = files.outputs(cleaned, to), files.outputs(relabelled, to)
    piped = bool({"-", "/dev/stdout"} & {cleaned, relabelled}) and not output.path
    if piped and output.format != "table":
        raise DataError("the data goes to standard output, so name a file for the report with -o.")

    def audit_one(source: str, entry: Entry) -> Document:
        report = str(output.path) if output.path else None
        check_outputs(files.names, cleaned_as[source], relabelled_as[source], report)
        result = audit_file(
            source,
            reading,
            learner,
            threshold=threshold,
            suspects_shown=min(top, _MOST_SUSPECTS_IN_DETAIL) if output.format == "html" else 0,
            cleaned=cleaned_as[source],
            relabelled=relabelled_as[source],
            max_loss=None if force else max_loss,
            to=to,
            keep_formulas=keep_formulas,
        )
        flagged = int(result.table["flagged"].sum())
        entry.counts = {
            "rows": len(result.keep),
            "flagged": flagged,
            "noise_rate": result.noise_rate,
        }
        return audit_document(result, top, records=output.format in ("csv", "json"))

    documents = files.each(audit_one)
    document = combined(documents) if files.many else documents[data[0]]
    if piped:
        tell(render(document, "table").rstrip())
    else:
        output.show(document)
