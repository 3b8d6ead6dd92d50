"""One learner behind one filter, moved along a stream a block of rows at a time."""

import threading
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema, joined, learnable
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.stream.delay import Backlog
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.online import start_online
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.timing import Stopwatch


@dataclass(frozen=True)
class Block:
    """Rows as filters and learners get them. The true labels are not among them."""

    train: Examples  # With any noise.
    clean: Floats  # The values that are predicted from.
    scrambled: Bools  # Where the two differ.

    @classmethod
    def of(cls, rows: Examples) -> Self:
        return cls(rows, rows.X, np.zeros(len(rows), dtype=np.bool_))

    def __len__(self) -> int:
        return len(self.train)

    def take(self, rows: slice) -> Self:
        return type(self)(self.train.take(rows), self.clean[rows], self.scrambled[rows])


class Step(NamedTuple):
    """What a pipeline made of a block."""

    prediction: Prediction
    keep: Bools
    seconds: float
    # Rows that revealed a change of concept, from the block's first as 0. Late labels can make
    # them negative.
    changes: tuple[int, ...] = ()


class Schedule(NamedTuple):
    """How much a pipeline remembers, and when it learns, in rows."""

    window: int  # The first one, if it is automatic.
    refit: int
    delay: int
    is_automatic: bool


class TimedFilter:
    """Says which rows of a block to keep, and how many seconds that took."""

    def __init__(self, spec: FilterSpec, schema: Schema) -> None:
        self._filter = spec.start(schema)

    def __call__(self, block: Block) -> tuple[Bools, float]:
        watch = Stopwatch()
        with watch.running():
            keep = verdicts(self._filter, block.train)
        return keep, watch.seconds


class SharedFilter(TimedFilter):
    """For several pipelines: it judges each block once."""

    def __init__(self, spec: FilterSpec, schema: Schema) -> None:
        super().__init__(spec, schema)
        self._lock = threading.Lock()
        self._latest: tuple[Block, Bools, float] | None = None

    def __call__(self, block: Block) -> tuple[Bools, float]:
        with self._lock:
            if self._latest is None or self._latest[0] is not block:
                self._latest = block, *super().__call__(block)
            return self._latest[1:]


class Pipeline:
    """A filter and a model. The filter judges a row at once, and its verdict waits with the label.

    `shared` is the entry's filter, if other pipelines use it too.
    """

    def __init__(
        self, entry: Entry, schema: Schema, schedule: Schedule, shared: TimedFilter | None = None
    ) -> None:
        learner, (window, refit, delay, _) = entry.learner.learner, schedule
        self._judge = shared or TimedFilter(entry.filter.with_window(window), schema)
        self._backlog, self._learned = Backlog(delay), 0
        learner = learner.with_delay(delay) if delay else learner
        self.model = start_online(learner, schema, window, refit)
        self.method = self.model.method
        self.windows: tuple[tuple[int, int], ...] = ()  # Only an AutoWindow chooses any.

    def step(self, block: Block, *, test: bool = True) -> Step:
        """Predict the rows, unless `test` is false, and learn those whose labels arrive."""
        keep, filtering = self._judge(block)
        arrived, learn = self._backlog.exchange(block.train, keep)
        if not test:
            rows = arrived, learn, np.zeros(len(arrived), dtype=np.bool_)
        elif self._backlog.delay:
            rows = _interleaved(block, arrived, learn)
        else:
            rows = _with_clean_twins(block, keep)
        watch = Stopwatch()
        with watch.running():
            prediction = self.model.test_some_then_train(*rows)
        first = len(block) - len(arrived) - self._backlog.delay
        changes = tuple(first + row for row in self._note_learned(arrived, learn))
        return Step(prediction, keep, filtering + watch.seconds, changes)

    def _note_learned(self, rows: Examples, learn: Bools) -> list[int]:
        """Counts the rows just learned. Returns the places of those that revealed a change."""
        if (changes := self.model.changes) is None:
            return []
        learned, before = np.flatnonzero(learn & learnable(rows)), self._learned
        self._learned += len(learned)
        return [int(learned[n - before - 1]) for n in changes[bisect_right(changes, before) :]]


def _with_clean_twins(block: Block, keep: Bools) -> tuple[Examples, Bools, Bools]:
    """Puts an unlabelled clean copy before each scrambled row, to be predicted in its place."""
    if not block.scrambled.any():
        return block.train, keep, np.ones(len(block), dtype=np.bool_)
    copies = 1 + block.scrambled
    sources, firsts = np.arange(len(block)).repeat(copies), copies.cumsum() - copies
    rows, learn, twins = block.train.take(sources), keep[sources], firsts[block.scrambled]
    rows.X[twins], rows.y[twins], learn[twins] = block.clean[block.scrambled], NO_LABEL, False
    return rows, learn, np.isin(np.arange(len(rows)), firsts)


def _interleaved(block: Block, arrived: Examples, keep: Bools) -> tuple[Examples, Bools, Bools]:
    """Each row of the block without its label, and after it the row whose label then arrives."""
    count = len(block)
    questions = replace(block.train, matrix=block.clean, y=np.full(count, NO_LABEL))
    times = np.append(np.arange(count), np.arange(count - len(arrived), count))
    order = times.argsort(kind="stable")
    learn = np.append(np.zeros(count, dtype=np.bool_), keep)
    return joined([questions, arrived]).take(order), learn[order], order < count
