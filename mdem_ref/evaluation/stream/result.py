"""What `stream` returns."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import pandas as pd

from mdem_ref.data.examples import Schema
from mdem_ref.evaluation.result import Result, data_frame
from mdem_ref.evaluation.rows import Row
from mdem_ref.evaluation.standings import Standings
from mdem_ref.evaluation.stream.design import StreamDesign


class StreamComparison(Result):
    """The outcome of `stream`, as DataFrames: table, history, windows, confusion, per_class."""

    def __init__(self, schema: Schema, design: StreamDesign, standings: Standings) -> None:
        super().__init__(standings)
        self.schema, self.design = schema, design

    def fields(self, row: Row) -> dict[str, Any]:
        return row.fields() | {"best": self.standings.is_best(row), "error": row.error}

    @cached_property
    def history(self) -> pd.DataFrame:
        """The plot's points: accuracy and the share purged in each stretch, up to row `end`."""
        return data_frame(
            {"learner": row.learner, "filter": row.filter} | asdict(stretch)
            for row in self.rows
            for stretch in row.records[0].history
        )

    @cached_property
    def windows(self) -> pd.DataFrame:
        """With window="auto": each calibration's row, and the window that it chose."""
        return data_frame(
            [(r.learner, r.filter, *choice) for r in self.rows for choice in r.records[0].windows],
            columns=["learner", "filter", "row", "window"],
        )
