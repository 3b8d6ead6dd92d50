"""`calibrate`: chooses a window's size from accuracy and time on shrinking samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mdem_ref.base.errors import DataError
from mdem_ref.base.options import keywords_from
from mdem_ref.base.schema import Examples
from mdem_ref.base.words import Vocabulary
from mdem_ref.checks.copies import copy_groups
from mdem_ref.data.noise import AttributeNoise, LabelNoise, Noise, occurring_classes
from mdem_ref.data.reservoir import draw_reservoir
from mdem_ref.data.selection import example_chunks
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.design import check_classes, reading_for
from mdem_ref.evaluation.lineup import Learners, learner_specs
from mdem_ref.evaluation.metrics import find_metric
from mdem_ref.evaluation.options import FEWEST_SAMPLE_ROWS, CalibrateOptions, silent
from mdem_ref.evaluation.result_frames import ShownAsTable, data_frame
from mdem_ref.evaluation.results import Failure
from mdem_ref.evaluation.tally import Tally
from mdem_ref.learners.filters import FilterSpec, verdicts
from mdem_ref.learners.protocol import Filter, Learner, predict
from mdem_ref.runtime.kernels import compile_from_now
from mdem_ref.runtime.threads import ThreadPool, one_thread
from mdem_ref.runtime.timing import Stopwatch

_STEPS = 20
_SHRINK = 0.8
_SMALLEST_WINDOW = 10
_SECONDS_FOR_SWEEPS = 5.0
_MOST_SWEEPS = 5


class Point(NamedTuple):
    rows: int
    score: float
    seconds: float


class Line(NamedTuple):
    intercept: float
    slope: float  # Per row.

    @classmethod
    def through(cls, x: Sequence[float], y: Sequence[float]) -> Self:
        """The least-squares line. A flat curve gets a slope of exactly 0."""
        across, up = np.subtract(x, np.mean(x)), np.subtract(y, y[0])
        slope = ratio(float(across @ up), float(across @ across))
        return cls(float(np.mean(y) - slope * np.mean(x)), slope)

    def at(self, rows: float) -> float:
        return self.intercept + self.slope * rows


@dataclass(frozen=True)
class SizeCurve:
    """One learner's points, from the largest sample down. If it failed, it has none."""

    learner: str
    stream_rows: int  # D of the EOQ formula.
    points: tuple[Point, ...] = ()
    error: str | None = None

    @property
    def sizes(self) -> list[int]:
        return [point.rows for point in self.points]

    @property
    def efficiencies(self) -> list[float]:
        longest = max(point.seconds for point in self.points)
        return [100 * (1 - p.seconds / longest) if longest else 100.0 for p in self.points]

    @property
    def score_line(self) -> Line:
        return Line.through(self.sizes, [point.score for point in self.points])

    @property
    def efficiency_line(self) -> Line:
        return Line.through(self.sizes, self.efficiencies)

    @property
    def crossing(self) -> float:
        """The rows at which the lines cross, or NaN if that is outside the measured sizes."""
        score, efficiency = self.score_line, self.efficiency_line
        if score.slope == efficiency.slope:
            return math.nan
        rows = (efficiency.intercept - score.intercept) / (score.slope - efficiency.slope)
        return rows if min(self.sizes) <= rows <= max(self.sizes) else math.nan

    @property
    def fixed_cost(self) -> float:
        """K: the time that a round would take with no rows, in efficiency points."""
        return 100 - self.efficiency_line.intercept

    @property
    def row_cost(self) -> float:
        """h: the size of the score's slope, in points a row."""
        return abs(self.score_line.slope)

    @property
    def eoq_window(self) -> float:
        if not (self.fixed_cost > 0 and self.row_cost > 0):
            return math.nan
        return math.sqrt(2 * self.stream_rows * self.fixed_cost / self.row_cost)

    def smallest_above(self, floor: float) -> Point | None:
        """The last point before the score first falls below `floor`."""
        above = list(takewhile(lambda point: point.score >= floor, self.points))
        return above[-1] if above else None

    def figures(self, floor: float | None) -> dict[str, Any]:
        if self.error:
            return {}
        if floor is not None:
            last = self.smallest_above(floor)
            window, score = (last.rows, last.score) if last else (None, math.nan)
            return {"floor": floor, "window": window, "score": score}
        return {
            "window": _whole(self.crossing),
            "share": self.crossing / self.points[0].rows,
            "score": self.score_line.at(self.crossing),
            "eoq_window": _whole(self.eoq_window),
            "K": self.fixed_cost,
            "h": self.row_cost,
        }

    def point_fields(self) -> list[dict[str, Any]]:
        if self.error:
            return []
        pairs = zip(self.points, self.efficiencies, strict=True)
        return [point._asdict() | {"efficiency": efficiency} for point, efficiency in pairs]


