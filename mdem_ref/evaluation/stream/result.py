"""What `stream` returns."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

import pandas as pd

from mdem_ref.data.examples import Schema
from mdem_ref.evaluation.stream.design import StreamDesign
from mdem_ref.evaluation.stream.record import StreamRecord


class ShownAsTable:
    """A result that a prompt or a notebook shows as its table."""

    table: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.dropna(axis=1, how="all").to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table.dropna(axis=1, how="all").to_html(index=False, na_rep="")


class StreamComparison(ShownAsTable):
    """The outcome of `stream`, as DataFrames: table, history, windows, confusion."""

    def __init__(
        self, schema: Schema, design: StreamDesign, records: Sequence[StreamRecord]
    ) -> None:
        self.schema, self.design, self.records = schema, design, records
        self.table = pd.DataFrame([record.fields() for record in records])

    @cached_property
    def history(self) -> pd.DataFrame:
        """The plot's points: accuracy and the share purged in each stretch, up to row `end`."""
        return pd.DataFrame(
            _identity(record) | asdict(stretch)
            for record in self.records
            for stretch in record.history
        )

    @cached_property
    def windows(self) -> pd.DataFrame:
        """With window="auto": each calibration's row, and the window that it chose."""
        return pd.DataFrame(
            [(r.learner, r.filter, *choice) for r in self.records for choice in r.windows],
            columns=["learner", "filter", "row", "window"],
        )

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrices, with a row per cell."""
        return pd.DataFrame(
            _identity(record) | {"actual": actual, "predicted": predicted, "weight": weight}
            for record in self.records
            if record.confusion
            for actual, cells in record.confusion.by_label(self.schema.classes).items()
            for predicted, weight in cells.items()
        )


def _identity(record: StreamRecord) -> dict[str, str]:
    return {"learner": record.learner, "filter": record.filter}
