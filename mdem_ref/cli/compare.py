"""`mdem compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import Reading, Words
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import DataFiles, Files, KeepGoing, Log, row_counts
from mdem_ref.cli.output import Output
from mdem_ref.cli.split_options import Splitting
from mdem_ref.cli.table_options import Tables
from mdem_ref.core.files import write_text
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA
from mdem_ref.jobs.log import Entry
from mdem_ref.learners.settings import DEFAULT_WINDOW


def compare(
    data: DataFiles,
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
    keep_going: KeepGoing = False,
    log: Log,
    reading: Reading,
    words: Words = None,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Cross-validate learners and print the comparison table."""
    from mdem_ref.data.examples import Examples
    from mdem_ref.evaluation.crossval.loading import load_for_split
    from mdem_ref.evaluation.crossval.run import named_apart, run_comparison
    from mdem_ref.evaluation.metrics import check_metrics, choose_metrics
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.reporting.formats.csv import csv_text
    from mdem_ref.reporting.tables.comparison import check_columns, comparison_document

    files = Files(data, log)
    output.check([*files.names, *filter(None, [splitting.test, costs])], predictions, experimenter)
    chosen = choose_metrics(metrics, costs)
    output.check_layout(layout)
    check_columns(layout, chosen)
    design = splitting.design

    reading = replace(reading, words=tuple(words or ()))

    def load(source: str, entry: Entry) -> Examples:
        rows = load_for_split(source, reading, splitting.groups, splitting.test)
        entry.counts = {"rows": len(rows), "attributes": len(rows.schema.attributes)}
        if keep_going:  # A file that can be read may still not suit the job.
            design.check(rows, lineup)
            check_metrics(chosen, rows.schema.classes)
        return rows

    # Otherwise a bad file is refused before the wait for Java.
    lineup = design.lineup(learners, filters, window, freeze) if keep_going else []
    if not (datasets := named_apart(list(files.each(load, keep_going).values()))):
        return
    with options.loading_kernels(learners, filters):
        lineup = lineup or design.lineup(learners, filters, window, freeze)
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
    log.job.counts = row_counts(comparison.rows)
    output.show(comparison_document(comparison, confusion, per_class, layout))
    if experimenter:
        write_text(experimenter, results_arff(comparison.rows))
    if predictions and not all(row.error for row in comparison.rows):
        made = comparison.predictions
        write_text(predictions, csv_text(list(made.columns), made.itertuples(index=False)))
    exit_if_any_failed((row.label, row.dataset, row.error) for row in comparison.rows)
