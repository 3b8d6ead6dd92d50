"""One learner behind one filter on a stream, with late labels and a fixed or automatic window."""

import math
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples, Schema, joined, latest, learnable
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.options import AUTO, WARM_UP, PassOptions
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.online import Refitting
from mdem_ref.learners.protocol import Model, Prediction, concatenate
from mdem_ref.runtime.timing import Stopwatch

WINDOWS = (125, 250, 500, 1000, 2000, 4000)
_TRIAL_ROWS = 500  # Accuracy is taken over this many.
_TOLERANCE = 0.01
_CHECK_EVERY = 250
_LEAST_GAP, _MOST_GAP = 500, 5000  # Rows between calibrations.
_DROP = 2.5  # Standard errors.


class Backlog:
    """The latest `delay` rows, whose labels have yet to arrive, with the filter's verdicts."""

    def __init__(self, delay: int) -> None:
        self.delay, self._rows = delay, 0
        self._parts: deque[tuple[Examples, Bools]] = deque()  # Views, which all learners share.

    def exchange(self, rows: Examples, keep: Bools) -> tuple[Examples, Bools]:
        """Takes the next rows, and gives those whose labels arrive while they are predicted."""
        if not (self.delay and len(rows)):
            return rows, keep
        self._parts.append((rows, keep))
        self._rows += len(rows)
        arrived = [(rows.take(slice(0)), keep[:0])]
        while (due := self._rows - self.delay) > 0:
            oldest, verdicts = self._parts.popleft()
            if due < len(oldest):
                self._parts.appendleft((oldest.take(slice(due, None)), verdicts[due:]))
            arrived.append((oldest.take(slice(due)), verdicts[:due]))
            self._rows -= min(due, len(oldest))
        return joined([part for part, _ in arrived]), np.concatenate([kept for _, kept in arrived])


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
    """A filter that several pipelines use. It judges each block once."""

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
        self.model = learner.start(schema, window) or Refitting(learner, window, options.refit)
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


class AutoWindow:
    """Offers what a Pipeline does, and replaces its pipeline when another window does better.

    A calibration replays the latest rows with each window, and takes the smallest that is about as
    accurate as the best. It uses no timings, so a run can be repeated exactly. Accuracy here is
    against the labels as they arrive, noise and all, since a real stream has no others. Rows whose
    labels are still to come take no part in a calibration.
    """

    def __init__(self, start: Callable[[PassOptions], Pipeline], options: PassOptions) -> None:
        self._start, self._options, self._pipeline = start, options, start(options)
        self._window, self._delay = options.first_window, options.delay
        self.method = self.model.method  # The first window's.
        self.windows: tuple[tuple[int, int], ...] = ()  # (rows seen, the window chosen then).
        self._seen = self._calibrated_at = 0
        self._history: Examples | None = None
        self._predicted: Ints = np.empty(0, dtype=np.int64)
        self._best = 0.0

    @property
    def model(self) -> Model:
        return self._pipeline.model

    def step(self, block: Block, *, test: bool = True) -> Step:
        """As a Pipeline's, but it predicts even without `test`, to notice a drop in accuracy."""
        if not len(block):
            return self._pipeline.step(block)
        steps, changes, start = [], [], 0
        most_rows = WINDOWS[-1] + _TRIAL_ROWS + 2 * self._delay
        while start < len(block):
            piece = block.take(slice(start, start + _CHECK_EVERY - self._seen % _CHECK_EVERY))
            steps.append(step := self._pipeline.step(piece))
            changes += [start + row for row in step.changes]
            start, self._seen = start + len(piece), self._seen + len(piece)
            self._history = latest(self._history, piece.train, most_rows)
            self._predicted = np.append(self._predicted, step.prediction.codes)
            self._predicted = self._predicted[-_TRIAL_ROWS - self._delay :]
            count = max(len(self._history) - self._delay, 0)
            arrived, awaited = map(self._history.take, (slice(count), slice(count, None)))
            if self._seen % _CHECK_EVERY == 0 and self._is_due(arrived):
                self._calibrate(arrived, awaited)
        predicted, keep, _ = zip(*steps, strict=True)
        return Step(concatenate(predicted), np.concatenate(keep), tuple(changes))

    def _is_due(self, history: Examples) -> bool:
        if not self._calibrated_at:
            return len(history) >= WARM_UP
        if (gap := self._seen - self._calibrated_at) < _LEAST_GAP:
            return False
        accuracy = _accuracy(history.take(slice(-_TRIAL_ROWS, None)), self._predicted[:_TRIAL_ROWS])
        self._best = max(self._best, accuracy)
        error = math.sqrt((self._best * (1 - self._best) + accuracy * (1 - accuracy)) / _TRIAL_ROWS)
        return gap >= _MOST_GAP or self._best - accuracy > _DROP * error

    def _calibrate(self, history: Examples, awaited: Examples) -> None:
        split = len(history) - min(_TRIAL_ROWS, len(history) // 3)
        trial = history.take(slice(split, None))
        tried: list[tuple[float, int, Pipeline]] = []
        for window in WINDOWS:
            pipeline = self._start(replace(self._options, window=window))
            earlier = history.take(slice(max(split - self._delay - window, 0), split))
            pipeline.step(Block.of(earlier), test=False)
            step = pipeline.step(Block.of(trial))
            tried.append((_accuracy(trial, step.prediction.codes), window, pipeline))
            if window >= split - self._delay:
                break  # Larger ones would have no more rows to show their worth on.
        floor = max(accuracy for accuracy, _, _ in tried) - _TOLERANCE
        self._best, window, pipeline = next(each for each in tried if each[0] >= floor)
        if window != self._window:
            self._window, self._pipeline = window, pipeline
            if len(awaited):
                pipeline.step(Block.of(awaited), test=False)
        self._calibrated_at = self._seen
        self.windows += ((self._seen, window),)


def start_pipeline(
    entry: Entry, schema: Schema, options: PassOptions, watch: Stopwatch, shared: TimedFilter | None
) -> Pipeline | AutoWindow:
    """An empty pipeline. A baseline has no window to choose."""
    if options.window == AUTO and not is_baseline(entry.learner.method.name):
        return AutoWindow(partial(Pipeline, entry, schema, watch=watch), options)
    return Pipeline(entry, schema, options, watch, shared)


def _accuracy(rows: Examples, predicted: Ints) -> float:
    """The share of the rows' weight that is predicted right, or 0 if none has a label."""
    weights = Confusion.of(rows, predicted).weights
    share = ratio(weights.trace(), weights.sum())
    return 0.0 if math.isnan(share) else min(share, 1.0)
