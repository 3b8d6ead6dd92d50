"""The columns that a saved model or filter learned from, found again by name in a later file."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.saving import State
from mdem_ref.data.arff_tokens import java_number
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import MAX_LABELS
from mdem_ref.data.names import listed, match_names, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import checked_numbers, select
from mdem_ref.data.writing import number_text


@dataclass
class KnownColumns:
    """Labels are matched by their text. New ones go after the known, so no code ever changes."""

    attributes: list[Attribute]
    target: Attribute
    _warned: set[str] = field(default_factory=set)

    @classmethod
    def choose(cls, first_chunk: Dataset, options: DataOptions) -> Self:
        selection = select(first_chunk, options)
        return cls([first_chunk.attributes[j] for j in selection.columns], selection.schema.target)

    def reading(self, options: DataOptions) -> DataOptions:
        """Options under which a CSV file's columns get the types that they had before."""
        if options.class_column not in (DataOptions.class_column, self.target.name):
            warn(f"--class has no effect: the saved class is {shown(self.target.name)}.")
        if options.ignore:
            warn("--ignore has no effect: the saved columns are used, and no others.")
        return replace(options, ignore=(), known=(*self.attributes, self.target))

    def features(self, chunk: Dataset, *, learn: bool) -> pd.DataFrame:
        """With `learn`, a new label becomes known. Without, it counts as missing."""
        places = self._places(chunk)
        columns: list[Any] = []
        for position, known in enumerate(self.attributes):
            column = self._find(known, chunk, places)
            if known.kind == "nominal":
                self.attributes[position], codes = self._recoded(known, chunk, column, learn)
                columns.append(codes)
            else:
                columns.append(_numbers(known, chunk, column))
        undated = [a if a.kind == "nominal" else Attribute(a.name) for a in self.attributes]
        return build_frame(undated, columns)

    def classes(self, chunk: Dataset) -> "pd.Series[Any]":
        """Each row's class. A new one becomes known."""
        column = self._find(self.target, chunk, self._places(chunk))
        self.target, codes = self._recoded(self.target, chunk, column, True)
        return build_frame([self.target], [codes]).iloc[:, 0]

    def class_column(self, chunk: Dataset) -> int | None:
        return self._places(chunk).get(self.target.name)

    def _places(self, chunk: Dataset) -> dict[str, int]:
        return match_names([each.name for each in (*self.attributes, self.target)], chunk.names)

    def _find(self, known: Attribute, chunk: Dataset, places: dict[str, int]) -> int:
        if known.name in places:
            return places[known.name]
        others = set(chunk.names).difference(places)
        hint = did_you_mean(known.name, sorted(others)) or f" It has {listed(chunk.names)}."
        cause = f"there is no column {shown(known.name)}, which was learned from.{hint}"
        raise DataError(cause, chunk.source)

    def _recoded(
        self, known: Attribute, chunk: Dataset, column: int, learn: bool
    ) -> tuple[Attribute, Any]:
        found, values = chunk.attributes[column], chunk.frame.iloc[:, column]
        if found.kind == "date":
            raise _other_kind(known, found, chunk)
        if found.kind == "nominal":
            codes, texts = values.cat.codes.to_numpy(), found.labels
        else:
            codes, distinct = pd.factorize(values)
            texts = tuple(v if isinstance(v, str) else number_text(v + 0.0) for v in distinct)
        if texts == known.labels:
            return known, codes
        index = {label: code for code, label in enumerate(known.labels)}
        if learn:
            for text in texts:
                index.setdefault(text, len(index))
            if len(index) > MAX_LABELS:
                cause = f"{shown(known.name)} has more labels than the limit, {MAX_LABELS:,}."
                raise DataError(cause, chunk.source)
        recoded = np.array([*(index.get(text, -1) for text in texts), -1])[codes]
        unseen = np.flatnonzero((recoded < 0) & (codes >= 0))
        if len(unseen) and known.name not in self._warned:
            self._warned.add(known.name)
            text = texts[codes[unseen[0]]]
            warn(
                f"{shown(text)} in {shown(known.name)} was not seen in training. Such labels "
                f"count as missing.{did_you_mean(text[:200], known.labels)}",
                chunk.source,
                int(chunk.lines[unseen[0]]),
            )
        return replace(known, labels=tuple(index)), recoded

    def to_state(self) -> State:
        return {
            "attributes": [_attribute_state(attribute) for attribute in self.attributes],
            "class": _attribute_state(self.target),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(list(map(_attribute, state["attributes"])), _attribute(state["class"]))


def _numbers(known: Attribute, chunk: Dataset, column: int) -> Any:
    found = chunk.attributes[column]
    if found.kind == known.kind:
        return checked_numbers(chunk, [column])[:, 0]
    if (known.kind, found.kind) == ("numeric", "nominal"):  # ARFF may declare numbers as labels.
        values = np.array([*map(java_number, found.labels), np.nan], np.float64)
        if np.isfinite(values[:-1]).all():
            return values[chunk.frame.iloc[:, column].cat.codes.to_numpy()]
    if chunk.frame.iloc[:, column].notna().any():
        raise _other_kind(known, found, chunk)
    return np.full(len(chunk), np.nan)


def _other_kind(known: Attribute, found: Attribute, chunk: Dataset) -> DataError:
    cause = f"{shown(known.name)} is a {found.kind} column here, but was {known.kind} in training."
    return DataError(f"{cause} Give it the same type.", chunk.source)


def _attribute_state(attribute: Attribute) -> State:
    return {
        "name": attribute.name,
        "kind": attribute.kind,
        "labels": list(attribute.labels),
        "date_format": attribute.date_format,
    }


def _attribute(state: State) -> Attribute:
    if state["kind"] not in ("numeric", "nominal", "date"):
        raise ValueError("a column has an unknown type")
    labels = tuple(map(str, state["labels"]))
    return Attribute(str(state["name"]), state["kind"], labels, state["date_format"])
