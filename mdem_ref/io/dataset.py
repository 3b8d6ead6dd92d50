"""A table with what a DataFrame lacks: declared types, row weights and each row's line."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.labels import Attribute
from mdem_ref.base.sparse import Sparse, as_sparse, dense, stacked
from mdem_ref.io.survey import Survey

Texts = NDArray[np.object_]  # Each a str, or None for missing.


@dataclass(frozen=True, eq=False)
class Original:
    """A column as its file has it, for a command that passes cells on.

    Attributes:
        fields: Each cell as a standard CSV field: in double quotes, or else its very text.
        heading: The header's field, if there is one.
        arrow: A Parquet column in its own type, as a pandas extension array.
    """

    fields: Texts
    heading: str | None = None
    arrow: Any = None

    def take(self, rows: Ints | Bools | slice) -> Self:
        arrow = None if self.arrow is None else self.arrow[rows]
        return replace(self, fields=self.fields[rows], arrow=arrow)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The rows of a data file.

    Attributes:
        frame: Numbers are float64, nominals Categoricals, dates datetime64 in UTC, strings objects.
        attributes: Each column's name, kind and labels.
        weights: One per row; 1 unless the file gives another.
        relation: ARFF's @relation, or else the name.
        name: The file's stem.
        lines: The line of the file on which each row starts, from 1.
    """

    frame: pd.DataFrame
    attributes: tuple[Attribute, ...]
    weights: Floats
    relation: str
    name: str
    lines: Ints
    # The rest is internal.
    source: str | None = None  # As messages name the file. Without one, `lines` counts rows.
    comment: str = ""  # The comment lines of an ARFF header.
    sparse: bool = False
    # The text of the dates, and of numbers such as 007 that a float would not give back.
    spelling: Mapping[str, Texts] = field(default_factory=dict)
    # By name, if the file was read with `keep_text`. Writers prefer these to the frame.
    originals: Mapping[str, Original] = field(default_factory=dict)
    # Where types were inferred and not declared: what is known of each whole column.
    surveys: Mapping[str, Survey] | None = None
    # Only if it was read with `keep_sparse`: every column's numbers. The frame then has just the
    # strings, so ask `column` and `numbers`.
    cells: Sparse | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(
            self,
            frame=self.frame.iloc[rows].reset_index(drop=True),
            cells=None if self.cells is None else self.cells[rows],
            weights=self.weights[rows],
            lines=self.lines[rows],
            spelling={name: texts[rows] for name, texts in self.spelling.items()},
            originals={name: each.take(rows) for name, each in self.originals.items()},
        )

    def with_columns(self, attributes: Sequence[Attribute], columns: Sequence[Any]) -> Self:
        """The same rows with other columns."""
        frame = build_frame(attributes, columns)
        return replace(self, frame=frame, attributes=tuple(attributes), cells=None)

    def arranged(self, columns: Sequence[int | tuple[Attribute, Any]]) -> Self:
        """Own columns by index, among new ones. A new name that is taken gets an underscore."""
        taken = {self.attributes[each].name for each in columns if isinstance(each, int)}
        spelling = {name: texts for name, texts in self.spelling.items() if name in taken}
        originals = {name: each for name, each in self.originals.items() if name in taken}
        surveys = self.surveys and {n: each for n, each in self.surveys.items() if n in taken}
        attributes, values = [], []
        for each in columns:
            if isinstance(each, int):
                attribute, column = self.attributes[each], self.column(each)
            else:
                attribute, column = each
                while attribute.name in taken:
                    attribute = replace(attribute, name=f"{attribute.name}_")
                taken.add(attribute.name)
            attributes.append(attribute)
            values.append(column)
        dataset = self.with_columns(attributes, values)
        return replace(dataset, spelling=spelling, originals=originals, surveys=surveys)

    def column(self, column: int) -> "pd.Series[Any]":
        """A column by its index, as the frame of dense rows holds it."""
        if self.cells is None:
            return self.frame.iloc[:, column]
        if (attribute := self.attributes[column]).kind == "string":
            return self.frame[attribute.name]
        values = self.numbers(column)
        codes = np.nan_to_num(values, nan=-1).astype(np.int64) if attribute.labels else values
        return build_frame([attribute], [codes]).iloc[:, 0]

    def numbers(self, column: int) -> Floats:
        """A column as learners see it: a label's index, a date's milliseconds, NaN if missing."""
        if self.cells is not None:
            return dense(self.cells[:, [column]])[:, 0]
        values, kind = self.frame.iloc[:, column], self.attributes[column].kind
        if kind == "nominal":
            codes = values.cat.codes.to_numpy()
            return np.where(codes < 0, np.nan, codes)
        if kind == "date":
            return np.where(values.isna(), np.nan, values.to_numpy("M8[ms]").view(np.int64))
        return values.to_numpy(np.float64)

    def _title(self) -> str:
        return f"{self.relation}: {len(self):,} rows, {len(self.attributes):,} columns"

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.frame.to_string(max_rows=10, max_cols=12)}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._title())}</p>{self.frame.to_html(max_rows=10, max_cols=20)}"


def build_frame(attributes: Sequence[Attribute], columns: Sequence[Any]) -> pd.DataFrame:
    """Columns come as Series, or else as numbers, label indices (-1 if missing), ms or texts."""
    return pd.DataFrame(
        {a.name: _typed(a, values) for a, values in zip(attributes, columns, strict=True)},
        copy=False,
    )


def _typed(attribute: Attribute, values: Any) -> Any:
    if isinstance(values, pd.Series):
        return values
    if attribute.kind == "nominal":
        return pd.Categorical.from_codes(values, dtype=_categories(attribute.labels))
    if attribute.kind == "date":
        return np.asarray(values, np.float64).astype("M8[ms]")  # NaN becomes NaT.
    return pd.Series(values, dtype=object) if attribute.kind == "string" else values


@lru_cache(maxsize=256)
def _categories(labels: tuple[str, ...]) -> pd.CategoricalDtype:
    """Chunks that share one dtype object are built and joined faster."""
    return pd.CategoricalDtype(pd.Index(labels, dtype=object))


def concatenate(chunks: Sequence[Dataset]) -> Dataset:
    """Chunks that share a header, as one dataset."""
    first = chunks[0]
    if len(chunks) == 1:
        return first
    cells = [chunk.cells for chunk in chunks if chunk.cells is not None]
    return replace(
        first,
        cells=as_sparse(stacked(cells)) if cells else None,
        frame=pd.concat([chunk.frame for chunk in chunks], ignore_index=True),
        weights=np.concatenate([chunk.weights for chunk in chunks]),
        lines=np.concatenate([chunk.lines for chunk in chunks]),
        spelling={
            name: np.concatenate([chunk.spelling[name] for chunk in chunks])
            for name in first.spelling
        },
        originals={
            name: _joined([chunk.originals[name] for chunk in chunks]) for name in first.originals
        },
    )


def _joined(parts: Sequence[Original]) -> Original:
    arrows = [pd.Series(part.arrow) for part in parts if part.arrow is not None]
    fields = np.concatenate([part.fields for part in parts])
    return Original(fields, parts[0].heading, pd.concat(arrows).array if arrows else None)
