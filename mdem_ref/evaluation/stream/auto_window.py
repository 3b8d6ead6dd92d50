"""A pipeline that chooses its own window from the rows that it has already been tested on."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.data.examples import Examples, Schema, latest
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.defaults import AUTO, WARM_UP
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.options import PassOptions
from mdem_ref.evaluation.stream.pipeline import Block, Pipeline, Step, TimedFilter
from mdem_ref.learners.baselines import is_baseline
from mdem_ref.learners.predictions import concatenate
from mdem_ref.learners.protocol import Model
from mdem_ref.learners.timing import Stopwatch

WINDOWS = (125, 250, 500, 1000, 2000, 4000)
_TRIAL_ROWS = 500  # Accuracy is taken over this many.
_TOLERANCE = 0.01
_CHECK_EVERY = 250
_LEAST_GAP, _MOST_GAP = 500, 5000  # Rows between calibrations.
_DROP = 2.5  # Standard errors.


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
