"""The test-then-train loop: every row of a table gets the same rows and the same noise."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from mdem_ref.core.arrays import Bools, Ints
from mdem_ref.core.errors import DataError, option
from mdem_ref.core.kernels import interpreted_calls
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.threads import ThreadPool
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.noise import AttributeNoise, LabelNoise
from mdem_ref.evaluation.defaults import LONG_STREAM
from mdem_ref.evaluation.design import check_class_count
from mdem_ref.evaluation.lineup import Entry, check_filters
from mdem_ref.evaluation.options import PassOptions
from mdem_ref.evaluation.rows import Failure
from mdem_ref.evaluation.stream.auto_window import AutoWindow, start_pipeline
from mdem_ref.evaluation.stream.pipeline import Block, Pipeline, SharedFilter, Step
from mdem_ref.evaluation.stream.scoring import PassRecord, StreamScore
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.learners.registry import LearnerSpec
from mdem_ref.learners.timing import Stopwatch

MOST_CHANGES = 10_000  # The latest are kept.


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
        """A learner's failure is recorded, not raised."""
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
        """`blank` has what the records of all entries share."""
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
    """Moves every entry of a lineup along a stream that begins with `first`, and scores it."""

    def __init__(
        self, first: Examples, lineup: Sequence[Entry], options: PassOptions, keep_answers: bool
    ) -> None:
        self.schema = schema = first.schema
        check_class_count(schema)
        lineup = [replace(e, filter=e.filter.with_window(options.first_window)) for e in lineup]
        check_filters(lineup, first)
        self._warm_up_of = options.warm_up_of
        self._label_noise = LabelNoise(options.noise, options.seed)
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
