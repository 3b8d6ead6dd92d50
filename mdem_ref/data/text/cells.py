"""A column's values as the cells of a text file."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats
from mdem_ref.data.dataset import Dataset


def number_text(value: float) -> str:
    """The shortest text that gives `value` back, in Python and in Java."""
    return repr(value).removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")


def column_cells(
    dataset: Dataset, column: int, quoted: Callable[[str], str], missing: str
) -> list[str]:
    attribute, values = dataset.attributes[column], dataset.frame.iloc[:, column]
    spelling = dataset.spelling.get(attribute.name)
    if attribute.kind == "numeric":
        numbers: Floats = dataset.numbers(column)
        codes, distinct = pd.factorize(numbers)
        cells = np.array([*map(repr, distinct.tolist()), missing], object)
        whole = np.flatnonzero(distinct == np.floor(distinct))  # repr spells only these otherwise.
        cells[whole] = [number_text(value) for value in distinct[whole].tolist()]
        cells = cells[codes]
        if spelling is not None:
            cells = np.where(pd.isna(spelling) | (codes < 0), cells, spelling)
        return list(cells.tolist())
    if attribute.kind == "date":
        values = values.dt.strftime("%Y-%m-%dT%H:%M:%S.%f").str[:-3] if spelling is None else values
    codes, texts = pd.factorize(values if spelling is None else spelling)
    return list(np.array([*map(quoted, texts), missing], object)[codes].tolist())
