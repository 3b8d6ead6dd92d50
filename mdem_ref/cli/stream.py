"""`mdem stream`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar, tell
from mdem_ref.cli.data_options import Reading, check_outputs
from mdem_ref.cli.groups import Group
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import Log, row_counts
from mdem_ref.cli.output import Output
from mdem_ref.core.errors import DataError
from mdem_ref.core.files import write_text
from mdem_ref.evaluation.defaults import DEFAULT_REFIT, DEFAULT_SEED
from mdem_ref.learners.settings import DEFAULT_WINDOW

if TYPE_CHECKING:
    from mdem_ref.evaluation.stream.design import StreamDesign
    from mdem_ref.evaluation.stream.result import StreamComparison


def _number_or_word(text: str) -> Any:
    return int(text) if text.isdecimal() else text.lower()


def _design(
    window: Annotated[
        str,
        typer.Option(
            metavar="ROWS|auto",
            help="The rows that the filter, and a lazy or refitted learner, hold. "
            "auto calibrates on the first 1,000 rows, and again when accuracy drops.",
        ),
    ] = str(DEFAULT_WINDOW),
    refit: Annotated[
        int,
        typer.Option(
            metavar="N", help="Refit a learner that cannot update every N rows. The paper has 1."
        ),
    ] = DEFAULT_REFIT,
    noise: options.Noise = 0.0,
    attribute_noise: options.AttributeNoise = 0.0,
    seed: options.Seed = DEFAULT_SEED,
    warm_up: Annotated[
        int | None,
        typer.Option(
            metavar="ROWS",
            help="The first rows, which are not scored. By default 1,000, or a fifth of a short "
            "stream.",
        ),
    ] = None,
    delay: Annotated[
        int,
        typer.Option(
            metavar="ROWS", help="A row's label arrives after this many more rows are predicted."
        ),
    ] = 0,
) -> "StreamDesign":
    from mdem_ref.evaluation.stream.design import StreamDesign

    size = _number_or_word(window)
    return StreamDesign(size, refit, attribute_noise, warm_up, delay, noise=noise, seed=seed)


def stream(
    data: options.Data,
    *,
    learners: Annotated[
        list[str] | None,
        typer.Option(
            "--learner",
            "-l",
            metavar="SPEC",
            help="As for compare. Repeatable. By default mdem1 to mdem4, mdem-drift, J48, NB, "
            "IBk, DecisionTable and SMO. KStar, LWL and MLP are slow, and run when named, as do "
            "River's, such as river:ARFClassifier.",
        ),
    ] = None,
    filters: options.Filters = None,
    design: Annotated["StreamDesign", Group(_design)],
    metrics: options.Metrics = None,
    costs: options.Costs = None,
    output: Output,
    plot: options.Plot = None,
    smooth: Annotated[
        str | None,
        typer.Option(
            metavar="ROWS|all",
            help="Each point of the plot covers this many of the latest rows, or all so far. "
            "By default the stream is cut into at most 80 stretches.",
        ),
    ] = None,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the plot's points, as .csv or .json.")
    ] = None,
    confusion: options.Confusion = False,
    log: Log,
    reading: Reading,
    predictions: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Write each row's predictions. With -, they go to standard output as they are "
            "made, and the table to standard error.",
        ),
    ] = None,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Test learners on each row in file order, then train them on it."""
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.evaluation.stream.history import check_smoothing
    from mdem_ref.evaluation.stream.run import open_stream, run_stream
    from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart
    from mdem_ref.reporting.tables.stream import stream_document

    output.check([data, *filter(None, [costs])], plot, points)
    if points and points.suffix.lower() not in (".csv", ".json"):
        raise DataError("the name for --points must end in .csv or .json.", str(points))
    check_smoothing(smoothing := None if smooth is None else _number_or_word(smooth))
    if plot:
        check_chart_file(plot)
    others = map(str, filter(None, [output.path, plot, points]))
    check_outputs([data, *filter(None, [costs])], predictions, *others)
    chunks, total = open_stream(data, reading)
    with options.loading_kernels(learners, filters):
        lineup = design.lineup(learners, filters)
    with progress_bar("Streaming") as progress, _writer(predictions) as answered:
        outcome = run_stream(
            chunks,
            lineup,
            design,
            metrics=choose_metrics(metrics, costs),
            keep_answers=output.format == "html",
            jobs=jobs,
            total=total,
            progress=progress,
            answered=answered,
            interrupted=_so_far,
        )
    log.job.counts = {"rows": outcome.rows[0].figures["rows"], **row_counts(outcome.rows)}
    document = stream_document(outcome, confusion, smoothing)
    output.show(document, aside=predictions in ("-", "/dev/stdout"))
    if plot:
        save_chart(document.charts[0], plot)
    if points:
        _save_points(outcome.points(smoothing).to_dict("records"), points)
    exit_if_any_failed((each.label, each.dataset, each.error) for each in outcome.rows)


def _save_points(records: Any, path: Path) -> None:
    from mdem_ref.reporting.document import Document
    from mdem_ref.reporting.formats import render

    write_text(path, render(Document("Points", [], records), path.suffix[1:].lower()))


def _writer(path: str | None) -> AbstractContextManager[Any]:
    from mdem_ref.data.writing import choose_format, open_writer

    return open_writer(path, choose_format(path, None, "csv")) if path else nullcontext()


def _so_far(outcome: "StreamComparison") -> None:
    """After Ctrl-C or a bad row. On standard error, no script can take it for a whole result."""
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.stream import stream_document

    tell(f"\nInterrupted. So far:\n\n{render(stream_document(outcome), 'table')}")
