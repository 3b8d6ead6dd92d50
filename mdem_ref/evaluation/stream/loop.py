"""The test-then-train loop: every row of a table gets the same rows and the same noise."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mdem_ref.core.arrays import Bools, Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.noise import AttributeNoise, LabelNoise
from mdem_ref.evaluation.crossval.fold import describe_failure
from mdem_ref.evaluation.lineup import Entry
from mdem_ref.evaluation.stream.auto_window import AutoWindow
from mdem_ref.evaluation.stream.design import AUTO, LONG_STREAM, StreamDesign
from mdem_ref.evaluation.stream.pipeline import Block, Pipeline, Screen, Step
from mdem_ref.evaluation.stream.record import StreamRecord, Tally
from mdem_ref.learners.baselines import NO_CHANGE, Majority, NoChange
from mdem_ref.learners.filters import NO_FILTER, FilterSpec

Task = Callable[[], Step | None]
RunAll = Callable[[Sequence[Task]], list[Step | None]]


def start_pipeline(
    entry: Entry, schema: Schema, design: StreamDesign, screen: Screen | None = None
) -> Pipeline | AutoWindow:
    """`screen` is the entry's filter, if that is shared with others."""

    def build(window: int, screen: Screen | None = None) -> Pipeline:
        screen = screen or Screen(FilterSpec.parse(entry.filter.name, window), schema)
        return Pipeline(entry.learner, screen, schema, window, design.refit)

    if design.window == AUTO and not isinstance(entry.learner, Majority | NoChange):
        return AutoWindow(build, design.first_window)
    return build(design.first_window, screen)


@dataclass
class _Contestant:
    start: Callable[[], Pipeline | AutoWindow]
    pipeline: Pipeline | AutoWindow | None = None
    seconds: float = 0.0
    error: str | None = None

    def step(self, block: Block) -> Step | None:
        """A learner's failure is recorded, not raised."""
        if self.error:
            return None
        try:
            self.pipeline = self.pipeline or self.start()
            return self.pipeline.step(block)
        except Exception as error:
            self.pipeline, self.error = None, describe_failure(error)
            return None


class _Outcome(NamedTuple):
    rows_before: int
    truth: Examples
    given: Ints
    noisy: Bools
    steps: Sequence[Step | None]


class _Score(NamedTuple):
    """Replaced whole, so that after Ctrl-C all the tallies cover the same rows."""

    rows: int
    tallies: Sequence[Tally]
    waiting: tuple[_Outcome, ...]  # Until the stream's length has settled the warm-up.


class StreamRun:
    def __init__(self, schema: Schema, entries: Sequence[Entry], design: StreamDesign) -> None:
        self.schema, self.design = schema, design
        self._entries = entries
        self._label_noise = LabelNoise(design.noise, design.seed)
        self._attribute_noise = AttributeNoise(design.attribute_noise, design.seed)
        # The last is the yardstick of kappa-temporal, whether or not the table shows it.
        everyone = [*entries, Entry(NO_CHANGE, NoChange(), FilterSpec())]
        screens = {
            name: Screen(FilterSpec.parse(name, design.first_window), schema)
            for name in {entry.filter.name for entry in everyone}
        }
        self._contestants = [
            _Contestant(partial(start_pipeline, entry, schema, design, screens[entry.filter.name]))
            for entry in everyone
        ]
        self._score = _Score(0, [Tally(len(schema.classes)) for _ in everyone], ())

    @property
    def rows(self) -> int:
        return self._score.rows

    def advance(self, truth: Examples, run_all: RunAll) -> None:
        """Tests every learner on the next rows, and then trains it."""
        train, scrambled = self._attribute_noise.apply(self._label_noise.apply(truth))
        block = Block(train, truth.X, scrambled)
        # The slowest start first, so that the threads finish together.
        order = sorted(enumerate(self._contestants), key=lambda each: -each[1].seconds)
        done = run_all([partial(contestant.step, block) for _, contestant in order])
        steps: list[Step | None] = [None] * len(order)
        for (place, contestant), step in zip(order, done, strict=True):
            steps[place] = step
            contestant.seconds += step.seconds if step else 0.0
        rows, tallies, waiting = self._score
        noisy = (train.y != truth.y) | (scrambled & (truth.y != NO_LABEL))
        outcome = _Outcome(rows, truth, train.y, noisy, steps)
        score = _Score(rows + len(truth), tallies, (*waiting, outcome))
        self._score = self._tallied(score) if score.rows >= LONG_STREAM else score

    def finish(self) -> list[StreamRecord]:
        *tallies, no_change = self._tallied(self._score).tallies
        warm_up = self.design.warm_up_of(self.rows)
        if not no_change.confusion.weights.any():
            raise DataError(_nothing_to_score(self.rows, warm_up), self.schema.name)
        blank = StreamRecord(
            *(self.schema.name, "", "", self.design.noise, self.design.attribute_noise),
            rows=self.rows,
            warm_up=warm_up,
            no_change_accuracy=no_change.confusion.accuracy,
        )
        return [
            _record(replace(blank, learner=entry.name, filter=entry.filter.name), contestant, tally)
            for entry, contestant, tally in zip(
                self._entries, self._contestants[:-1], tallies, strict=True
            )
        ]

    def _tallied(self, score: _Score) -> _Score:
        tallies = copy.deepcopy(score.tallies)
        for first, truth, given, noisy, steps in score.waiting:
            part = slice(max(self.design.warm_up_of(score.rows) - first, 0), None)
            scored = truth.take(part), given[part], noisy[part]
            for tally, step in zip(tallies, steps, strict=True):
                if step:
                    tally.add(*scored, step.predicted[part], step.keep[part])
        return _Score(score.rows, tallies, ())


def _record(blank: StreamRecord, contestant: _Contestant, tally: Tally) -> StreamRecord:
    if (pipeline := contestant.pipeline) is None:
        return replace(blank, error=contestant.error)
    if refusal := pipeline.refusal:
        return replace(blank, error=describe_failure(refusal))
    return replace(
        blank,
        method=pipeline.method,
        confusion=tally.confusion,
        seconds=contestant.seconds,
        purge=None if blank.filter == NO_FILTER else tally.purge,
        history=tally.history(blank.warm_up),
        windows=pipeline.windows,
        kept_rows_accuracy=tally.on_kept_rows.accuracy,
    )


def _nothing_to_score(rows: int, warm_up: int) -> str:
    if not rows:
        return "there are no rows to learn from."
    if rows <= warm_up:
        return f"a warm-up of {warm_up:,} rows leaves none of the {rows:,} to score. Shorten it."
    return "no row after the warm-up has a label to score. Choose another column with --class."
