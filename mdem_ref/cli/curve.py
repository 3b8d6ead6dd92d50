"""`mdem curve`."""

from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import DataFile, Reading, input_path
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import Log, row_counts
from mdem_ref.cli.output import Output
from mdem_ref.cli.split_options import Splitting
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA
from mdem_ref.learners.settings import DEFAULT_WINDOW


def curve(
    data: DataFile,
    *,
    over: Annotated[
        str,
        typer.Option(
            metavar="rows|noise",
            help="What grows: the training rows, or the noise in their labels.",
        ),
    ] = "rows",
    at: Annotated[
        list[str] | None,
        typer.Option(
            metavar="POINTS",
            help="Shares of the training rows, as in 0.1,0.5,1, numbers of them, or noise levels. "
            "By default the rows double up to all of them, and noise runs from 0 to 0.4.",
        ),
    ] = None,
    learners: options.Learners = None,
    filters: options.Filters = None,
    window: options.Window = DEFAULT_WINDOW,
    freeze: Annotated[
        bool, typer.Option("--freeze", help="MDEM does not learn from its own predictions.")
    ] = False,
    splitting: Splitting,
    against: options.Against = None,
    alpha: options.Alpha = DEFAULT_ALPHA,
    metrics: options.Metrics = None,
    costs: options.Costs = None,
    output: Output,
    plot: options.Plot = None,
    log: Log,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Compare learners as training rows, or wrong labels, increase."""
    from mdem_ref.evaluation.crossval.loading import load_for_split
    from mdem_ref.evaluation.curves.run import parse_places, run_curves
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart
    from mdem_ref.reporting.tables.curves import curves_document

    output.check([input_path(data), *filter(None, [splitting.test, costs])], plot)
    if plot:
        check_chart_file(plot)
    design = splitting.design
    places, chosen = parse_places(over, at, design), choose_metrics(metrics, costs)
    examples = load_for_split(data, reading, splitting.groups, splitting.test)
    lineup = design.lineup(learners, filters, window, freeze)
    with progress_bar("Cross-validating") as progress:
        curves = run_curves(
            examples,
            lineup,
            design,
            over,
            places,
            metrics=chosen,
            against=against,
            alpha=alpha,
            jobs=jobs,
            progress=progress,
        )
    document = curves_document(curves)
    output.show(document)
    if plot:
        save_chart(document.charts[0], plot)
    rows = [row for point in curves.points for row in point.comparison.rows]
    log.job.counts = row_counts(rows)
    exit_if_any_failed((row.label, row.dataset, row.error) for row in rows)
