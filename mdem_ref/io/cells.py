"""A column's values as the cells of a file: as texts, or in a format that has types."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import note, option, shown, warn
from mdem_ref.base.labels import label_text, number_text
from mdem_ref.io.csv.tokens import field_text
from mdem_ref.io.dataset import Dataset, Texts

_BEYOND_PLAIN = re.compile(r"[^0-9.eE+-]")
_PLAIN = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?", re.ASCII)

_CODE = re.compile(r"0\d+|[+-]?\d{16,}|\d+E\d+", re.ASCII)  # Such as 007, a long id or 7E10.
_VERSION = re.compile(r"\d+\.\d+", re.ASCII)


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
    bare = [text.strip(" \t\"'") for text in distinct]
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


class TypedColumns:
    """Gives each column as numbers, dates or texts. Codes that a number would change are texts."""

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._are_codes: dict[str, bool] = {}  # The first rows settle this for the whole file.
        self._late_codes: dict[str, str] = {}  # Each column's first, so that it has one warning.

    def values(self, chunk: Dataset, column: int) -> Any:
        attribute = chunk.attributes[column]
        if (chunk.weights != 1).any() or attribute.weight != 1:
            warn("this format cannot hold weights. Write ARFF to keep them.", self._name)
        if attribute.kind == "date":
            return chunk.frame.iloc[:, column].to_numpy("M8[ms]")
        survey = (chunk.surveys or {}).get(attribute.name)
        if attribute.kind == "numeric":
            return self._numbers_or_codes(chunk, column)
        if survey and not survey.is_text:  # A class of whole numbers.
            labels = np.array([*map(float, attribute.labels), np.nan])
            return labels[chunk.frame.iloc[:, column].cat.codes.to_numpy()]
        texts = chunk.frame.iloc[:, column].to_numpy(object, copy=True)
        texts[pd.isna(texts)] = None
        return texts

    def _numbers_or_codes(self, chunk: Dataset, column: int) -> Any:
        name, numbers = chunk.attributes[column].name, chunk.numbers(column)
        if chunk.surveys is None or name not in {*chunk.originals, *chunk.spelling}:
            return numbers
        if original := chunk.originals.get(name):
            texts = np.array([field_text(field).strip() for field in original.fields], object)
        else:
            texts = np.array(column_cells(chunk, column, str, ""), object)
        code = _first_code(pd.unique(texts).tolist())
        known = name in chunk.spelling and chunk.surveys[name].whole
        if self._are_codes.setdefault(name, known or code is not None):
            cause = (
                f"{shown(name)} holds codes that numbers would change, so it is written as text."
            )
            note(cause, self._name)
            return np.where(np.isnan(numbers), None, texts)  # type: ignore[call-overload]
        if code is not None:
            place = f"{shown(self._late_codes.setdefault(name, code))} in {shown(name)}"
            warn(f"{place} is written as a number. {option('nominal')} keeps its text.", self._name)
        return numbers


def _first_code(texts: list[str]) -> str | None:
    """A text that is more than a number: 007, 7E10, or 3.10 where there is also 3.1."""
    if code := next(filter(_CODE.fullmatch, texts), None):
        return code
    versions = set(filter(_VERSION.fullmatch, texts))
    return next(
        (t for t in texts if t.endswith("0") and t in versions and t[:-1] in versions), None
    )
