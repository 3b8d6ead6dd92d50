"""A chunk's columns as the values that a format with types holds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.errors import note, option, warn
from mdem_ref.data.csv.tokens import field_text
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import shown
from mdem_ref.data.text.cells import column_cells

_CODE = re.compile(r"0\d+|[+-]?\d{16,}|\d+E\d+", re.ASCII)  # Such as 007, a long id or 7E10.
_VERSION = re.compile(r"\d+\.\d+", re.ASCII)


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
        if survey and not survey.is_text and not survey.spellings:  # A class of whole numbers.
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
