"""`mdem compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.groups import Group
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.output import Output
from mdem_ref.core.files import write_text
from mdem_ref.evaluation.defaults import DEFAULT_ALPHA, DEFAULT_FOLDS, DEFAULT_SEED
from mdem_ref.learners.settings import DEFAULT_WINDOW

if TYPE_CHECKING:
    from mdem_ref.evaluation.crossval.design import CrossValidation


def _design(
    folds: Annotated[int, typer.Option(metavar="N", help="Folds.")] = DEFAULT_FOLDS,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Repeats, each with the next seed.")
    ] = 1,
    seed: options.Seed = DEFAULT_SEED,
    stratify: Annotated[bool, typer.Option(help="Give each fold the same class balance.")] = True,
    noise: options.Noise = 0.0,
    preprocess: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STEP",
            help="outliers, zeros, zeros=COLUMN,COLUMN, impute or scale. Repeatable: the steps "
            "are fitted on each training fold in the order given.",
        ),
    ] = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="An installed split, in place of folds.")
    ] = None,
) -> "CrossValidation":
    from mdem_ref.evaluation.crossval.design import CrossValidation

    steps = tuple(preprocess or ())
    return CrossValidation(folds, stratify, steps, split, repeats=repeats, seed=seed, noise=noise)


def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="ARFF or CSV files.")],
    *,
    learners: options.Learners = None,
    filters: options.Filters = None,
    window: options.Window = DEFAULT_WINDOW,
    freeze: Annotated[
        bool, typer.Option("--freeze", help="MDEM does not learn from its own predictions.")
    ] = False,
    design: Annotated["CrossValidation", Group(_design)],
    against: options.Against = None,
    alpha: options.Alpha = DEFAULT_ALPHA,
    metrics: options.Metrics = None,
    output: Output,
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
    from mdem_ref.reporting.tables.comparison import comparison_document

    output.check(data, predictions, experimenter)
    chosen = choose_metrics(metrics)
    datasets = load_datasets(list(dict.fromkeys(data)), reading)
    lineup = design.lineup(learners, filters, window, freeze)
    with progress_bar("Cross-validating") as progress:
        comparison = run_comparison(
            datasets,
            lineup,
            design,
            metrics=chosen,
            against=against,
            alpha=alpha,
            keep_answers=predictions is not None,
            jobs=jobs,
            progress=progress,
        )
    output.show(comparison_document(comparison, confusion, per_class))
    if experimenter:
        write_text(experimenter, results_arff(comparison.rows))
    if predictions and not all(row.error for row in comparison.rows):
        made = comparison.predictions
        write_text(predictions, csv_text(list(made.columns), made.itertuples(index=False)))
    exit_if_any_failed((row.label, row.dataset, row.error) for row in comparison.rows)
