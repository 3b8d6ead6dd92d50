"""`mdem stream` and `mdem calibrate`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import mdem_ref
from mdem_ref.base.errors import DataError
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Confusion, DataFile, Java
from mdem_ref.cli.nightly import Log, finish
from mdem_ref.cli.output import (
    SHAPING,
    Destination,
    exit_if_any_failed,
    is_piped,
    output_flags,
    tell,
)
from mdem_ref.evaluation.options import CalibrateOptions, StreamOptions
from mdem_ref.io.formats import choose_format
from mdem_ref.reporting.document import Document
from mdem_ref.reporting.formats import render
from mdem_ref.runtime.progress import phase


def stream(
    data: DataFile,
    *,
    options: StreamOptions,
    output: Annotated[Destination, output_flags("plot", "chart", *SHAPING)],
    smooth: Annotated[
        int | Literal["all"] | None,
        Option(
            "Each point of the plot covers this many of the latest rows, or all so far. "
            "By default the stream is cut into at most 80 stretches.",
            "ROWS|all",
            least=1,
        ),
    ] = None,
    points: Annotated[
        Path | None, Option("Save the plot's points, as .csv or .json.", "FILE")
    ] = None,
    confusion: Confusion = False,
    predictions: Annotated[
        str | None,
        Option(
            "Write each row's predictions. With -, they go to standard output as they are made, "
            "and the table to standard error.",
            "FILE",
        ),
    ] = None,
    log: Log,
    java: Java,
) -> None:
    """Test learners on each row in file order, then train them on it."""
    from mdem_ref.evaluation.costs import with_costs_read
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.io import writing
    from mdem_ref.reporting.tables.streams import stream_columns, stream_document

    def show_so_far(outcome: Any) -> None:
        """Shows the table on standard error, where no script takes it for a whole result."""
        tell(f"\nInterrupted. So far:\n\n{render(stream_document(outcome), 'table')}")

    output.check([data, options.costs, *options.noise_files], points, predictions)
    if points and points.suffix.lower() not in (".csv", ".json"):
        raise DataError("the name for --points must end in .csv or .json.", str(points))
    options = with_costs_read(options)
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    output.tables.check(stream_columns(metrics))
    writer: AbstractContextManager[Any] = nullcontext()
    if predictions:
        writer = writing.open_writer(predictions, choose_format(predictions, None, "csv"))
    with phase("streaming", " rows") as progress, writer as write:
        hooks = {"progress": progress, "on_predictions": write, "on_interrupt": show_so_far}
        keywords = options.keywords(keep_scores=output.needs_scores, **hooks)
        outcome = mdem_ref.stream(data, **keywords)
    log.job.counts["rows"] = outcome.rows[0].figures["rows"]
    document = stream_document(outcome, confusion, smooth, output.tables)
    output.show(document, aside=is_piped(predictions))
    if points:
        records: Any = outcome.points(smooth).to_dict("records")
        Destination(points.suffix[1:].lower(), points).show(Document("Points", [], records))
    finish(log, outcome.rows)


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
    from mdem_ref.reporting.tables.window_size import window_size_columns, window_size_document

    output.check([data, *options.noise_files])
    output.tables.check(window_size_columns(options.floor, options.rows))
    with phase("calibrating") as progress:
        found = mdem_ref.calibrate(data, **options.keywords(progress=progress))
    log.job.counts["class_column"] = found.class_column
    output.show(window_size_document(found, points, output.tables))
    exit_if_any_failed((curve.learner, found.dataset, curve.error) for curve in found.curves)
