"""`mdem report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli.flags import Confusion, Experimenter
from mdem_ref.cli.nightly import Log, finish
from mdem_ref.cli.output import SHAPING, TESTS, Destination, output_flags
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import write_text
from mdem_ref.core.options import Option
from mdem_ref.core.shell import shell_command
from mdem_ref.evaluation.options import StandingOptions
from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart


def report(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder of mdem run, or a results file of Weka's Experimenter."
        ),
    ],
    *,
    options: StandingOptions,
    output: Annotated[Destination, output_flags(*SHAPING, *TESTS, "sd", "mean")],
    confusion: Confusion = False,
    plot: Annotated[
        Path | None, Option("Draw the critical-difference diagram, as .png, .svg or .pdf.", "FILE")
    ] = None,
    experimenter: Experimenter = None,
    log: Log,
) -> None:
    """Report on a run, finished or not, with tests over datasets."""
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.experiments import store
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.experiments.stored_grid import read_run
    from mdem_ref.reporting.tables.grid import grid_document, rank_diagram
    from mdem_ref.reporting.tables.ranks import withheld

    if source.name == store.FILE_NAME:
        source = source.parent
    output.check([source, source / store.FILE_NAME, options.costs], plot, experimenter)
    if plot:
        check_chart_file(plot)
    metrics = choose_metrics(options.metrics, options.costs)
    wants_answers = output.format == "html" or bool(experimenter)
    commands = [["mdem", *sys.argv[1:]]]
    if source.is_dir():
        grid = read_run(source, metrics, answers=wants_answers)
        commands.insert(0, ["mdem", "run", str(grid.job), "-o", str(source)])
    elif source.exists():
        from mdem_ref.experiments.experimenter_reader import read_experimenter

        grid = read_experimenter(source, metrics)
    else:
        raise DataError("there is no such folder or file.", str(source))
    if experimenter and (grid.design is None or grid.design.command != "compare"):
        raise DataError("--experimenter needs the folder of a run of cross-validation.")
    levels = list(grid.levels(options.against, options.alpha, options.rope))
    rerun = " && ".join(map(shell_command, commands))
    output.show(grid_document(grid, levels, confusion, rerun, output.tables))
    if experimenter:
        write_text(experimenter, results_arff(grid.rows))
    if plot and (diagram := rank_diagram(levels)):
        save_chart(diagram, plot)
    elif plot:
        warn(f"it is not drawn. {withheld(levels[0])}", str(plot))
    if lacking := sum(cell.status in ("partial", "missing") for cell in grid.rows):
        warn(f"{lacking:,} of {len(grid.rows):,} cells are unfinished.", str(source))
    finish(log, grid.rows)
