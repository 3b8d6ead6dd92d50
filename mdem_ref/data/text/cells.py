"""A column's values as the cells of a text file."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats
from mdem_ref.core.labels import label_text as label_text
from mdem_ref.core.labels import number_text as number_text
from mdem_ref.data.dataset import Dataset, Texts

_BEYOND_PLAIN = re.compile(r"[^0-9.eE+-]")
_PLAIN = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?", re.ASCII)


def each_distinct(change: Callable[[Any], str], values: Any, missing: str | None = None) -> Any:
    """An array with the text that `change` gives for each value. It sees a distinct one once."""
    codes, distinct = pd.factorize(values)
    return np.array([*map(change, distinct), missing], object)[codes]


def cell_texts(chunk: Dataset, column: int) -> Texts:
    """A column of any kind as text, with None for missing."""
    texts: Texts = each_distinct(label_text, values := chunk.column(column))
    if (spelt := chunk.spelling.get(chunk.attributes[column].name)) is not None:
        texts = np.where(pd.isna(spelt) | values.isna(), texts, spelt)
    return texts


def plain_spelling(texts: Texts, numbers: Floats) -> Texts:
    """Each text that spells its row's number as Java and Python read it; None for the others."""
    known = ~np.isnan(numbers)
    if not _BEYOND_PLAIN.search("".join(texts[known].tolist())):
        with suppress(ValueError):
            if (texts[known].astype(np.float64) == numbers[known]).all():
                return np.where(known, texts, np.array(None))
    codes, distinct = pd.factorize(texts)
    bare = [text.strip(' \t"') for text in distinct]
    values = np.array(
        [*(text if _PLAIN.fullmatch(text) else "nan" for text in bare), "nan"], object
    )
    spelled: Any = np.array([*bare, None], object)[codes]
    spelled[values.astype(np.float64)[codes] != numbers] = None
    return np.asarray(spelled, object)


def column_cells(
    dataset: Dataset, column: int, quoted: Callable[[str], str], missing: str
) -> list[str]:
    """Each row's cell. Texts pass through `quoted`, and numbers keep any plain spelling."""
    attribute, values = dataset.attributes[column], dataset.frame.iloc[:, column]
    spelling = dataset.spelling.get(attribute.name)
    if attribute.kind == "numeric":
        numbers = dataset.numbers(column)
        if (original := dataset.originals.get(attribute.name)) is not None:
            spelling = plain_spelling(original.fields, numbers)
        if spelling is None:
            return list(_shortest(numbers, missing).tolist())
        cells, unspelled = spelling.copy(), pd.isna(spelling) | np.isnan(numbers)
        cells[unspelled] = _shortest(numbers[unspelled], missing)
        return list(cells.tolist())
    if attribute.kind == "date" and spelling is None:
        values = values.dt.strftime("%Y-%m-%dT%H:%M:%S.%f").str[:-3]
    return list(each_distinct(quoted, values if spelling is None else spelling, missing).tolist())


def _shortest(numbers: Floats, missing: str) -> Any:
    codes, distinct = pd.factorize(numbers)
    cells = np.array([*map(repr, distinct.tolist()), missing], object)
    whole = np.flatnonzero(distinct == np.floor(distinct))  # repr spells only these otherwise.
    cells[whole] = [number_text(value) for value in distinct[whole].tolist()]
    return cells[codes]
