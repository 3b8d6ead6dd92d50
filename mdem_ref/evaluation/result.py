"""What the results of `compare`, `stream` and `calibrate` share."""

from functools import cached_property
from typing import Any

import pandas as pd

from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Standings


def data_frame(records: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """A DataFrame with Python's strings, since Arrow refuses some files' names."""
    with pd.option_context("mode.string_storage", "python"):
        return pd.DataFrame(records, columns=columns)


class ShownAsTable:
    """A result that a prompt or a notebook shows as its `table`."""

    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.dropna(axis=1, how="all").to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table.dropna(axis=1, how="all").to_html(index=False, na_rep="")


class Result(ShownAsTable):
    """`table` has a row per dataset, learner and filter, with the columns of `--format csv`."""

    def __init__(self, standings: Standings) -> None:
        self.standings, self.rows = standings, standings.rows
        self.table = data_frame([self.fields(row) for row in self.rows])

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        """A row of the table, under its names in CSV and JSON."""
        return self.standings.fields(row)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrices, with a row per cell."""
        return data_frame(
            row.identity() | {"actual": actual, "predicted": predicted, "weight": weight}
            for row in self.rows
            for actual, cells in row.matrix.items()
            for predicted, weight in cells.items()
        )

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall, F1 and support, with a row per class of each row of the table."""
        return data_frame(
            row.identity() | {"class": label} | figures
            for row in self.rows
            if row.confusion
            for label, figures in row.confusion.per_class(row.classes).items()
        )
