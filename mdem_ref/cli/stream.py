"""`mdem stream`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, note, progress_bar
from mdem_ref.cli.data_options import Reading
from mdem_ref.cli.groups import Group
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.output import Output
from mdem_ref.evaluation.defaults import DEFAULT_REFIT, DEFAULT_SEED
from mdem_ref.learners.settings import DEFAULT_WINDOW

if TYPE_CHECKING:
    from mdem_ref.evaluation.stream.design import StreamDesign
    from mdem_ref.evaluation.stream.result import StreamComparison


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
) -> "StreamDesign":
    from mdem_ref.evaluation.stream.design import StreamDesign

    size: Any = int(window) if window.isdecimal() else window.lower()
    return StreamDesign(size, refit, attribute_noise, warm_up, noise=noise, seed=seed)


def stream(
    data: options.Data,
    *,
    learners: Annotated[
        list[str] | None,
        typer.Option(
            "--learner",
            "-l",
            metavar="SPEC",
            help="As for compare. Repeatable. By default mdem1 to mdem4, J48, NB, IBk, "
            "DecisionTable and SMO. KStar, LWL and MLP are slow, and run when named.",
        ),
    ] = None,
    filters: options.Filters = None,
    design: Annotated["StreamDesign", Group(_design)],
    metrics: options.Metrics = None,
    costs: options.Costs = None,
    output: Output,
    plot: options.Plot = None,
    confusion: options.Confusion = False,
    reading: Reading,
    jobs: options.Jobs = None,
    java: Java,
) -> None:
    """Test learners on each row in file order, then train them on it."""
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.evaluation.stream.run import open_stream, run_stream
    from mdem_ref.reporting.charts.drawing import check_chart_file, save_chart
    from mdem_ref.reporting.tables.stream import stream_document

    output.check([data, *filter(None, [costs])], plot)
    if plot:
        check_chart_file(plot)
    chunks, total = open_stream(data, reading)
    lineup = design.lineup(learners, filters)
    with progress_bar("Streaming") as progress:
        outcome = run_stream(
            chunks,
            lineup,
            design,
            metrics=choose_metrics(metrics, costs),
            keep_answers=output.format == "html",
            jobs=jobs,
            total=total,
            progress=progress,
            interrupted=_so_far,
        )
    document = stream_document(outcome, confusion)
    output.show(document)
    if plot:
        save_chart(document.charts[0], plot)
    exit_if_any_failed((each.label, each.dataset, each.error) for each in outcome.rows)


def _so_far(outcome: "StreamComparison") -> None:
    """After Ctrl-C or a bad row. On standard error, no script can take it for a whole result."""
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.stream import stream_document

    note(f"\nInterrupted. So far:\n\n{render(stream_document(outcome), 'table')}")
