"""`mdem calibrate`."""

from typing import Annotated

import mdem_ref
from mdem_ref.cli.console import exit_if_any_failed, progress_bar
from mdem_ref.cli.flags import DataFile, Java
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import SHAPING, Destination, output_flags
from mdem_ref.core.options import Option
from mdem_ref.evaluation.options import CalibrateOptions


def calibrate(
    data: DataFile,
    *,
    options: CalibrateOptions,
    output: Annotated[Destination, output_flags("plot", *SHAPING)],
    points: Annotated[bool, Option("Add each measured point.")] = False,
    log: Log,
    java: Java,
) -> None:
    """Choose IPPM's window from accuracy and time on samples."""
    from mdem_ref.reporting.tables.calibration import window_size_columns, window_size_document

    output.check([data])
    output.tables.check(window_size_columns(options.floor, options.rows))
    with progress_bar("Calibrating") as progress:
        found = mdem_ref.calibrate(data, **options.keywords(progress=progress))
    output.show(window_size_document(found, points, output.tables))
    exit_if_any_failed((curve.learner, found.dataset, curve.error) for curve in found.curves)
