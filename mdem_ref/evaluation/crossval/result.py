"""What `compare` returns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.design import Design
from mdem_ref.evaluation.metrics import Confusion
from mdem_ref.evaluation.results import Result, is_best
from mdem_ref.evaluation.statistics.t_test import Outcome
from mdem_ref.evaluation.stream.result import ShownAsTable


@dataclass(frozen=True)
class Standing:
    """A result, and how it stands among the others on its dataset."""

    result: Result
    classes: tuple[str, ...]
    best: bool
    against: str
    outcome: Outcome | None
    p_value: float

    def fields(self) -> dict[str, Any]:
        return self.result.fields() | {
            "best": self.best,
            "against": self.against,
            "outcome": self.outcome,
            "p_value": self.p_value,
            "error": self.result.error,
        }

    def identity(self) -> dict[str, str]:
        result = self.result
        return {"dataset": result.dataset, "learner": result.learner, "filter": result.filter}


class Comparison(ShownAsTable):
    """The outcome of `compare`, as DataFrames: table, folds, per_class, confusion, predictions."""

    def __init__(
        self,
        datasets: Sequence[Examples],
        results: Sequence[Result],
        design: Design,
        reference: str,
        alpha: float,
        evolving: bool,
    ) -> None:
        self.datasets, self.design, self.alpha, self.evolving = datasets, design, alpha, evolving
        self.standings: list[Standing] = []
        for data in datasets:
            rivals = [result for result in results if result.dataset == data.schema.name]
            base = next(result for result in rivals if result.label == reference)
            for result in rivals:
                test = None if result is base else result.t_test(base)
                self.standings.append(
                    Standing(
                        result,
                        data.schema.classes,
                        best=is_best(result.accuracy, (rival.accuracy for rival in rivals)),
                        against=reference,
                        outcome=test.outcome(alpha) if test else None,
                        p_value=test.p_value if test else math.nan,
                    )
                )
        # A row per dataset, learner and filter, with the columns of `--format csv`.
        self.table = pd.DataFrame([standing.fields() for standing in self.standings])

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row per fold of each row of the table."""
        names = (
            *("repeat", "fold", "train_rows", "test_rows"),
            *("filter_seconds", "train_seconds", "test_seconds", "error"),
        )
        return pd.DataFrame(
            standing.identity()
            | {name: getattr(record, name) for name in names}
            | {"accuracy": record.confusion.accuracy if record.confusion else math.nan}
            for standing in self.standings
            for record in standing.result.records
        )

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall, F1 and support, with a row per class of each row of the table."""
        return pd.DataFrame(
            standing.identity() | {"class": label} | figures
            for standing, confusion in self._confusions()
            for label, figures in confusion.per_class(standing.classes).items()
        )

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrices, with a row per cell."""
        return pd.DataFrame(
            standing.identity() | {"actual": actual, "predicted": predicted, "weight": weight}
            for standing, confusion in self._confusions()
            for actual, cells in confusion.by_label(standing.classes).items()
            for predicted, weight in cells.items()
        )

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every prediction. `row` counts the dataset's rows from 1."""
        parts = []
        for place, standing in enumerate(self.standings):
            labels = np.array([*standing.classes, None], dtype=object)  # NO_LABEL is the last.
            for record in standing.result.records:
                if made := record.predictions:
                    columns = {
                        "place": place,
                        **standing.identity(),
                        "repeat": record.repeat,
                        "fold": record.fold,
                        "row": made.rows + 1,
                        "actual": labels[made.actual],
                        "predicted": labels[made.predicted],
                    }
                    parts.append(pd.DataFrame(columns))
        if not parts:
            raise DataError("no predictions were kept. Call compare with predictions=True.")
        everything = pd.concat(parts).sort_values(["place", "repeat", "row"], ignore_index=True)
        return everything.drop(columns="place")

    def _confusions(self) -> Iterator[tuple[Standing, Confusion]]:
        for standing in self.standings:
            if confusion := standing.result.confusion:
                yield standing, confusion
