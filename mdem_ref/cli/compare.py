"""`mdem compare`."""

from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.output import Output
from mdem_ref.cli.split_options import Splitting
from mdem_ref.cli.table_options import Tables
from mdem_ref.core.files import write_text
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA
from mdem_ref.learners.settings import DEFAULT_WINDOW


def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="ARFF or CSV files.")],
    *,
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
    layout: Tables,
    confusion: options.Confusion = False,
    per_class: Annotated[
        bool, typer.Option("--per-class", help="Add precision, recall and F1 by class.")
    ] = False,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every prediction to this CSV file.")
    ] = None,
    experimenter: options.Experimenter = None,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Cross-validate learners and print the comparison table."""
    from mdem_ref.evaluation.crossval.run import load_datasets, run_comparison
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.reporting.formats.csv import csv_text
    from mdem_ref.reporting.tables.comparison import check_columns, comparison_document

    output.check([*data, *filter(None, [splitting.test, costs])], predictions, experimenter)
    chosen = choose_metrics(metrics, costs)
    output.check_layout(layout)
    check_columns(layout, chosen)
    datasets = load_datasets(list(dict.fromkeys(data)), reading, splitting.groups, splitting.test)
    design = splitting.design
    lineup = design.lineup(learners, filters, window, freeze)
    with progress_bar("Cross-validating") as progress:
        comparison = run_comparison(
            datasets,
            lineup,
            design,
            metrics=chosen,
            against=against,
            alpha=alpha,
            rope=layout.rope,
            keep_answers=bool(predictions or experimenter) or output.format == "html",
            jobs=jobs,
            progress=progress,
        )
    output.show(comparison_document(comparison, confusion, per_class, layout))
    if experimenter:
        write_text(experimenter, results_arff(comparison.rows))
    if predictions and not all(row.error for row in comparison.rows):
        made = comparison.predictions
        write_text(predictions, csv_text(list(made.columns), made.itertuples(index=False)))
    exit_if_any_failed((row.label, row.dataset, row.error) for row in comparison.rows)
