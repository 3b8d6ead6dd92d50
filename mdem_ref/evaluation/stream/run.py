"""`stream`: tests learners on each row in file order, and then trains them on it."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Literal

from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import compile_from_now
from mdem_ref.core.threads import ThreadPool, one_thread
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.examples import Examples
from mdem_ref.data.limits import CHUNK_ROWS
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import Source, example_chunks
from mdem_ref.data.text.lines import is_pipe
from mdem_ref.evaluation.design import Progress
from mdem_ref.evaluation.lineup import Entry, Learners, column_options
from mdem_ref.evaluation.metrics import (
    USUAL_METRICS,
    Metric,
    check_metrics,
    choose_metrics,
    need_scores,
)
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.loop import StreamLoop
from mdem_ref.evaluation.stream.predictions import predicted_rows
from mdem_ref.evaluation.stream.result import StreamComparison

_SMALL_CHUNK_ROWS = 250
_CHUNKS_AHEAD = 4
_BLOCK_SECONDS = 0.5


def stream(
    data: Source,
    learners: Learners = None,
    *,
    filters: str | Sequence[str] | None = None,
    window: int | Literal["auto"] = StreamDesign.window,
    refit: int = StreamDesign.refit,
    noise: float = 0.0,
    attribute_noise: float = 0.0,
    seed: int = StreamDesign.seed,
    warm_up: int | None = None,
    delay: int = StreamDesign.delay,
    class_column: str | int = ReadOptions.class_column,
    ignore: str | Sequence[str] = (),
    keep_ids: bool = False,
    jobs: int | None = None,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    costs: Any = None,
) -> StreamComparison:
    """Test each learner behind each filter on every row, and then train it on that row.

    `data` is a file, a Dataset or a DataFrame. The other arguments are the options of
    `mdem stream`. A learner that fails gets its cause in the table's `error` column.

    >>> list(stream("arff/drift.arff", "mdem1", filters="local").table["learner"])
    ['majority', 'no-change', 'mdem1']
    """
    design = StreamDesign(window, refit, attribute_noise, warm_up, delay, noise=noise, seed=seed)
    options = column_options(class_column, ignore, keep_ids, learners)
    chunks, _ = open_stream(data, options)
    lineup = design.lineup(learners, filters)
    return run_stream(chunks, lineup, design, metrics=choose_metrics(metrics, costs), jobs=jobs)


def open_stream(source: Source, options: ReadOptions) -> tuple[Iterator[Examples], int | None]:
    """The chunks, and how many rows they hold if a short look ahead can tell."""
    options = replace(options, up_to_fault=True)
    if isinstance(source, str | os.PathLike) and is_pipe(source):
        return example_chunks(source, replace(options, live=("arff",))), None
    chunks = example_chunks(source, options)
    try:
        ahead = list(islice(chunks, _CHUNKS_AHEAD))
    except DataError:  # In small chunks, the rows before the bad one still get their table.
        chunks = example_chunks(source, options, _SMALL_CHUNK_ROWS)
        return chain([next(chunks)], chunks), None
    return chain(iter(ahead), chunks), sum(map(len, ahead)) if len(ahead) < _CHUNKS_AHEAD else None


def run_stream(
    chunks: Iterable[Examples],
    lineup: Sequence[Entry],
    design: StreamDesign,
    *,
    metrics: Sequence[Metric] = USUAL_METRICS,
    keep_answers: bool = False,
    jobs: int | None = None,
    total: int | None = None,
    progress: Progress = lambda done, total: None,
    interrupted: Callable[[StreamComparison], None] | None = None,
    answered: Callable[[Dataset], None] | None = None,
) -> StreamComparison:
    """After Ctrl-C or a bad row, `interrupted` gets the outcome of the rows so far.

    `answered` gets each row's predictions, as they are made.
    """

    def outcome(loop: StreamLoop) -> StreamComparison:
        rows = [
            design.row(entry.blank_row(loop.schema.name, design.noise), [record], metrics)
            for entry, record in zip(lineup, loop.finish(), strict=True)
        ]
        return StreamComparison(loop.schema, design, Standings(rows, design, metrics))

    compile_from_now()
    loop, size = None, 100
    try:
        with one_thread(), ThreadPool(jobs) as pool:
            for chunk in chunks:
                if loop is None:
                    loop = design.start(chunk, lineup, keep_answers or need_scores(metrics))
                    check_metrics(metrics, chunk.schema.classes)
                while len(chunk):
                    # Blocks change no result. Large ones are cheaper, and small ones show progress.
                    began = time.monotonic()
                    steps = loop.advance(block := chunk.take(slice(size)), pool)
                    if answered:
                        answered(predicted_rows(block, loop.rows, lineup, steps))
                    chunk = chunk.take(slice(size, None))
                    is_quick = time.monotonic() - began < _BLOCK_SECONDS
                    size = min(2 * size, CHUNK_ROWS) if is_quick else max(size // 2, 100)
                    progress(loop.rows, total)
    except (KeyboardInterrupt, DataError):
        if interrupted and loop and loop.rows > design.warm_up_of(loop.rows):
            with suppress(DataError):  # None of them may have a label.
                interrupted(outcome(loop))
        raise
    assert loop is not None  # A source always gives one chunk.
    design.check_length(loop.rows, loop.schema.name)
    return outcome(loop)
