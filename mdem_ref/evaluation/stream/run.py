"""`stream`: tests learners on each row in file order, and then trains them on it."""

import operator
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from mdem_ref.core.errors import DataError
from mdem_ref.core.files import StrPath
from mdem_ref.core.kernels import blocks, expect_work
from mdem_ref.core.threads import ThreadPool, one_thread
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.limits import CHUNK_ROWS
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import Source, example_chunks
from mdem_ref.data.text.lines import STANDARD_INPUT
from mdem_ref.evaluation.crossval.fold import MAX_CLASSES
from mdem_ref.evaluation.crossval.run import Progress
from mdem_ref.evaluation.lineup import Entry, Lineup, as_list
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.loop import StreamRun
from mdem_ref.evaluation.stream.record import StreamRecord
from mdem_ref.evaluation.stream.result import StreamComparison
from mdem_ref.learners.baselines import MAJORITY, NO_CHANGE, NoChange
from mdem_ref.learners.filters import NO_FILTER, FilterSpec
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.registry import create_learner, default_learners

SLOW_LEARNERS = ("KStar", "LWL", "MLP")  # Each takes minutes on 45,000 rows.
_PIPE_CHUNK_ROWS = 1000
_CHUNKS_AHEAD = 4
_BLOCK_SECONDS = 0.5


def stream(
    data: Source,
    learners: str | Sequence[str] | None = None,
    *,
    filters: str | Sequence[str] | None = None,
    window: int | Literal["auto"] = StreamDesign.window,
    refit: int = StreamDesign.refit,
    noise: float = 0.0,
    attribute_noise: float = 0.0,
    seed: int = StreamDesign.seed,
    warm_up: int | None = None,
    class_column: str | int = DataOptions.class_column,
    ignore: str | Sequence[str] = (),
    jobs: int | None = None,
) -> StreamComparison:
    """Test each learner behind each filter on every row, and then train it on that row.

    `data` is a file, a Dataset or a DataFrame. The other arguments are the options of
    `mdem stream`. A learner that fails gets its cause in the table's `error` column.

    >>> list(stream("arff/drift.arff", "mdem1", filters="local").table["learner"])
    ['majority', 'no-change', 'mdem1']
    """
    design = StreamDesign(window, refit, noise, attribute_noise, seed, warm_up)
    options = DataOptions(class_column=str(class_column), ignore=tuple(as_list(ignore)))
    chunks, _ = open_stream(data, options)
    return run_stream(chunks, stream_lineup(learners, filters), design, jobs=jobs)


def stream_one(data: Examples, learner: str, filter: str, design: StreamDesign) -> StreamRecord:
    """One row of the table, with the figures that it has there. Runs on the calling thread."""
    entry = Entry(learner, stream_learner(learner), FilterSpec.parse(filter))
    run = _start(data, Lineup((entry,)), design)
    expect_work(data.X.size)
    for span in blocks(len(data), CHUNK_ROWS):
        run.advance(data.take(span), lambda tasks: [task() for task in tasks])
    return run.finish()[0]


def default_stream_learners() -> list[str]:
    return default_learners("stream")


def stream_learner(spec: str) -> Learner:
    return NoChange() if spec.lower() == NO_CHANGE else create_learner(spec, freeze=True)


def stream_lineup(
    learners: str | Sequence[str] | None, filters: str | Sequence[str] | None
) -> Lineup:
    """The two baselines, then each learner behind each filter."""
    specs = dict.fromkeys(map(FilterSpec.parse, as_list(filters or NO_FILTER)))
    made = {name: stream_learner(name) for name in as_list(learners or default_stream_learners())}
    entries = [Entry(name, learner, spec) for name, learner in made.items() for spec in specs]
    asked = {entry.label.lower() for entry in entries}
    baselines = (name for name in (MAJORITY, NO_CHANGE) if name not in asked)
    return Lineup((*(Entry(n, stream_learner(n), FilterSpec()) for n in baselines), *entries))


def open_stream(source: Source, options: DataOptions) -> tuple[Iterator[Examples], int | None]:
    """The chunks, and how many rows they hold if a short look ahead can tell."""
    if isinstance(source, str | os.PathLike) and _is_pipe(source):
        return example_chunks(source, options, _PIPE_CHUNK_ROWS), None
    chunks = example_chunks(source, options)
    ahead = list(islice(chunks, _CHUNKS_AHEAD))
    return chain(iter(ahead), chunks), sum(map(len, ahead)) if len(ahead) < _CHUNKS_AHEAD else None


def _is_pipe(path: StrPath) -> bool:
    return os.fspath(path) == STANDARD_INPUT or Path(path).is_fifo()


def run_stream(
    chunks: Iterable[Examples],
    lineup: Lineup,
    design: StreamDesign,
    *,
    jobs: int | None = None,
    total: int | None = None,
    progress: Progress = lambda done, total: None,
    interrupted: Callable[[StreamComparison], None] | None = None,
) -> StreamComparison:
    """After Ctrl-C, `interrupted` gets the outcome of the rows that every learner had finished."""
    run, size = None, 100
    try:
        with one_thread(), ThreadPool(jobs) as pool:
            for chunk in chunks:
                run = run or _start(chunk, lineup, design)
                expect_work(chunk.X.size * len(lineup.entries))
                while len(chunk):
                    # Blocks change no result. Large ones are cheaper, and small ones show progress.
                    began = time.monotonic()
                    run.advance(
                        chunk.take(slice(size)), lambda tasks: pool.map(operator.call, tasks)
                    )
                    chunk = chunk.take(slice(size, None))
                    is_quick = time.monotonic() - began < _BLOCK_SECONDS
                    size = min(2 * size, CHUNK_ROWS) if is_quick else max(size // 2, 100)
                    progress(run.rows, total)
    except KeyboardInterrupt:
        if interrupted and run and run.rows > design.warm_up_of(run.rows):
            interrupted(StreamComparison(run.schema, design, run.finish()))
        raise
    assert run is not None  # A source always gives one chunk.
    return StreamComparison(run.schema, design, run.finish())


def _start(first: Examples, lineup: Lineup, design: StreamDesign) -> StreamRun:
    check_classes(first.schema)
    sized = (
        replace(entry, filter=FilterSpec.parse(entry.filter.name, design.first_window))
        for entry in lineup.entries
    )
    Lineup(tuple(sized)).check_filters(first)
    return StreamRun(first.schema, lineup.entries, design)


def check_classes(schema: Schema) -> None:
    if not 2 <= len(schema.classes) <= MAX_CLASSES:
        raise DataError(
            f"the class {schema.target.name!r} needs from 2 to {MAX_CLASSES:,} labels, and has "
            f"{len(schema.classes):,}. Choose another column with --class.",
            schema.name,
        )
