"""A table of numbers with a row and a column for each class, such as costs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, did_you_mean, first_repeat, listed, shown, warn
from mdem_ref.base.labels import label_text
from mdem_ref.io.csv.reader import read_csv
from mdem_ref.io.dataset import concatenate
from mdem_ref.io.formats import format_to_read
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.io.lines import decoded, open_bytes
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_whole

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBERS = re.compile(rf"{_NUMBER}(?:[\s,]+{_NUMBER})+")
_LABELLED = ReadOptions(header_row=1, nominal=["first"])


@dataclass(frozen=True)
class ClassMatrix:
    """A square table of numbers by class. A subclass names the numbers, for messages."""

    noun: ClassVar[str]
    form: ClassVar[str]

    values: tuple[tuple[float, ...], ...]
    rows: tuple[str, ...] | None = None  # Without labels, the classes come in the data's order.
    columns: tuple[str, ...] | None = None
    source: str | None = None

    @classmethod
    def of(cls, given: Any) -> Self:
        """From a file, a DataFrame, a dict of dicts by row, or an array.

        The file is a table with the labels along its top and down its side, or Weka's cost file.
        """
        if isinstance(given, cls):
            return given
        source = str(given) if isinstance(given, str | PathLike) else None
        given = _read(source) if source else given
        if isinstance(given, Mapping):
            given = pd.DataFrame.from_dict(dict(given), orient="index").reindex(list(given))
        try:
            values = np.array(given, dtype=np.float64)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if values.ndim != 2 or len(values) != values.shape[1] or not np.isfinite(values).all():
            cause = f"the {cls.noun} must be a full, square table of numbers. {cls.form}"
            raise DataError(cause, source)
        numbers = tuple(map(tuple, values.tolist()))
        if not isinstance(given, pd.DataFrame):
            return cls(numbers, source=source)
        rows, columns = (tuple(map(label_text, axis)) for axis in given.axes)
        if (repeat := first_repeat(rows)) is not None:
            raise DataError(f"the class {shown(repeat)} has two rows of {cls.noun}.", source)
        return cls(numbers, rows, columns, source)

    def matrix(self, classes: Sequence[str]) -> Floats:
        """The numbers, with rows and columns in the order of these classes."""
        values, name = np.array(self.values), f"the {self.noun}"
        if self.rows is None or self.columns is None:
            if len(values) != len(classes):
                cause = f"{name} are for {len(values)} classes, and there are {len(classes)}."
                raise DataError(cause, self.source)
            warn(f"{name} name no classes, so their order is {listed(classes)}.", self.source)
            return values
        for labels, side in ((self.rows, "row"), (self.columns, "column")):
            for label in (label for label in classes if label not in labels):
                hint = did_you_mean(label, set(labels).difference(classes))
                raise DataError(f"{name} have no {side} for {shown(label)}.{hint}", self.source)
        rows, columns = ([axis.index(c) for c in classes] for axis in (self.rows, self.columns))
        return values[np.ix_(rows, columns)]


def _read(path: str) -> Any:
    """A file of bare numbers as a list of rows, and any other as a table with labels."""
    with open_bytes(path) as raw:
        if format_to_read(raw.first_block, path) or path.lower().endswith(".arff"):
            table = concatenate(list(read_whole(path, _LABELLED)))
        else:
            with decoded(raw, None).rewindable() as lines:  # A pipe cannot be opened twice.
                if rows := _bare_numbers("".join(lines)):
                    return rows
                lines.rewind()
                table = concatenate(list(read_csv(lines, raw.stem, _LABELLED, CHUNK_ROWS, True)))
    return table.frame.set_index(table.names[0])


def _bare_numbers(text: str) -> list[list[float]] | None:
    """The rows of Weka's cost file or of a matrix such as [0 1; 5 0]. None for any other text."""
    text = re.sub(r"%.*", "", text).strip()
    lines = text.strip("[]").split(";") if text.startswith("[") else text.splitlines()
    lines = [line.strip() for line in lines if line.strip()]
    if not (lines and all(map(_NUMBERS.fullmatch, lines))):
        return None
    rows = [[float(cell) for cell in re.findall(_NUMBER, line)] for line in lines]
    return rows[1:] if rows[0] == [len(rows) - 1] * 2 else rows  # Weka's starts with its size.
