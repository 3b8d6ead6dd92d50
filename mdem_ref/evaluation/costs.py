"""What each kind of mistake costs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, did_you_mean, first_repeat, listed, shown, warn
from mdem_ref.base.labels import label_text
from mdem_ref.evaluation.confusion import ratio
from mdem_ref.evaluation.tally import Tally
from mdem_ref.io.lines import decoded, open_bytes
from mdem_ref.io.reading import read_dataset

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:[\s,]+{_NUMBER})+")
_FORM = "Give a row for each actual class and a column for each predicted one."


@dataclass(frozen=True)
class Costs:
    """A matrix with a row per actual class and a column per predicted class."""

    values: Floats
    actual: Sequence[str] | None = None  # Without labels, the classes come in the data's order.
    predicted: Sequence[str] | None = None
    source: str | None = None

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a file, a DataFrame, a dict of dicts by actual class, or an array.

        The file is a table with the labels along its top and down its side, or Weka's cost file.
        """
        source = str(given) if isinstance(given, str | PathLike) else None
        given = _read(source) if source else given
        if isinstance(given, Mapping):
            given = pd.DataFrame.from_dict(dict(given), orient="index").reindex(list(given))
        try:
            values = np.array(given, dtype=np.float64)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if values.ndim != 2 or len(values) != values.shape[1] or not np.isfinite(values).all():
            raise DataError(f"the costs must be a full, square table of numbers. {_FORM}", source)
        if not isinstance(given, pd.DataFrame):
            return cls(values, source=source)
        actual, predicted = ([label_text(label) for label in axis] for axis in given.axes)
        if (repeat := first_repeat(actual)) is not None:
            raise DataError(f"the class {shown(repeat)} has two rows of costs.", source)
        return cls(values, actual, predicted, source)

    def matrix(self, classes: Sequence[str]) -> Floats:
        """In the order of these classes."""
        if self.actual is None or self.predicted is None:
            if len(self.values) != len(classes):
                cause = (
                    f"the costs are for {len(self.values)} classes, and there are {len(classes)}."
                )
                raise DataError(cause, self.source)
            warn(f"the costs name no classes, so their order is {listed(classes)}.", self.source)
            return self.values
        for labels, side in ((self.actual, "row"), (self.predicted, "column")):
            for label in (label for label in classes if label not in labels):
                hint = did_you_mean(label, set(labels).difference(classes))
                raise DataError(f"the costs have no {side} for {shown(label)}.{hint}", self.source)
        rows, columns = ([axis.index(c) for c in classes] for axis in (self.actual, self.predicted))
        return self.values[np.ix_(rows, columns)]

    def mean(self, tally: Tally) -> float:
        """Of a row. One with no answer costs as much as its worst mistake, as in Weka."""
        costs, weights = self.matrix(tally.classes), tally.confusion.weights
        return ratio((np.column_stack([costs, costs.max(axis=1)]) * weights).sum(), weights.sum())


def _read(path: str) -> Any:
    """A file of bare numbers as a list of rows, and any other as a table with labels."""
    with open_bytes(path) as raw:
        text = re.sub(r"%.*", "", "".join(decoded(raw, None))).strip()
    lines = text.strip("[]").split(";") if text.startswith("[") else text.splitlines()
    lines = [line.strip() for line in lines if line.strip()]
    if lines and all(map(_NUMBERS.fullmatch, lines)):
        rows = [[float(cell) for cell in re.findall(_NUMBER, line)] for line in lines]
        return rows[1:] if rows[0] == [len(rows) - 1] * 2 else rows  # Weka's starts with its size.
    frame = read_dataset(path, header_row=1, nominal=["first"]).frame
    return frame.set_index(frame.columns[0])
