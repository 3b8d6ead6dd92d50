from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdem_ref.cli.console import note
from mdem_ref.cli.data_options import DataFile, DataFormat, KeepFormulas, Reading, check_outputs
from mdem_ref.cli.options import FILTER_HELP
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError, warn
from mdem_ref.data.options import DataOptions

if TYPE_CHECKING:
    from mdem_ref.data.dataset import Dataset
    from mdem_ref.jobs.clean import Cleaner

DEFAULT_FILTER = "auto"


def clean(
    data: DataFile,
    output: Annotated[
        str,
        typer.Option(
            "--output", "-o", metavar="OUT", help="The kept rows, or - for standard output."
        ),
    ],
    reading: Reading,
    filter_spec: Annotated[
        str | None,
        typer.Option(
            "--filter",
            metavar="SPEC",
            help=f"{FILTER_HELP.removeprefix('none, ')} By default {DEFAULT_FILTER}.",
        ),
    ] = None,
    window: Annotated[
        int | None,
        typer.Option(min=1, metavar="ROWS", help="The filter's window. By default 1000."),
    ] = None,
    rejected: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Write the other rows, with lines, scores and labels."),
    ] = None,
    state: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Resume the filter from here if it exists, and save it."),
    ] = None,
    max_loss: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="SHARE", help="Write nothing if a class loses more."),
    ] = 0.5,
    force: Annotated[bool, typer.Option("--force", help="Write whatever a class loses.")] = False,
    to: DataFormat = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Write the rows whose labels IPPM trusts, in their order."""
    from mdem_ref.data.writing import choose_format, open_writer
    from mdem_ref.reporting.formats import render
    from mdem_ref.reporting.tables.cleaning import cleaning_document

    if state == "-":
        raise DataError("the state is kept in a file. Name one, such as --state filter.json.")
    check_outputs([data], output, rejected, state)
    cleaner, first, chunks = _start(data, reading, filter_spec, window, state)
    formats = {output: choose_format(output, to, "arff" if first.surveys is None else "csv")}
    if rejected:
        formats[rejected] = choose_format(rejected, None, "csv")
    with ExitStack() as stack:
        writers = [
            stack.enter_context(
                open_writer(path, name, keep_formulas=keep_formulas, hold_back=not force)
            )
            for path, name in formats.items()
        ]
        for chunk in chain([first], chunks):
            for write, rows in zip(writers, cleaner.split(chunk), strict=False):
                write(rows)
        _check(cleaner, 1 if force else max_loss, first.source)
    if state:
        cleaner.saved.save(state)
    summary = cleaning_document(cleaner)
    if {"-", "/dev/stdout"} & formats.keys():
        note(render(summary, "table").rstrip())
    else:
        Destination().show(summary)


def _start(
    data: str, reading: DataOptions, typed: str | None, window: int | None, state: str | None
) -> "tuple[Cleaner, Dataset, Iterator[Dataset]]":
    from mdem_ref.data.matching import KnownColumns
    from mdem_ref.data.reading import read_chunks
    from mdem_ref.jobs.clean import Cleaner
    from mdem_ref.jobs.saved import Saved, load_filter
    from mdem_ref.learners.filters import DEFAULT_WINDOW, FilterSpec

    saved = load_filter(state) if state and Path(state).exists() else None
    usual, usual_window = (
        (saved.spec, saved.estimator.window) if saved else (DEFAULT_FILTER, DEFAULT_WINDOW)
    )
    spec = FilterSpec.parse(typed or usual, window or usual_window)
    if (estimator := spec.build()) is None:
        raise DataError("clean needs a filter: auto, local or global. To copy a file, use convert.")
    if saved and repr(estimator) != repr(saved.estimator):
        raise DataError(
            f"this is the state of the filter {usual} with a window of {usual_window}. "
            "Leave out --filter and --window to resume it, or name another state file.",
            state,
        )
    chunks = read_chunks(data, saved.columns.reading(reading) if saved else reading)
    first = next(chunks)
    if not len(first):
        raise DataError("there are no rows to clean.", first.source)
    saved = saved or Saved(spec.name, estimator, KnownColumns.choose(first, reading))
    return Cleaner(saved), first, chunks


def _check(cleaner: "Cleaner", max_loss: float, source: str | None) -> None:
    if cleaner.order.looks_sorted:
        cause = "the rows look sorted by class, so the filter sees one class at a time."
        warn(f"{cause} Shuffle them first, unless their order is in time.", source)
    if len(cleaner.tallies) < 2:
        warn("fewer than two classes have rows. Check --class.", source)
    if losers := [tally for tally in cleaner.tallies if tally.loss > max_loss]:
        losses = "; ".join(
            f"{t.label!r} would lose {t.rejected:,} of its {t.rows:,} rows ({t.loss:.0%})"
            for t in losers[:10]
        )
        other = "" if cleaner.noise_rate is not None else "try --filter auto, "
        raise DataError(
            f"nothing was written: the class {losses}, more than {max_loss:.0%}. A filter can "
            f"mistake a small or hard class for noise. To go on, {other}raise --max-loss or add "
            "--force.",
            source,
        )
