"""One learner behind one filter, moved along a stream a block of rows at a time."""

import threading
from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema, joined, learnable
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.stream.delay import Backlog
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.online import (
    CatchingUpModel,
    ChangeReportingModel,
    DelayAwareLearner,
    SelectiveModel,
)
from mdem_ref.learners.predictions import checked
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.refitting import Refitting, start_online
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
    """A verdict depends on no later row, so it is taken at once and waits with a late label."""

    def __init__(
        self, entry: Entry, schema: Schema, schedule: Schedule, shared: TimedFilter | None = None
    ) -> None:
        """`shared` is the entry's filter, if other pipelines use it too."""
        learner, (window, refit, delay, _) = entry.learner.learner, schedule
        if delay and isinstance(learner, DelayAwareLearner):
            learner = learner.with_delay(delay)
        self._judge = shared or TimedFilter(entry.filter.with_window(window), schema)
        self._backlog = Backlog(delay)
        self._model = start_online(learner, schema, window, refit)
        self._learned = 0
        self.method = self._model.method
        self.reports_changes = isinstance(self._model, ChangeReportingModel)
        self.windows: tuple[tuple[int, int], ...] = ()

    @property
    def refusal(self) -> Exception | None:
        """Why the learner has no model of its own at this point, if it has none."""
        return self._model.refusal if isinstance(self._model, Refitting) else None

    def step(self, block: Block) -> Step:
        keep, filtering = self._judge(block)
        arrived, learn = self._backlog.exchange(block.train, keep)
        if self._backlog.delay:
            prediction, seconds = self._run(*_interleaved(block, arrived, learn))
        else:
            prediction, seconds = self._run(*_with_clean_twins(block, keep))
        first = len(block) - len(arrived) - self._backlog.delay
        changes = tuple(first + row for row in self._note_learned(arrived, learn))
        return Step(prediction, keep, filtering + seconds, changes)

    def train(self, block: Block) -> tuple[Bools, float]:
        """A step whose predictions nobody wants."""
        keep, filtering = self._judge(block)
        arrived, learn = self._backlog.exchange(block.train, keep)
        if isinstance(self._model, CatchingUpModel):
            watch = Stopwatch()
            with watch.running():
                self._model.train(arrived, learn)
            seconds = watch.seconds
        else:
            seconds = self._run(arrived, learn, np.zeros(len(arrived), dtype=np.bool_))[1]
        self._note_learned(arrived, learn)
        return keep, filtering + seconds

    def predict(self, rows: Examples) -> Ints:
        """For rows with no labels, which teach the model nothing."""
        predicted = self._model.test_then_train(rows, np.zeros(len(rows), dtype=np.bool_))
        return _checked(predicted, rows).codes

    def _run(self, rows: Examples, learn: Bools, asked: Bools) -> tuple[Prediction, float]:
        """The answers for the rows that are asked, and the seconds taken."""
        model, watch = self._model, Stopwatch()
        if not asked.all() and isinstance(model, SelectiveModel):
            with watch.running():
                some = model.test_some_then_train(rows, learn, asked)
            return checked(some, int(asked.sum()), len(rows.schema.classes)), watch.seconds
        with watch.running():
            answer = model.test_then_train(rows, learn)
        return _checked(answer, rows).take(slice(None) if asked.all() else asked), watch.seconds

    def _note_learned(self, rows: Examples, learn: Bools) -> list[int]:
        """Counts the rows just learned. Returns the places of those that revealed a change."""
        if not self.reports_changes:
            return []
        changes = cast(ChangeReportingModel, self._model).changes
        learned, before = np.flatnonzero(learn & learnable(rows)), self._learned
        self._learned += len(learned)
        return [int(learned[n - before - 1]) for n in changes[bisect_right(changes, before) :]]


def _checked(answer: Prediction | Ints, rows: Examples) -> Prediction:
    return checked(answer, len(rows), len(rows.schema.classes))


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
