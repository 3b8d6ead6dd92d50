"""`mdem explain`."""

from typing import Annotated

import mdem_ref
from mdem_ref.cli.console import progress_bar
from mdem_ref.cli.flags import DataFile, Group, Java, ModelFile
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import SHAPING, Destination, output_flags
from mdem_ref.jobs.options import ExplainOptions


def explain(
    model: ModelFile,
    data: DataFile,
    options: Annotated[ExplainOptions, Group(ExplainOptions, without=["words"])],
    output: Annotated[Destination, output_flags("plot", *SHAPING)],
    log: Log,
    java: Java,
) -> None:
    """Rank the columns by how much a saved model relies on them."""
    from mdem_ref.jobs.saved import check_order
    from mdem_ref.reporting.tables.explanation import explanation_document

    check_order(model, data)
    output.check([model, data, options.costs])
    with progress_bar("Shuffling") as progress:
        found = mdem_ref.explain(model, data, **options.keywords(progress=progress))
    log.job.counts = {"rows": found.rows, "sampled": found.sampled, "columns": len(found.table)}
    output.show(output.tables.applied_to(explanation_document(found)))
