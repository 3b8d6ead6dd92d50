"""The test-then-train loop, and its scores in memory that does not grow."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError, option
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.options import whole_number
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.data.noise import AttributeNoise, LabelNoise
from mdem_ref.evaluation.confusion import Confusion, Purge, ratio
from mdem_ref.evaluation.design import check_class_count
from mdem_ref.evaluation.lineup import Entry, check_filters
from mdem_ref.evaluation.options import LONG_STREAM, PassOptions
from mdem_ref.evaluation.prequential.pipeline import (
    AutoWindow,
    Block,
    Pipeline,
    SharedFilter,
    Step,
    start_pipeline,
)
from mdem_ref.evaluation.results import Failure, Record
from mdem_ref.evaluation.tally import Answers, Tally
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.runtime.kernels import interpreted_calls
from mdem_ref.runtime.threads import ThreadPool
from mdem_ref.runtime.timing import Stopwatch

CUMULATIVE = "all"
Smoothing = int | Literal["all"] | None

_MOST_BINS = 1280
_NARROWEST_BIN = 25
_MOST_STRETCHES = 80

MOST_SCORES = 2_000_000  # Rows × classes. Past it, a random half of the rows is let go, and so on.

MOST_CHANGES = 10_000  # The latest are kept.


@dataclass(frozen=True)
class Stretch:
    """A run of scored rows: one point of the plot. Rows are counted from 1."""

    end: int
    accuracy: float
    purged: float
    start: int


class History:
    """Sums over bins of scored rows. When the bins are full, neighbours merge."""

    def __init__(self) -> None:
        self._rows, self._width = 0, _NARROWEST_BIN
        self._sums = np.zeros((3, _MOST_BINS))

    def add(self, amounts: Floats) -> None:
        """(3, rows): the weight that was right, the weight scored, and 1 for a purged row."""
        while amounts.size:
            if self._rows == self._width * _MOST_BINS:
                merged = self._sums[:, ::2] + self._sums[:, 1::2]
                self._sums = np.hstack([merged, np.zeros_like(merged)])
                self._width *= 2
            fitting, amounts = np.hsplit(amounts, [self._width * _MOST_BINS - self._rows])
            places = (self._rows + np.arange(fitting.shape[1])) // self._width
            for sums, amount in zip(self._sums, fitting, strict=True):
                np.add.at(sums, places, amount)
            self._rows += len(places)

    def stretches(self, warm_up: int, smooth: Smoothing = None) -> tuple[Stretch, ...]:
        """Up to 80 that do not overlap; or, with `smooth`, one that ends with each bin."""
        if smooth not in (None, CUMULATIVE):
            whole_number(f"smooth, unless it is {CUMULATIVE},", smooth, 1)
        points = []
        for first, stop in self._side_by_side() if smooth is None else self._sliding(smooth):
            right, scored, purged = self._sums[:, first:stop].sum(axis=1).tolist()
            start, end = first * self._width, min(stop * self._width, self._rows)
            accuracy, share = ratio(100 * right, scored), ratio(purged, end - start)
            points.append(Stretch(warm_up + end, accuracy, share, warm_up + start + 1))
        return tuple(points)

    def _side_by_side(self) -> list[tuple[int, int]]:
        """Each stretch's range of bins. A last one that is under half full joins the one before."""
        bins = 1
        while self._rows > bins * self._width * _MOST_STRETCHES:
            bins *= 2
        firsts = [bins * i for i in range(max(round(self._rows / (bins * self._width)), 1))]
        return list(zip(firsts, [*firsts[1:], _MOST_BINS], strict=True))

    def _sliding(self, smooth: int | str) -> list[tuple[int, int]]:
        used = -(-self._rows // self._width)
        if isinstance(smooth, str):
            return [(0, stop) for stop in range(1, used + 1)]
        bins = max(min(round(smooth / self._width), used), 1)
        return [(stop - bins, stop) for stop in range(bins, used + 1)]


@dataclass(frozen=True, kw_only=True)
class PassRecord(Record):
    rows: int | None = None
    warm_up: int | None = None
    method: str = ""
    no_change_accuracy: float = math.nan
    seconds: float = math.nan  # Filtering, training and testing, with the warm-up.
    along: History | None = field(default=None, metadata={"stored": False})
    changes: Sequence[int] | None = None  # Rows, from 1; None if the learner reports no changes.
    sampled_share: float = 1.0  # Of the scored rows, whose answers are in the tally.
    windows: tuple[tuple[int, int], ...] = ()  # With an automatic window: (row, window chosen).
    # On the rows that the filter kept, against their noisy labels. It flatters any filter, and is
    # shown only beside the paper's figures.
    kept_rows_accuracy: float = field(default=math.nan, metadata={"stored": False})

    def points(self, smooth: Smoothing = None) -> tuple[Stretch, ...]:
        """The plot's line. A failed or stored record has none."""
        return self.along.stretches(self.warm_up or 0, smooth) if self.along else ()

    @property
    def kappa_temporal(self) -> float:
        """The share of no-change's errors that this avoids."""
        accuracy = self.tally.confusion.accuracy if self.tally else math.nan
        return ratio(accuracy - self.no_change_accuracy, 100 - self.no_change_accuracy)


class StreamScore:
    """What the scored rows of one entry add up to so far."""

    def __init__(self, schema: Schema, keep_answers: bool) -> None:
        self._classes, self._keep_answers = schema.classes, keep_answers
        self._answers: tuple[Answers, ...] = ()
        self.share = 1.0  # Of the rows whose answers are kept.
        self.confusion = self.on_kept_rows = Confusion.empty(len(self._classes))
        self.purge = Purge()
        self.history = History()

    def copy(self) -> Self:
        """A copy with a history of its own. Nothing else changes in place."""
        twin = copy.copy(self)
        twin.history = copy.deepcopy(self.history)
        return twin

    @property
    def tally(self) -> Tally:
        answers = Answers.joined(self._answers) if self._answers else None
        return Tally(self._classes, self.confusion, answers)

    def add(
        self, truth: Examples, given: Ints, noisy: Bools, prediction: Prediction, keep: Bools
    ) -> None:
        """Scores the next rows. `given` are their labels with the noise."""
        predicted = prediction.codes
        if self._keep_answers and len(truth):
            positions = self.purge.rows + np.arange(len(truth))
            self._keep(Answers(positions, truth.y, truth.weights, prediction))
        weights = truth.weights * (truth.y != NO_LABEL)
        self.confusion = self.confusion.plus(truth.y, predicted, weights)
        self.on_kept_rows = self.on_kept_rows.plus(given, predicted, weights * keep)
        self.history.add(np.array([weights * (predicted == truth.y), weights, ~keep]))
        self.purge += Purge.of(keep, noisy)

    def _keep(self, new: Answers) -> None:
        self._answers += (new.take(_lots(new.rows) < self.share),)
        while sum(len(each.rows) for each in self._answers) * len(self._classes) > MOST_SCORES:
            self.share, whole = self.share / 2, Answers.joined(self._answers)
            self._answers = (whole.take(_lots(whole.rows) < self.share),)


def _lots(positions: Ints) -> Floats:
    """A number from 0 to 1 for each row, by a hash, so that no cycle in a stream shows in it."""
    mixed = positions.astype(np.uint64) + np.uint64(1)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return np.asarray((mixed >> np.uint64(11)) / 2.0**53)


class _Runner:
    """One entry's pipeline, which starts on its own thread, and may fail."""

    def __init__(
        self, entry: Entry, schema: Schema, options: PassOptions, shared: SharedFilter
    ) -> None:
        self.watch, self._is_filtered = Stopwatch(), entry.filter.kind != NO_FILTER
        self._start = partial(start_pipeline, entry, schema, options, self.watch, shared)
        self._pipeline: Pipeline | AutoWindow | None = None
        self._failure: Failure | None = None
        self._changes: tuple[int, ...] = ()

    def step(self, block: Block, rows_before: int) -> Step | None:
        """Runs the pipeline on a block. A learner's failure is recorded, not raised."""
        if self._failure:
            return None
        calls = interpreted_calls()
        try:
            self._pipeline = self._pipeline or self._start()
            step = self._pipeline.step(block)
        except Exception as error:
            self._pipeline, self._failure = None, Failure.of(error)
            return None
        self.watch.interpreted |= interpreted_calls() > calls
        new = (rows_before + 1 + row for row in step.changes)
        self._changes = (*self._changes, *new)[-MOST_CHANGES:]
        return step

    def record(self, blank: PassRecord, scorer: StreamScore) -> PassRecord:
        """The entry's record. `blank` has what the records of all entries share."""
        if (pipeline := self._pipeline) is None:
            return replace(blank, failure=self._failure)
        if refusal := pipeline.model.refusal:
            return replace(blank, failure=Failure.of(refusal))
        # After Ctrl-C, a learner may have got further than the scores.
        changes = [row for row in self._changes if row <= (blank.rows or 0)]
        return replace(
            blank,
            method=pipeline.method,
            tally=scorer.tally,
            seconds=self.watch.seconds,
            interpreted=self.watch.interpreted,
            purge=scorer.purge if self._is_filtered else None,
            along=scorer.history,
            changes=None if pipeline.model.changes is None else changes,
            sampled_share=scorer.share,
            windows=pipeline.windows,
            kept_rows_accuracy=scorer.on_kept_rows.accuracy,
        )


class _Unscored(NamedTuple):
    rows_before: int
    truth: Examples
    given: Ints
    noisy: Bools
    steps: Sequence[Step | None]


class _Scores(NamedTuple):
    """The scores so far. They are replaced whole, so after Ctrl-C all cover the same rows."""

    rows: int
    scorers: Sequence[StreamScore]
    waiting: tuple[_Unscored, ...]  # Until the stream's length has settled the warm-up.


class StreamLoop:
    """Moves every entry of a lineup along a stream that begins with `first`, and scores it.

    Noise flips labels among `classes`: by default, all that are declared.
    """

    def __init__(
        self,
        first: Examples,
        lineup: Sequence[Entry],
        options: PassOptions,
        keep_answers: bool,
        classes: Ints | None = None,
    ) -> None:
        self.schema = schema = first.schema
        check_class_count(schema)
        lineup = [replace(e, filter=e.filter.with_window(options.first_window)) for e in lineup]
        check_filters(lineup, first)
        self._warm_up_of = options.warm_up_of
        classes = np.arange(len(schema.classes)) if classes is None else classes
        self._label_noise = LabelNoise(options.noise, options.seed, classes)
        self._attribute_noise = AttributeNoise(options.attribute_noise, options.seed)
        # The last is the yardstick of kappa-temporal, whether or not the table shows it.
        everyone = [*lineup, Entry(LearnerSpec.of(NO_CHANGE))]
        filters = {spec: SharedFilter(spec, schema) for spec in {e.filter for e in everyone}}
        self._runners = [_Runner(e, schema, options, filters[e.filter]) for e in everyone]
        scorers = [*(StreamScore(schema, keep_answers) for _ in lineup), StreamScore(schema, False)]
        self._scores = _Scores(0, scorers, ())

    @property
    def rows(self) -> int:
        return self._scores.rows

    def advance(self, truth: Examples, pool: ThreadPool | None = None) -> list[Step | None]:
        """Tests every learner on the next rows, and then trains it."""
        train, scrambled = self._attribute_noise.apply(self._label_noise.apply(truth))
        step = partial(_Runner.step, block=Block(train, truth.X, scrambled), rows_before=self.rows)
        # The slowest start first, so that the threads finish together.
        order = sorted(self._runners, key=lambda runner: -runner.watch.seconds)
        done = dict(zip(order, (pool.map if pool else map)(step, order), strict=True))
        steps = [done[runner] for runner in self._runners]
        rows, scorers, waiting = self._scores
        noisy = (train.y != truth.y) | (scrambled & (truth.y != NO_LABEL))
        unscored = _Unscored(rows, truth, train.y, noisy, steps)
        scores = _Scores(rows + len(truth), scorers, (*waiting, unscored))
        self._scores = self._scored(scores) if scores.rows >= LONG_STREAM else scores
        return steps

    def finish(self) -> list[PassRecord]:
        """A record for each entry, of the rows so far."""
        *scorers, no_change = self._scored(self._scores).scorers
        warm_up = self._warm_up_of(self.rows)
        if not no_change.confusion.weights.any():
            raise DataError(_nothing_to_score(self.rows, warm_up), self.schema.name)
        yardstick = no_change.confusion.accuracy
        blank = PassRecord(rows=self.rows, warm_up=warm_up, no_change_accuracy=yardstick)
        return [r.record(blank, scorer) for r, scorer in zip(self._runners, scorers, strict=False)]

    def _scored(self, scores: _Scores) -> _Scores:
        scorers = [scorer.copy() for scorer in scores.scorers]
        for first, truth, given, noisy, steps in scores.waiting:
            part = slice(max(self._warm_up_of(scores.rows) - first, 0), None)
            scored = truth.take(part), given[part], noisy[part]
            for scorer, step in zip(scorers, steps, strict=True):
                if step:
                    scorer.add(*scored, step.prediction.take(part), step.keep[part])
        return _Scores(scores.rows, scorers, ())


def _nothing_to_score(rows: int, warm_up: int) -> str:
    if not rows:
        return "there are no rows to learn from."
    if rows <= warm_up:
        return f"a warm-up of {warm_up:,} rows leaves none of the {rows:,} to score. Shorten it."
    advice = f"Choose another column with {option('class_column')}."
    return f"no row after the warm-up has a label to score. {advice}"
