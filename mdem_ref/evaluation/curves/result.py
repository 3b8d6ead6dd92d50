"""What `curve` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.result import ShownAsTable, data_frame
from mdem_ref.evaluation.rows import LearnerResult


@dataclass(frozen=True)
class Point:
    """A comparison at one size or one noise level."""

    comparison: Comparison
    train_rows: float  # The mean over the folds, before any is filtered out.

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        """Those of `compare`, with the size, and with a spread for every metric shown."""
        standings = self.comparison.standings
        spreads = {f"{metric.key}_sd": row.spread(metric) for metric in standings.metrics}
        return row.identity() | {"train_rows": self.train_rows} | standings.fields(row) | spreads


class Curves(ShownAsTable):
    """The outcome of `curve`. `table` has a row per learner, filter and point."""

    def __init__(self, over: str, points: Sequence[Point]) -> None:
        self.over, self.points = over, points
        by_learner = zip(*(point.comparison.rows for point in points), strict=True)
        self.records = [
            point.fields(row)
            for rows in by_learner
            for point, row in zip(points, rows, strict=True)
        ]
        self.table = data_frame(self.records)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table. `point` counts the points from 1."""
        return pd.concat(
            [
                point.comparison.folds.assign(point=number, noise=point.comparison.design.noise)
                for number, point in enumerate(self.points, 1)
            ],
            ignore_index=True,
        )
