"""What `curve` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from mdem_ref.evaluation.crossval.result import Comparison
from mdem_ref.evaluation.result import ShownAsTable, data_frame
from mdem_ref.evaluation.rows import LearnerResult


class Curves(ShownAsTable):
    """The outcome of `curve`. `table` has a row per learner, filter and point."""

    def __init__(self, over: str, points: Sequence[Comparison]) -> None:
        self.over, self.points = over, points
        by_learner = zip(*(point.rows for point in points), strict=True)
        self.records = [
            _fields(point, row)
            for rows in by_learner
            for point, row in zip(points, rows, strict=True)
        ]
        self.table = data_frame(self.records)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table. `point` counts the points from 1."""
        return pd.concat(
            [
                point.folds.assign(point=number, noise=point.design.noise)
                for number, point in enumerate(self.points, 1)
            ],
            ignore_index=True,
        )


def _fields(point: Comparison, row: LearnerResult) -> dict[str, Any]:
    """The fields of `compare`, with the size, and with a spread for every metric shown."""
    spreads = {f"{metric.key}_sd": row.spread(metric) for metric in point.standings.metrics}
    return row.identity() | {"train_rows": point.train_rows} | point.fields(row) | spreads
