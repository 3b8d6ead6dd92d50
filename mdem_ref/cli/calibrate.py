"""`mdem calibrate`."""

from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.groups import Group
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.output import Output
from mdem_ref.evaluation.calibration.design import CalibrationDesign


def _design(
    measure: Annotated[
        str, typer.Option(metavar="NAME", help="accuracy, kappa, f1 or roc.")
    ] = CalibrationDesign.measure,
    rows: Annotated[
        int, typer.Option(metavar="N", help="The most rows in the largest sample.")
    ] = CalibrationDesign.rows,
    test_rows: Annotated[
        int, typer.Option(metavar="N", help="Rows held out for testing; fewer of a short file.")
    ] = CalibrationDesign.test_rows,
    floor: Annotated[
        float | None,
        typer.Option(
            metavar="SCORE",
            help="Absolute sizes: shrink the window from --rows until the measure falls below "
            "this, as in 75.",
        ),
    ] = None,
    filter_spec: Annotated[
        str,
        typer.Option(
            "--filter", metavar="SPEC", help="Filter each sample: none, local, global or auto."
        ),
    ] = CalibrationDesign.filter,
    noise: options.Noise = 0.0,
    attribute_noise: options.AttributeNoise = 0.0,
    seed: options.Seed = CalibrationDesign.seed,
) -> CalibrationDesign:
    return CalibrationDesign(
        measure, rows, test_rows, floor, filter_spec, noise, attribute_noise, seed
    )


def calibrate(
    data: options.Data,
    *,
    learners: Annotated[
        list[str] | None,
        typer.Option(
            "--learner",
            "-l",
            metavar="SPEC",
            help="As for compare. Repeatable. By default J48, NB, IBk and DecisionTable.",
        ),
    ] = None,
    design: Annotated[CalibrationDesign, Group(_design)],
    output: Output,
    plot: options.Plot = None,
    points: Annotated[bool, typer.Option("--points", help="Add each measured point.")] = False,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Choose IPPM's window from accuracy and time on samples."""
    from mdem_ref.data.selection import example_chunks
    from mdem_ref.evaluation.calibration.run import calibration_learners, run_calibration
    from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart
    from mdem_ref.reporting.tables.calibration import calibration_document

    output.check([data], plot)
    if plot:
        check_chart_file(plot)
    chunks, named = example_chunks(data, reading), calibration_learners(learners)
    with progress_bar("Calibrating") as progress:
        calibration = run_calibration(chunks, named, design, jobs=jobs, progress=progress)
    document = calibration_document(calibration, points)
    output.show(document)
    if plot:
        save_chart(document.charts[0], plot)
    exit_if_any_failed((c.learner, calibration.dataset, c.error) for c in calibration.curves)
