"""`mdem curve`."""

from typing import Annotated

import mdem_ref
from mdem_ref.cli.console import progress_bar
from mdem_ref.cli.flags import DataFile, Java
from mdem_ref.cli.nightly import Log, finish
from mdem_ref.cli.output import SHAPING, Destination, output_flags
from mdem_ref.evaluation.options import CurveOptions


def curve(
    data: DataFile,
    options: CurveOptions,
    output: Annotated[Destination, output_flags("plot", *SHAPING)],
    log: Log,
    java: Java,
) -> None:
    """Compare learners as training rows, or wrong labels, increase."""
    from mdem_ref.evaluation.metrics import with_chosen_metrics
    from mdem_ref.reporting.tables.curves import check_curve_columns, curves_document

    output.check([data, options.test, options.costs])
    options = with_chosen_metrics(options)
    check_curve_columns(output.tables, options.metrics)
    with progress_bar("Cross-validating") as progress:
        curves = mdem_ref.curve(data, **options.keywords(progress=progress))
    output.show(curves_document(curves, output.tables))
    finish(log, [row for point in curves.points for row in point.rows])
