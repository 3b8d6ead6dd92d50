"""`mdem compare` and `mdem curve`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import mdem_ref
from mdem_ref.base.options import Option
from mdem_ref.batch.log import Entry
from mdem_ref.cli.flags import Confusion, DataFile, DataFiles, Experimenter, Java, KeepGoing
from mdem_ref.cli.nightly import Files, Log, finish
from mdem_ref.cli.output import SHAPING, Destination, output_flags
from mdem_ref.evaluation.options import CompareOptions, CurveOptions
from mdem_ref.reporting.table_options import TESTS
from mdem_ref.runtime.files import write_text
from mdem_ref.runtime.progress import phase


def compare(
    data: DataFiles,
    *,
    options: CompareOptions,
    output: Annotated[Destination, output_flags("plot", "chart", *SHAPING, *TESTS)],
    confusion: Confusion = False,
    per_class: Annotated[bool, Option("Add precision, recall and F1 by class.")] = False,
    predictions: Annotated[
        Path | None, Option("Write every prediction to this CSV file.", "FILE")
    ] = None,
    experimenter: Experimenter = None,
    keep_going: KeepGoing = False,
    log: Log,
    java: Java,
) -> None:
    """Cross-validate learners and print the comparison table."""
    from mdem_ref.base.schema import Examples
    from mdem_ref.data.noise import Noise
    from mdem_ref.evaluation.costs import with_costs_read
    from mdem_ref.evaluation.crossval.design import CrossValidation
    from mdem_ref.evaluation.crossval.run import class_sizes
    from mdem_ref.evaluation.metrics import check_metrics, choose_metrics, with_rare_class
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.reporting.formats.csv import csv_text
    from mdem_ref.reporting.tables.comparison import comparison_columns, comparison_document

    files = Files(data, log)
    inputs = [*files.names, options.test, options.costs, *options.noise_files]
    output.check(inputs, predictions, experimenter)
    levels = Noise.levels(options.noise)
    options = with_costs_read(replace(options, noise=levels))
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    design = CrossValidation.of(replace(options, noise=levels[0]))
    lineup = design.lineup_of(options) if keep_going else []

    def load(source: str, entry: Entry) -> Examples:
        rows = design.load(source, options)
        entry.counts = {"rows": len(rows), "attributes": len(rows.schema.attributes)}
        entry.counts["class_column"] = rows.schema.target.name
        if keep_going:  # A file that can be read may still not suit the job.
            design.check(rows, lineup)
            check_metrics(metrics, rows.schema.classes)
            for noise in levels:
                noise.check(rows)
        return rows

    # The files are read here, so that the log tells what became of each.
    if not (datasets := list(files.each(load, keep_going).values())):
        return
    shown = with_rare_class(metrics, *map(class_sizes, datasets))
    output.tables.check(comparison_columns(shown))
    keeps_all = bool(predictions or experimenter) or output.needs_scores
    with phase("cross-validating") as progress:
        keywords = options.keywords(predictions=keeps_all, progress=progress)
        comparison = mdem_ref.compare(datasets, **keywords)
    output.show(comparison_document(comparison, confusion, per_class, output.tables))
    if experimenter:
        write_text(experimenter, results_arff(comparison.rows))
    if predictions and not all(row.error for row in comparison.rows):
        made = comparison.predictions
        write_text(predictions, csv_text(list(made.columns), made.itertuples(index=False)))
    finish(log, comparison.rows)


def curve(
    data: DataFile,
    options: CurveOptions,
    output: Annotated[Destination, output_flags("plot", *SHAPING)],
    log: Log,
    java: Java,
) -> None:
    """Compare learners as training rows, or wrong labels, increase."""
    from mdem_ref.evaluation.costs import with_costs_read
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.reporting.tables.curves import check_curve_columns, curves_document

    output.check([data, options.test, options.costs, *options.noise_files])
    options = with_costs_read(options)
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    check_curve_columns(output.tables, metrics)
    with phase("cross-validating") as progress:
        curves = mdem_ref.curve(data, **options.keywords(progress=progress))
    output.show(curves_document(curves, output.tables))
    finish(log, [row for point in curves.points for row in point.rows])
