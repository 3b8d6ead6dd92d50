"""From measured points to trend lines, their crossing and the EOQ window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.metrics import find_metric
from mdem_ref.evaluation.options import CalibrateOptions
from mdem_ref.evaluation.result import ShownAsTable, data_frame


class Point(NamedTuple):
    rows: int
    score: float
    seconds: float


class Line(NamedTuple):
    intercept: float
    slope: float  # Per row.

    @classmethod
    def through(cls, x: Sequence[float], y: Sequence[float]) -> Self:
        """Least squares. A flat curve gets a slope of exactly 0."""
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
        }

    @cached_property
    def points(self) -> pd.DataFrame:
        """What was measured: a row per learner and sample size."""
        return data_frame(
            {"learner": curve.learner} | fields
            for curve in self.curves
            for fields in curve.point_fields()
        )
