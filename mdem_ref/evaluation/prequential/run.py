"""`stream`: tests learners on each row in file order, and then trains them on it."""

import os
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.options import keywords_from
from mdem_ref.base.schema import Examples
from mdem_ref.data.noise import occurring_classes
from mdem_ref.data.selection import Source, example_chunks
from mdem_ref.evaluation.design import reading_for
from mdem_ref.evaluation.lineup import Entry, Learners
from mdem_ref.evaluation.metrics import check_metrics, choose_metrics, need_scores
from mdem_ref.evaluation.options import StreamOptions
from mdem_ref.evaluation.prequential.design import Prequential, StreamComparison
from mdem_ref.evaluation.prequential.loop import StreamLoop
from mdem_ref.evaluation.prequential.pipeline import Step
from mdem_ref.evaluation.standings import Standings, for_rare_class
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.io.lines import is_pipe
from mdem_ref.io.options import ReadOptions
from mdem_ref.runtime.kernels import compile_from_now
from mdem_ref.runtime.threads import ThreadPool, one_thread

_SMALL_CHUNK_ROWS = 250
_CHUNKS_AHEAD = 4
_BLOCK_SECONDS = 0.5
_PLAIN = StreamOptions()


def predicted_rows(
    truth: Examples, last_row: int, lineup: Sequence[Entry], steps: Sequence[Step | None]
) -> Dataset:
    """Each row's number and class, and what each entry predicted before it learned that class."""
    name, classes = truth.schema.name, truth.schema.classes
    numbers = np.arange(last_row - len(truth), last_row) + 1
    columns: list[tuple[Attribute, Any]] = [
        (Attribute("row"), numbers.astype(np.float64)),
        (Attribute("actual", "nominal", classes), truth.y),
    ]
    for entry, step in zip(lineup, steps, strict=False):
        codes = step.prediction.codes if step else np.full(len(truth), NO_LABEL)
        columns.append((Attribute(entry.label, "nominal", classes), codes))
    return Dataset(pd.DataFrame(), (), np.ones(len(truth)), name, name, numbers).arranged(columns)


@keywords_from(StreamOptions)
def stream(data: Any, learners: Learners = None, **keywords: Any) -> StreamComparison:
    """Test each learner behind each filter on every row, and then train it on that row.

    `data` is one dataset, and it and `learners` are as for `compare`. A learner that fails gets its
    cause in the table's `error` column.

    >>> list(stream("arff/drift.arff", "mdem1", filters="local").table["learner"])
    ['majority', 'no-change', 'mdem1']
    """
    options = StreamOptions(learners=learners, **keywords)
    design = Prequential.of(options)
    chunks, total = _opened(data, reading := reading_for(options, data))
    classes = _classes_ahead(data, reading) if design.noise else None
    result = run_stream(chunks, design.lineup_of(options), design, options, total, classes)
    return result.made_from(data, options.costs, *options.noise_files)


def _classes_ahead(source: Source, options: ReadOptions) -> Ints | None:
    """The classes that occur, if a reading of its own can tell. A pipe allows only one."""
    if not (isinstance(source, str | os.PathLike) and is_pipe(source)):
        with suppress(DataError), warnings.catch_warnings(action="ignore", category=DataWarning):
            return occurring_classes(example_chunks(source, options))
    return None


def _opened(source: Source, options: ReadOptions) -> tuple[Iterator[Examples], int | None]:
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
    design: Prequential,
    options: StreamOptions = _PLAIN,
    total: int | None = None,
    classes: Ints | None = None,
) -> StreamComparison:
    """Each entry along the chunks, which hold `total` rows of these `classes` if that is known.

    The options say what is measured, and who is told of it on the way.
    """
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    keep_answers = options.keep_scores or need_scores(metrics)

    def outcome(loop: StreamLoop) -> StreamComparison:
        rows = [
            design.row(entry.blank_row(loop.schema, design.noise), [record], metrics)
            for entry, record in zip(lineup, loop.finish(), strict=True)
        ]
        shown = metrics if options.metrics else for_rare_class(metrics, rows)
        return StreamComparison(loop.schema, design, Standings(rows, design, shown))

    compile_from_now()
    loop, size = None, 100
    try:
        with one_thread(), ThreadPool(options.jobs) as pool:
            for chunk in design.with_words(chunks):
                if loop is None:
                    loop = StreamLoop(chunk, lineup, design, keep_answers, classes)
                    check_metrics(metrics, chunk.schema.classes)
                while len(chunk):
                    # Blocks change no result. Large ones are cheaper, and small ones show progress.
                    began = time.monotonic()
                    steps = loop.advance(block := chunk.take(slice(size)), pool)
                    if options.on_predictions:
                        options.on_predictions(predicted_rows(block, loop.rows, lineup, steps))
                    chunk = chunk.take(slice(size, None))
                    is_quick = time.monotonic() - began < _BLOCK_SECONDS
                    size = min(2 * size, CHUNK_ROWS) if is_quick else max(size // 2, 100)
                    options.progress(loop.rows, total)
    except (KeyboardInterrupt, DataError):
        if options.on_interrupt and loop and loop.rows > design.warm_up_of(loop.rows):
            with suppress(DataError):  # None of them may have a label.
                options.on_interrupt(outcome(loop))
        raise
    assert loop is not None  # A source always gives one chunk.
    design.check_length(loop.rows, loop.schema.name)
    return outcome(loop)
