"""The columns that a saved model or filter learned from, found again by name in a later file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.saving import State
from mdem_ref.data.arff.tokens import java_number
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.numbers import is_doubtful_label, parse_number
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import MAX_LABELS
from mdem_ref.data.names import listed, match_names, normalised, shown
from mdem_ref.data.options import DataOptions
from mdem_ref.data.selection import checked_numbers, select
from mdem_ref.data.text.cells import number_text


@dataclass
class KnownColumns:
    """Labels are matched by their text. New ones go after the known, so no code ever changes."""

    attributes: list[Attribute] = field(default_factory=list)
    target: Attribute = field(default=Attribute("", "nominal"))
    _warned: set[tuple[str, str]] = field(default_factory=set)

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

    def given_classes(self, chunk: Dataset) -> "pd.Series[Any]":
        """The classes of rows to predict, where programs fill the gaps with NA and the like."""
        column = self._find(self.target, chunk, self._places(chunk))
        found = chunk.attributes[column]
        gaps = [t for t in found.labels if is_doubtful_label(t) and t not in self.target.labels]
        if not gaps:
            return self.classes(chunk)
        if self._is_news("gaps", self.target):
            warn(f"{listed(gaps)} is read as missing in {shown(found.name)}.", chunk.source)
        labels = tuple(label for label in found.labels if label not in gaps)
        values = chunk.frame.iloc[:, column].cat.set_categories(labels)
        return self.classes(chunk.with_columns([replace(found, labels=labels)], [values]))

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
        if respelled := _respelled(texts, known.labels):
            texts = tuple(respelled.get(text, text) for text in texts)
            if found.kind != "numeric" and self._is_news("respelled", known):
                text, label = map(shown, next(iter(respelled.items())))
                warn(f"{text} in {shown(known.name)} is taken as the label {label}.", chunk.source)
        if learn:
            self._question([text for text in texts if text not in index], known, chunk)
            for text in texts:
                index.setdefault(text, len(index))
            if len(index) > MAX_LABELS:
                cause = f"{shown(known.name)} has more labels than the limit, {MAX_LABELS:,}."
                raise DataError(cause, chunk.source)
        recoded = np.array([*(index.get(text, -1) for text in texts), -1])[codes]
        unseen = np.flatnonzero((recoded < 0) & (codes >= 0))
        if len(unseen) and self._is_news("unseen", known):
            text = texts[codes[unseen[0]]]
            warn(
                f"{shown(text)} in {shown(known.name)} was not seen in training. Such labels "
                f"count as missing.{did_you_mean(text[:200], known.labels)}",
                chunk.source,
                int(chunk.lines[unseen[0]]),
            )
        return replace(known, labels=tuple(index)), recoded

    def _question(self, new: list[str], known: Attribute, chunk: Dataset) -> None:
        twins = {normalised(label): label for label in known.labels} if new else {}
        for text in new:
            if normalised(text) in twins:
                fix = f"If it means {shown(twins[normalised(text)])}, spell them alike."
            elif is_doubtful_label(text):
                fix = "If it means missing, name it with --missing."
            else:
                continue
            if self._is_news("new", known):
                warn(f"{shown(text)} in {shown(known.name)} is a new label. {fix}", chunk.source)

    def _is_news(self, matter: str, known: Attribute) -> bool:
        """Each matter gets one warning for a column, however many chunks it comes up in."""
        is_news = (matter, known.name) not in self._warned
        self._warned.add((matter, known.name))
        return is_news

    def to_state(self) -> State:
        return {
            "attributes": [_attribute_state(attribute) for attribute in self.attributes],
            "class": _attribute_state(self.target),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(list(map(_attribute, state["attributes"])), _attribute(state["class"]))


def _respelled(texts: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """The label that a text stands for, where another program wrote 1.0 as 1 or True as TRUE."""
    if not (new := set(texts).difference(labels)):
        return {}
    absent = {_value(label): label for label in set(labels).difference(texts)}
    uses = Counter(map(_value, new.union(labels)))
    values = {text: _value(text) for text in texts if text in new}
    return {t: absent[value] for t, value in values.items() if value in absent and uses[value] == 2}


def _value(label: str) -> float | str:
    if label.lower() in ("true", "false"):
        return label.lower()
    number = parse_number(label, None)
    return number if number is not None and abs(number) < 2**53 else label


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
