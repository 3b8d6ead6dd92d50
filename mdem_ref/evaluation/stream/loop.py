"""The test-then-train loop: every row of a table gets the same rows and the same noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.rows import Failure
from mdem_ref.evaluation.stream.auto_window import AutoWindow, start_pipeline
from mdem_ref.evaluation.stream.pipeline import (
    Block,
    Pipeline,
    Schedule,
    SharedFilter,
    Step,
)
from mdem_ref.evaluation.stream.scoring import PassRecord, StreamScore
from mdem_ref.learners.baselines import NO_CHANGE
from mdem_ref.learners.filters import NO_FILTER
from mdem_ref.learners.registry import LearnerSpec

MOST_CHANGES = 10_000  # The latest are kept.


@dataclass
class _Runner:
    """One entry's pipeline, which starts on its own thread, and may fail."""

    start: Callable[[], Pipeline | AutoWindow]
    pipeline: Pipeline | AutoWindow | None = None
    seconds: float = 0.0
    failure: Failure | None = None
    changes: tuple[int, ...] = ()
    interpreted: bool = False

    def step(self, block: Block, rows_before: int) -> Step | None:
        """A learner's failure is recorded, not raised."""
        if self.failure:
            return None
        calls = interpreted_calls()
        try:
            self.pipeline = self.pipeline or self.start()
            step = self.pipeline.step(block)
        except Exception as error:
            self.pipeline, self.failure = None, Failure.of(error)
            return None
        self.seconds += step.seconds
        self.interpreted |= interpreted_calls() > calls
        if step.changes:
            new = (rows_before + 1 + row for row in step.changes)
            self.changes = (*self.changes, *new)[-MOST_CHANGES:]
        return step


class _Unscored(NamedTuple):
    rows_before: int
    truth: Examples
    given: Ints
    noisy: Bools
    steps: Sequence[Step | None]


class _Scores(NamedTuple):
    """Replaced whole, so that after Ctrl-C all the scorers cover the same rows."""

    rows: int
    scorers: Sequence[StreamScore]
    waiting: tuple[_Unscored, ...]  # Until the stream's length has settled the warm-up.


class StreamLoop:
    """Moves every entry of a lineup along one stream, and scores it.

    `warm_up_of` says how many rows go unscored, given the stream's length.
    """

    def __init__(
        self,
        schema: Schema,
        lineup: Sequence[Entry],
        schedule: Schedule,
        noise: tuple[LabelNoise, AttributeNoise],
        warm_up_of: Callable[[int], int],
        keep_answers: bool,
    ) -> None:
        self.schema, self._lineup, self._warm_up_of = schema, lineup, warm_up_of
        self._label_noise, self._attribute_noise = noise
        # The last is the yardstick of kappa-temporal, whether or not the table shows it.
        everyone = [*lineup, Entry(LearnerSpec.of(NO_CHANGE))]
        filters = {spec: SharedFilter(spec, schema) for spec in {e.filter for e in everyone}}
        self._runners = [
            _Runner(partial(start_pipeline, entry, schema, schedule, filters[entry.filter]))
            for entry in everyone
        ]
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
        order = sorted(self._runners, key=lambda runner: -runner.seconds)
        done = dict(zip(map(id, order), (pool.map if pool else map)(step, order), strict=True))
        steps = [done[id(runner)] for runner in self._runners]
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
        return [
            _record(blank, runner, scorer, entry.filter.kind != NO_FILTER)
            for entry, runner, scorer in zip(self._lineup, self._runners, scorers, strict=False)
        ]

    def _scored(self, scores: _Scores) -> _Scores:
        scorers = [scorer.copy() for scorer in scores.scorers]
        for first, truth, given, noisy, steps in scores.waiting:
            part = slice(max(self._warm_up_of(scores.rows) - first, 0), None)
            scored = truth.take(part), given[part], noisy[part]
            for scorer, step in zip(scorers, steps, strict=True):
                if step:
                    scorer.add(*scored, step.prediction.take(part), step.keep[part])
        return _Scores(scores.rows, scorers, ())


def _record(blank: PassRecord, runner: _Runner, scorer: StreamScore, filtered: bool) -> PassRecord:
    if (pipeline := runner.pipeline) is None:
        return replace(blank, failure=runner.failure)
    if refusal := pipeline.model.refusal:
        return replace(blank, failure=Failure.of(refusal))
    # After Ctrl-C, a learner may have got further than the scores.
    changes = [row for row in runner.changes if row <= (blank.rows or 0)]
    return replace(
        blank,
        method=pipeline.method,
        tally=scorer.tally,
        seconds=runner.seconds,
        interpreted=runner.interpreted,
        purge=scorer.purge if filtered else None,
        along=scorer.history,
        changes=None if pipeline.model.changes is None else changes,
        sampled_share=scorer.share,
        windows=pipeline.windows,
        kept_rows_accuracy=scorer.on_kept_rows.accuracy,
    )


def _nothing_to_score(rows: int, warm_up: int) -> str:
    if not rows:
        return "there are no rows to learn from."
    if rows <= warm_up:
        return f"a warm-up of {warm_up:,} rows leaves none of the {rows:,} to score. Shorten it."
    advice = f"Choose another column with {option('class_column')}."
    return f"no row after the warm-up has a label to score. {advice}"
