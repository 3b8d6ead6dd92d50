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
from mdem_ref.evaluation.options import PassOptions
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
    # Rows that revealed a change of concept, from the block's first as 0. Late labels can make
    # them negative.
    changes: tuple[int, ...] = ()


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

    `watch` adds up their time. `shared` is the entry's filter, if other pipelines use it too.
    """

    def __init__(
        self,
        entry: Entry,
        schema: Schema,
        options: PassOptions,
        watch: Stopwatch,
        shared: TimedFilter | None = None,
    ) -> None:
        learner, window, delay = entry.learner.learner, options.first_window, options.delay
        self._judge = shared or TimedFilter(entry.filter.with_window(window), schema)
        self._watch, self._backlog, self._learned = watch, Backlog(delay), 0
        learner = learner.with_delay(delay) if delay else learner
        self.model = start_online(learner, schema, window, options.refit)
        self.method = self.model.method
        self.windows: tuple[tuple[int, int], ...] = ()  # Only an AutoWindow chooses any.

    def step(self, block: Block, *, test: bool = True) -> Step:
        """Predict the rows, unless `test` is false, and learn those whose labels arrive."""
        keep, filtering = self._judge(block)
        self._watch.seconds += filtering
        arrived, learn = self._backlog.exchange(block.train, keep)
        rows = arrived, learn, np.full(len(arrived), test)
        if test and (apart := block.scrambled | (self._backlog.delay > 0)).any():
            rows = _with_questions(block, apart, arrived, learn)
        with self._watch.running():
            prediction = self.model.test_some_then_train(*rows)
        first = len(block) - len(arrived) - self._backlog.delay
        changes = tuple(first + row for row in self._note_learned(arrived, learn))
        return Step(prediction, keep, changes)

    def _note_learned(self, rows: Examples, learn: Bools) -> list[int]:
        """Counts the rows just learned. Returns the places of those that revealed a change."""
        if (changes := self.model.changes) is None:
            return []
        learned, before = np.flatnonzero(learn & learnable(rows)), self._learned
        self._learned += len(learned)
        return [int(learned[n - before - 1]) for n in changes[bisect_right(changes, before) :]]


def _with_questions(
    block: Block, apart: Bools, arrived: Examples, learn: Bools
) -> tuple[Examples, Bools, Bools]:
    """The rows for a model in order of time, with which it learns and which it predicts.

    `apart` marks the block's rows that are not learned as they are predicted, being scrambled or
    late. Each is predicted from a clean copy with no label.
    """
    count, first = len(block), len(block) - len(arrived)
    questions = replace(block.train, matrix=block.clean, y=np.full(count, NO_LABEL)).take(apart)
    order = np.append(np.flatnonzero(apart), np.arange(first, count)).argsort(kind="stable")
    learn = np.append(np.zeros(len(questions), dtype=np.bool_), learn)
    asked = np.append(np.ones(len(questions), dtype=np.bool_), ~apart[first:])
    return joined([questions, arrived]).take(order), learn[order], asked[order]
