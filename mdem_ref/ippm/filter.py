"""What the published and the automatic filter offer alike."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.errors import DataError
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.frames import as_pandas, is_frame
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.schema import Schema


class Verdicts(NamedTuple):
    """What a filter says of each row: whether to keep it, and why."""

    keep: Bools
    scores: Floats  # (rows, classes) in the order of `classes_`. The highest wins.
    suggested: NDArray[Any]  # A purged row's best class; a kept row's own label, or None.


class NoiseFilter(Estimator):
    """The base of label-noise filters. A filter judges each row by the rows before it."""

    def filter(self, X: Any, y: Any) -> Bools:
        """True for each row to keep. A row with no label is always kept."""
        return self._judge_rows(*self._read(X, y))[0]

    def filter_one(self, row: Any, label: Any) -> bool:
        """Whether to keep this row, given as a list of values, a Series or a frame of one row."""
        if isinstance(row, Mapping):
            raise DataError("give the row as a list of values or a pandas Series, not a dict.")
        if isinstance(row, np.ndarray):
            rows: Any = row[None]
        elif not is_frame(rows := as_pandas(row)):
            rows = row.to_frame().T if hasattr(row, "iloc") else [rows]
        return bool(self.filter(rows, [label])[0])

    def judge(self, X: Any, y: Any) -> Verdicts:
        """Like `filter`, with the reasons: `keep`, `scores` and `suggested`."""
        keep, scores, codes = self._judge_rows(*self._read(X, y))
        labels = self._schema.classes.array
        if (codes == NO_LABEL).any():
            labels = np.append(labels.astype(object), np.array([None]))
        return Verdicts(keep, scores, labels[codes])

    def _read(self, X: Any, y: Any) -> tuple[Floats, Ints]:
        rows = self._schema.encode(X, y, learn=True)
        X = rows.X  # This may refuse sparse rows, and so comes before any change.
        if rows.schema is not self._schema:
            self._move_to(rows.schema)
        return X, rows.y

    @abstractmethod
    def _move_to(self, schema: Schema) -> None:
        """Take up the first schema, or one with more labels or classes."""

    @abstractmethod
    def _judge_rows(self, rows: Floats, codes: Ints) -> tuple[Bools, Floats, Ints]:
        """Each row's verdict, scores and suggested class code."""
