"""What `stream` returns."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import pandas as pd

from mdem_ref.data.examples import Schema
from mdem_ref.evaluation.result import Result, data_frame
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.stream.design import Prequential
from mdem_ref.evaluation.stream.history import Smoothing


class StreamComparison(Result):
    """The outcome of `stream`, as DataFrames: table, history, changes, windows and more."""

    def __init__(self, schema: Schema, design: Prequential, standings: Standings) -> None:
        super().__init__(standings)
        self.schema, self.design = schema, design

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        return row.fields() | {"best": self.standings.is_best(row), "error": row.error}

    @cached_property
    def history(self) -> pd.DataFrame:
        """The plot's points: accuracy and the share purged in each stretch, up to row `end`."""
        return self.points()

    def points(self, smooth: Smoothing = None) -> pd.DataFrame:
        """As `history`, with each point over the latest `smooth` rows, or over "all" so far."""
        return data_frame(
            {"learner": row.learner, "filter": row.filter} | asdict(stretch)
            for row in self.rows
            for stretch in row.records[0].points(smooth)
        )

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each row of the file, from 1, at which a learner reported a change of concept."""
        return data_frame(
            [(r.learner, r.filter, at) for r in self.rows for at in r.records[0].changes or ()],
            columns=["learner", "filter", "row"],
        )

    @cached_property
    def windows(self) -> pd.DataFrame:
        """With window="auto": each calibration's row, and the window that it chose."""
        return data_frame(
            [(r.learner, r.filter, *choice) for r in self.rows for choice in r.records[0].windows],
            columns=["learner", "filter", "row", "window"],
        )