def _whole(rows: float) -> int | None:
    return None if math.isnan(rows) else max(round(rows), 1)


@dataclass(repr=False, eq=False)
class WindowSizing(ShownAsTable):
    """The outcome of `calibrate`, as DataFrames: table and points."""

    dataset: str
    class_column: str
    design: CalibrateOptions
    sample_rows: int
    test_rows: int
    curves: Sequence[SizeCurve]

    def __post_init__(self) -> None:
        self.table = data_frame([self.fields(curve) for curve in self.curves])

    @property
    def measure_name(self) -> str:
        """What the scores are, on their scale up to 100."""
        metric = find_metric(self.design.measure)
        return metric.name if metric.per_cent else f"{metric.name} × 100"

    def fields(self, curve: SizeCurve) -> dict[str, Any]:
        """The figures under their names in CSV and JSON."""
        design = self.design
        return {
            "dataset": self.dataset,
            "learner": curve.learner,
            "filter": design.filter,
            "measure": design.measure.lower(),
            "sample_rows": self.sample_rows,
            **curve.figures(design.floor),
            "error": curve.error,
            "class_column": self.class_column,
        }

    @cached_property
    def points(self) -> pd.DataFrame:
        """What was measured: a row per learner and sample size."""
        return data_frame(
            {"learner": curve.learner} | fields
            for curve in self.curves
            for fields in curve.point_fields()
        )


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
    samples = Samples(chunks, replace(options, noise=Noise.of(options.noise)))
    curves: dict[str, SizeCurve] = {}
    total = len(specs) * len(samples.sizes) if options.floor is None else None
    with one_thread(), ThreadPool(options.jobs) as pool:
        for curve in pool.results(samples.trace(spec.name, spec.learner) for spec in specs):
            curves[curve.learner] = curve
            options.progress(sum(len(each.points) for each in curves.values()), total)
    return samples.sizing([curves[spec.name] for spec in specs]).made_from(
        data, *options.noise_files
    )


class Samples:
    """The test rows, and the training samples, each of which holds the smaller ones."""

    def __init__(self, chunks: Iterable[Examples], design: CalibrateOptions) -> None:
        self.design, self._measure = design, find_metric(design.measure)
        if not self._measure.higher_is_better:
            raise DataError(
                f"a window needs a measure that rises to 100, and {design.measure} is a loss."
            )
        FilterSpec.parse(design.filter)  # Refused before a long stream is read.
        attributes = AttributeNoise(design.attribute_noise, design.seed)
        reservoir = draw_reservoir(chunks, design.rows + design.test_rows, design.seed)
        rows, self._seen = reservoir.rows, reservoir.seen
        held_out = min(design.test_rows, max(len(rows) // 3, len(rows) - design.rows))
        if (groups := copy_groups(rows)) is None:  # Copies are tested together, or not at all.
            groups = np.arange(len(rows))
        is_tested = (np.bincount(groups).cumsum() <= held_out)[groups] | (groups == 0)
        pool = np.flatnonzero(~is_tested)[: design.rows]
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
        self._test = rows.take(is_tested)
        labels = LabelNoise(design.noise, design.seed, occurring_classes([rows]))
        self._pool, _ = attributes.apply(labels.apply(rows.take(pool)))
        self.sizes = _sizes(len(self._pool), absolute=design.floor is not None)
        self._filter(len(self._pool)).keep(rows.take(slice(1)))
        compile_from_now()

    def sizing(self, curves: Sequence[SizeCurve]) -> WindowSizing:
        names = self._test.schema.name, self._test.schema.target.name
        design = replace(self.design, learners=None, progress=silent)  # They may not pickle.
        return WindowSizing(*names, design, len(self._pool), len(self._test), curves)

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
