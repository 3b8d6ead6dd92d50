"""What the Python functions return: results as DataFrames, which show, plot and save themselves."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Grid, Standings
from mdem_ref.io.dataset import Dataset
from mdem_ref.runtime.files import StrPath

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def data_frame(records: Any, columns: list[str] | None = None) -> pd.DataFrame:
    """A DataFrame with Python's strings, since Arrow refuses some files' names."""
    with pd.option_context("mode.string_storage", "python"):
        return pd.DataFrame(records, columns=columns)


def files_among(*given: object) -> list[Path]:
    """The paths among a call's arguments, and those that its Datasets were read from."""
    names = (each.source if isinstance(each, Dataset) else each for each in given)
    paths = (name for name in names if isinstance(name, str | PathLike))
    return [Path(path).absolute() for path in map(expanduser, paths)]


class ShownAsTable:
    """A result that a prompt or a notebook shows as its `table`, and that plots and saves."""

    table: pd.DataFrame
    inputs: Sequence[Path] = ()  # The files that `save` must spare.

    def made_from(self, *given: object) -> Self:
        """Itself, knowing the files among these arguments."""
        vars(self)["inputs"] = files_among(*given)
        return self

    def plot(self, chart: str = "") -> "Figure":
        """Its first chart, or the one whose title has these words, as a matplotlib Figure."""
        from mdem_ref.reporting.results import plot

        return plot(self, chart)

    def save(
        self, path: StrPath, chart: str = "", *, format: str | None = None, **options: Any
    ) -> None:
        """Write its tables as the name's ending implies, or a chart as .pdf, .png or .svg.

        `options` shape the tables as its command's do, such as `caption`, `label` and `columns`.
        """
        from mdem_ref.reporting.results import save

        save(self, Path(path), chart, format, **options)

    def __repr__(self) -> str:
        return self.table.dropna(axis=1, how="all").to_string(index=False)

    def _repr_html_(self) -> str:
        return self.table.dropna(axis=1, how="all").to_html(index=False, na_rep="")


class Report(ShownAsTable):
    """The outcome of `run` and `report`. `table` has a row per cell, as `--format csv` has."""

    def __init__(self, grid: Grid, levels: Sequence[Standings]) -> None:
        self.grid, self.levels = grid, levels

    @cached_property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        return data_frame(self.grid.records(self.levels))

    def __repr__(self) -> str:
        from mdem_ref.reporting.results import shown

        return shown(self, "table")

    def _repr_html_(self) -> str:
        from mdem_ref.reporting.results import shown

        return shown(self, "html")


class Result(ShownAsTable):
    """`table` has a row per noise level, dataset, learner and filter, as `--format csv` does.

    `levels` are the standings at each noise level, and `standings` are the first of them.
    """

    def __init__(self, *levels: Standings) -> None:
        self.levels, self.standings = levels, levels[0]
        self.rows = [row for level in levels for row in level.rows]
        self.table = data_frame([self.fields(row) for row in self.rows])

    def fields(self, row: LearnerResult) -> dict[str, Any]:
        """A row of the table, under its names in CSV and JSON."""
        return next(level for level in self.levels if level.noise == row.noise).fields(row)

    def identity(self, row: LearnerResult) -> dict[str, Any]:
        """What tells this row from the others."""
        return row.identity() | (row.noise.fields() if len(self.levels) > 1 else {})

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrices, with a row per cell."""
        return data_frame(
            self.identity(row) | {"actual": actual, "predicted": predicted, "weight": weight}
            for row in self.rows
            for actual, cells in row.matrix.items()
            for predicted, weight in cells.items()
        )

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Precision, recall, F1 and support, with a row per class of each row of the table."""
        return data_frame(
            self.identity(row) | {"class": label} | figures
            for row in self.rows
            if row.confusion
            for label, figures in row.confusion.per_class(row.classes).items()
        )
