"""What `compare` returns."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.result import Result, data_frame
from mdem_ref.evaluation.rows import mean
from mdem_ref.evaluation.standings import Standings

_FOLD_FIELDS = (
    *("train_rows", "test_rows"),
    *("filter_seconds", "train_seconds", "test_seconds", "error"),
)


class Comparison(Result):
    """The outcome of `compare`, as DataFrames: table, folds, per_class, confusion, predictions."""

    def __init__(
        self, datasets: Sequence[Examples], design: CrossValidation, standings: Standings
    ) -> None:
        super().__init__(standings)
        self.datasets, self.design = datasets, design

    @property
    def train_rows(self) -> float:
        """The mean over the folds, before any row is filtered out. A failed fold has no size."""
        return mean(record.train_rows for record in self.rows[0].records if record.train_rows)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table, with its sizes, times and metrics."""
        return data_frame(
            row.identity()
            | record.part._asdict()
            | {name: getattr(record, name) for name in _FOLD_FIELDS}
            | {
                metric.key: metric.value(record.tally) if record.tally else math.nan
                for metric in self.standings.metrics
            }
            for row in self.rows
            for record in row.records
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every prediction, with any probabilities. `row` counts the tested file's rows from 1."""
        parts = []
        for place, row in enumerate(self.rows):
            for record in row.records:
                if record.tally and (answers := record.tally.answers):
                    labels = np.array([*record.tally.classes, None], object)  # NO_LABEL is last.
                    columns = {
                        "place": place,
                        **row.identity(),
                        **record.part._asdict(),
                        "row": answers.rows + 1,
                        "actual": labels[answers.actual],
                        "predicted": labels[answers.prediction.codes],
                    }
                    made = answers.prediction
                    if made.scores is not None and made.is_probability:
                        names = (f"probability_{label}" for label in record.tally.classes)
                        columns |= dict(zip(names, made.scores.T, strict=True))
                    parts.append(data_frame(columns))
        if not parts:
            raise DataError("no predictions were kept. Call compare with predictions=True.")
        everything = pd.concat(parts).sort_values(["place", "repeat", "row"], ignore_index=True)
        return everything.drop(columns="place")
