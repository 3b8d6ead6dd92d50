from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import progress_bar
from mdem_ref.cli.data_options import DataFile, Reading, input_path
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import Output
from mdem_ref.cli.predict import ModelFile
from mdem_ref.jobs import EXPLAINED_ROWS, SHUFFLES


def explain(
    model: ModelFile,
    data: DataFile,
    *,
    output: Output,
    plot: options.Plot = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help="Show the change in this metric of mdem compare's too. Repeatable.",
        ),
    ] = None,
    costs: options.Costs = None,
    rows: Annotated[
        int, typer.Option(min=2, metavar="N", help="Of a larger file, use so many random rows.")
    ] = EXPLAINED_ROWS,
    repeats: Annotated[
        int, typer.Option(min=1, metavar="N", help="How often to shuffle each column.")
    ] = SHUFFLES,
    seed: options.Seed = 1,
    reading: Reading,
    log: Log,
    java: Java,
) -> None:
    """Rank the columns by how much a saved model relies on them."""
    from mdem_ref.jobs.explain import explain_source
    from mdem_ref.jobs.saved import check_order
    from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart
    from mdem_ref.reporting.tables.explanation import explanation_document

    check_order(model, data)
    output.check([model, input_path(data), *filter(None, [costs])], plot)
    if plot:
        check_chart_file(plot)
    with progress_bar("Shuffling") as progress:
        found = explain_source(model, data, reading, metrics, costs, rows, repeats, seed, progress)
    log.job.counts = {"rows": found.rows, "sampled": found.sampled, "columns": len(found.table)}
    output.show(document := explanation_document(found))
    if plot:
        save_chart(document.charts[0], plot)
