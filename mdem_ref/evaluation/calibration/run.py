"""`calibrate`: how accuracy and time change with the number of training rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mdem_ref.core.errors import DataError
from mdem_ref.core.kernels import compile_from_now
from mdem_ref.core.options import keywords_from
from mdem_ref.core.threads import ThreadPool, one_thread
from mdem_ref.data.examples import Examples
from mdem_ref.data.noise import AttributeNoise, LabelNoise
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.data.selection import example_chunks
from mdem_ref.data.words import Vocabulary
from mdem_ref.evaluation.calibration.result import Point, SizeCurve, WindowSizing
from mdem_ref.evaluation.design import check_classes, reading_for
from mdem_ref.evaluation.lineup import Learners, learner_specs
from mdem_ref.evaluation.metrics import find_metric
from mdem_ref.evaluation.options import FEWEST_SAMPLE_ROWS, CalibrateOptions
from mdem_ref.evaluation.rows import Failure
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.predictions import predict
from mdem_ref.learners.protocol import Filter, Learner
from mdem_ref.learners.timing import Stopwatch

_STEPS = 20
_SHRINK = 0.8
_SMALLEST_WINDOW = 10
_SECONDS_FOR_SWEEPS = 5.0
_MOST_SWEEPS = 5


@keywords_from(CalibrateOptions)
def calibrate(data: Any, learners: Learners = None, **keywords: Any) -> WindowSizing:
    """Choose a window for each learner, from its accuracy and time on shrinking samples.

    `data` is one dataset, and it and `learners` are as for `compare`. A learner that fails gets its
    cause in the table's `error` column.

    >>> len(calibrate("arff/diabetes.arff", "mdem1").points)
    20
    """
    options = CalibrateOptions(learners=learners, **keywords)
    chunks = (
        [data] if isinstance(data, Examples) else example_chunks(data, reading_for(options, data))
    )
    specs = learner_specs(learners, "calibrate", freeze=True)
    samples = Samples(chunks, options)
    curves: dict[str, SizeCurve] = {}
    total = len(specs) * len(samples.sizes) if options.floor is None else None
    with one_thread(), ThreadPool(options.jobs) as pool:
        for curve in pool.results(samples.trace(spec.name, spec.learner) for spec in specs):
            curves[curve.learner] = curve
            options.progress(sum(len(each.points) for each in curves.values()), total)
    return samples.sizing([curves[spec.name] for spec in specs])


class Samples:
    """The test rows, and the training samples, each of which holds the smaller ones."""

    def __init__(self, chunks: Iterable[Examples], design: CalibrateOptions) -> None:
        self.design, self._measure = design, find_metric(design.measure)
        if not self._measure.higher_is_better:
            raise DataError(
                f"a window needs a measure that rises to 100, and {design.measure} is a loss."
            )
        FilterSpec.parse(design.filter)  # Refused before a long stream is read.
        labels = LabelNoise(design.noise, design.seed)
        attributes = AttributeNoise(design.attribute_noise, design.seed)
        reservoir = draw_reservoir(chunks, design.rows + design.test_rows, design.seed)
        rows, self._seen = reservoir.rows, reservoir.seen
        held_out = min(design.test_rows, max(len(rows) // 3, len(rows) - design.rows))
        pool = slice(held_out, held_out + design.rows)
        self._positions = reservoir.positions[pool]
        if len(self._positions) < FEWEST_SAMPLE_ROWS:
            raise DataError(
                f"choosing a window needs {FEWEST_SAMPLE_ROWS} labelled rows to train on, besides "
                f"the test rows, and there are {len(self._positions)}.",
                rows.schema.name,
            )
        check_classes(rows)
        if rows.schema.words:
            rows = Vocabulary.of_rows(rows.take(pool)).applied_to(rows)
        self._test = rows.take(slice(held_out))
        self._pool, _ = attributes.apply(labels.apply(rows.take(pool)))
        self.sizes = _sizes(len(self._pool), absolute=design.floor is not None)
        self._filter(len(self._pool)).keep(rows.take(slice(1)))
        compile_from_now()

    def sizing(self, curves: Sequence[SizeCurve]) -> WindowSizing:
        name = self._test.schema.name
        return WindowSizing(name, self.design, len(self._pool), len(self._test), curves)

    def trace(self, name: str, learner: Learner) -> Iterator[SizeCurve]:
        """The curve after each measurement. A learner's failure is recorded, not raised."""
        floor = self.design.floor
        try:
            for points in self._timed(learner) if floor is None else self._down_to(floor, learner):
                yield SizeCurve(name, self._seen, tuple(points))
        except Exception as error:
            yield SizeCurve(name, self._seen, error=Failure.of(error).cause)

    def _timed(self, learner: Learner) -> Iterator[Sequence[Point]]:
        """The points so far, each with its best time over a few sweeps, as Java speeds up."""
        self._point(learner, self.sizes[len(self.sizes) * 3 // 4])
        points: dict[int, Point] = {}
        spent = 0.0
        for _ in range(_MOST_SWEEPS):
            for size in self.sizes:
                point = self._point(learner, size)
                first, spent = points.get(size, point), spent + point.seconds
                points[size] = first._replace(seconds=min(first.seconds, point.seconds))
                yield list(points.values())
            if spent > _SECONDS_FOR_SWEEPS:
                return

    def _down_to(self, floor: float, learner: Learner) -> Iterator[Sequence[Point]]:
        points = []
        for size in self.sizes:
            points.append(self._point(learner, size))
            yield points
            if not points[-1].score >= floor:
                return

    def _point(self, learner: Learner, size: int) -> Point:
        sample = self._pool.take(self._positions[:size].argsort())  # A filter expects file order.
        test, measure, watch = self._test, self._measure, Stopwatch()
        with watch.running():
            kept = sample.take(verdicts(self._filter(size), sample))
            made = predict(learner.fit(kept), test, scores=measure.needs != "confusion")
        tally = Tally.of(test, made, np.arange(len(test)))
        if obstacle := measure.obstacle(tally):
            raise TypeError(f"{obstacle}, which the {measure.name} needs")
        return Point(size, measure.value(tally) * (1 if measure.per_cent else 100), watch.seconds)

    def _filter(self, window: int) -> Filter:
        return FilterSpec.parse(self.design.filter, window).start(self._pool.schema)


def _sizes(largest: int, absolute: bool) -> list[int]:
    if not absolute:
        return [round(largest * step / _STEPS) for step in range(_STEPS, 0, -1)]
    sizes = [largest]
    while (smaller := round(sizes[-1] * _SHRINK)) >= _SMALLEST_WINDOW:
        sizes.append(smaller)
    return sizes
