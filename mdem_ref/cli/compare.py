"""`mdem compare`."""

from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.groups import Group
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.output import Output
from mdem_ref.core.files import write_text
from mdem_ref.evaluation.crossval.design import Design


def _design(
    folds: Annotated[int, typer.Option(metavar="N", help="Folds.")] = Design.folds,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Repeats, each with the next seed.")
    ] = Design.repeats,
    seed: options.Seed = Design.seed,
    stratify: Annotated[bool, typer.Option(help="Give each fold the same class balance.")] = True,
    noise: options.Noise = Design.noise,
    preprocess: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STEP",
            help="outliers, zeros, zeros=COLUMN,COLUMN, impute or scale. Repeatable: the steps "
            "are fitted on each training fold in the order given.",
        ),
    ] = None,
) -> Design:
    return Design(folds, repeats, seed, stratify, noise, tuple(preprocess or ()))


def compare(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="ARFF or CSV files.")],
    *,
    learners: options.Learners = None,
    filters: options.Filters = None,
    window: options.Window = 1000,
    freeze: Annotated[
        bool, typer.Option("--freeze", help="MDEM does not learn from its own predictions.")
    ] = False,
    design: Annotated[Design, Group(_design)],
    against: options.Against = None,
    alpha: options.Alpha = 0.05,
    output: Output,
    confusion: Annotated[bool, typer.Option("--confusion", help="Add confusion matrices.")] = False,
    per_class: Annotated[
        bool, typer.Option("--per-class", help="Add precision, recall and F1 by class.")
    ] = False,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every prediction to this CSV file.")
    ] = None,
    experimenter: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write each fold's results for Weka's Experimenter."),
    ] = None,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Cross-validate learners and print the comparison table."""
    from mdem_ref.evaluation.crossval.run import load_datasets, run_comparison
    from mdem_ref.evaluation.lineup import Lineup
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.reporting.formats.csv import csv_text
    from mdem_ref.reporting.tables.comparison import comparison_document

    output.check(data, predictions, experimenter)
    datasets = load_datasets(list(dict.fromkeys(data)), reading)
    lineup = Lineup.parse(learners, filters, window, freeze)
    with progress_bar("Cross-validating") as progress:
        comparison = run_comparison(
            datasets,
            lineup,
            design,
            against=against,
            alpha=alpha,
            keep_predictions=predictions is not None,
            jobs=jobs,
            progress=progress,
        )
    output.show(comparison_document(comparison, confusion, per_class))
    results = [standing.result for standing in comparison.standings]
    if experimenter:
        write_text(experimenter, results_arff(r for result in results for r in result.records))
    if predictions and not all(result.error for result in results):
        made = comparison.predictions
        write_text(predictions, csv_text(list(made.columns), made.itertuples(index=False)))
    exit_if_any_failed((result.label, result.dataset, result.error) for result in results)
