"""The columns that a saved model or filter learned from, found again in a later file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.labels import Labels
from mdem_ref.core.layout import Layout
from mdem_ref.core.saving import State
from mdem_ref.core.sparse import Sparse, as_sparse, in_columns, stacked
from mdem_ref.data import positions
from mdem_ref.data.arff.tokens import java_number
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.numbers import is_doubtful_label, label_value
from mdem_ref.data.dataset import Dataset, build_frame
from mdem_ref.data.limits import MAX_LABELS
from mdem_ref.data.names import find_class, first_repeat, listed, match_names, normalised, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import checked_matrix, checked_numbers, select
from mdem_ref.data.text.cells import cell_texts, label_text


@dataclass
class Unseen:
    """A column's first label that was not seen in training, and how many rows have such labels."""

    label: str
    line: int
    rows: int = 0

    def hint(self, known: Attribute) -> str:
        """A sentence or two, with a leading space, on what may have been meant; or nothing."""
        suggestion = did_you_mean(self.label[:200], known.labels)
        return suggestion and f"{suggestion} If so, map it with --relabel OLD=NEW."


@dataclass
class KnownColumns:
    """Labels are matched by their text. New ones go after the known, so no code ever changes.

    Give a file's options to `reading` and its first chunk to `locate`; then ask for any chunk's
    `features` and `classes`.
    """

    attributes: list[Attribute] = field(default_factory=list)
    target: Attribute = field(default=Attribute("", "nominal"))
    width: int = 0  # The training file's columns, with the unused. 0 if it is not known.
    blank: frozenset[str] = frozenset()  # They have had no value, so their type is still open.
    # An estimator that was fitted in Python knows no name for its class.
    from_python: bool = False
    by_position: bool = False  # It knows no name at all.
    unseen: dict[str, Unseen] = field(default_factory=dict)
    _relabelled: dict[str, str] = field(default_factory=dict)
    _places: dict[str, int] = field(default_factory=dict)
    _warned: set[tuple[str, str]] = field(default_factory=set)
    _class_is_unconfirmed: bool = False

    @classmethod
    def choose(cls, first_chunk: Dataset, options: ReadOptions) -> Self:
        selection, found = select(first_chunk, options), first_chunk.attributes
        texts = [Attribute(name, "string") for name in selection.schema.words]
        attributes = [*(found[j] for j in selection.columns), *texts]
        return cls(attributes, selection.schema.target, len(found))

    @classmethod
    def of_layout(cls, layout: Layout) -> Self:
        """The columns of an estimator that was fitted in Python."""

        def attribute(name: str, labels: Labels | None) -> Attribute:
            if labels is None:
                return Attribute(name)
            texts = tuple(map(label_text, labels.values))
            if (repeat := first_repeat(texts)) is not None:
                raise DataError(f"two of its labels would both be {shown(repeat)} in a file.")
            return Attribute(name, "nominal", texts)

        names = layout.names or positions.numbered(layout.width)
        attributes, target = (
            list(map(attribute, names, layout.labels)),
            attribute("", layout.classes),
        )
        for j in layout.dates:
            attributes[j] = Attribute(names[j], "date")
        return cls(attributes, target, from_python=True, by_position=not layout.names)

    def relabel(self, pairs: Sequence[str]) -> None:
        """Each OLD=NEW reads OLD as NEW, in the columns that know NEW and not OLD."""
        known = {label for each in (*self.attributes, self.target) for label in each.labels}
        for pair in pairs:
            # A label may hold the sign too, as <=50K does.
            cuts = (j for j, sign in enumerate(pair) if sign == "=" and pair[j + 1 :] in known)
            if not (cut := next(cuts, 0)):
                hint = did_you_mean(pair.rpartition("=")[2], sorted(known))
                cause = "--relabel takes OLD=NEW, where NEW is a label that the model knows"
                raise DataError(f"{cause}, not {shown(pair)}.{hint}")
            old, new = pair[:cut], pair[cut + 1 :]
            if all(old in a.labels for a in (*self.attributes, self.target) if new in a.labels):
                raise DataError(f"--relabel is for new labels, and the model knows {shown(old)}.")
            self._relabelled[old] = new

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Options under which a CSV file's columns get the types that they had before."""
        known = [a for a in (*self.attributes, self.target) if a.name not in self.blank]
        if self.by_position:  # With no names, only a whole CSV file shows its header.
            live = tuple(each for each in options.live if each != "csv")
            return replace(options, known=(self.target,), live=live)
        if self.from_python:
            return replace(options, known=tuple(known))
        if options.class_column not in (ReadOptions.class_column, self.target.name):
            warn(f"--class has no effect: the saved class is {shown(self.target.name)}.")
        if options.ignore:
            warn("--ignore has no effect: the saved columns are used, and no others.")
        if numbers := positions.numbers_of([each.name for each in known]):
            # Should the class be left out, those after it move up: only a type that stays is sure.
            kinds = {number: each.kind for number, each in zip(numbers, known, strict=True)}
            last, target = self.width or max(numbers), numbers[-1]
            known = [
                each
                for number, each in zip(numbers, known, strict=True)
                if number < target or number == last or kinds.get(number + 1) == each.kind != "date"
            ]
            formats = (each.date_format for each in self.attributes if each.date_format)
            options = replace(options, date_format=options.date_format or next(formats, None))
        return replace(options, ignore=(), known=tuple(known))

    def locate(self, first_chunk: Dataset, options: ReadOptions, *, live: bool = False) -> None:
        """Find the columns among those of a file. If `live`, each chunk needs `confirm_class`."""
        if self.from_python:
            self._take_names(first_chunk, options, live)
        names = [each.name for each in (*self.attributes, self.target)]
        moved = positions.without_the_class(names, self.width, first_chunk)
        self._places = moved or match_names(names, first_chunk.names)

    def _take_names(self, chunk: Dataset, options: ReadOptions, live: bool) -> None:
        if self.by_position:
            names, target = positions.in_order(len(self.attributes), chunk, options)
            pairs = list(zip(self.attributes, names, strict=True))
            self.blank = frozenset(name for each, name in pairs if each.name in self.blank)
            self.attributes = [replace(each, name=name) for each, name in pairs]
        else:
            used = set(match_names([each.name for each in self.attributes], chunk.names).values())
            others = [name for j, name in enumerate(chunk.names) if j not in used]
            target = others[-1] if others else None
            if options.class_column != ReadOptions.class_column:
                target = chunk.names[find_class(chunk.names, options, chunk.source)]
                if target not in others:
                    raise DataError(
                        f"{shown(target)} is an attribute of this model, not its class."
                    )
        guessed = options.class_column == ReadOptions.class_column
        if target and guessed and live and not self.by_position:
            self._class_is_unconfirmed = True
        elif (
            target
            and guessed
            and not self._may_be_the_class(_given_texts(chunk, chunk.names.index(target)))
        ):
            if self.by_position:
                raise DataError(
                    f"the last column, {shown(target)}, has none of the model's classes. Name the "
                    "class with --class, or leave out the extra column with --ignore.",
                    chunk.source,
                )
            target = None
        self.target = replace(self.target, name=target or "")

    def confirm_class(self, chunk: Dataset) -> Dataset:
        """A guessed class is judged by its first value alone, however many rows came with it."""
        column = self.class_column if self._class_is_unconfirmed else None
        if column is not None and (texts := _given_texts(chunk, column)):
            self._class_is_unconfirmed = False
            if not self._may_be_the_class(texts[:1]):
                del self._places[self.target.name]
                self.target = replace(self.target, name="")
        return chunk

    def _may_be_the_class(self, texts: Sequence[str]) -> bool:
        found = {label_value(self._relabelled.get(text, text)) for text in texts}
        return not found or not found.isdisjoint(map(label_value, self.target.labels))

    def features(self, chunk: Dataset, *, learn: bool) -> pd.DataFrame:
        """With `learn`, a new label becomes known. Without, it counts as missing."""
        columns = [self._feature(j, chunk, learn) for j in range(len(self.attributes))]
        undated = [Attribute(a.name) if a.kind == "date" else a for a in self.attributes]
        return build_frame(undated, columns)

    def sparse_features(self, chunk: Dataset, *, learn: bool) -> Sparse:
        """`features` of a sparse chunk, as numbers and codes. No attribute is a string."""
        places, others = {}, []
        for position, known in enumerate(self.attributes):
            place = self._places.get(known.name, -1)
            found = chunk.attributes[place]
            if place < 0 or found.kind != known.kind or found.labels != known.labels:
                others.append(position)
            else:
                places[position] = place
        X = checked_matrix(chunk, list(places.values()))
        recoded = []
        for position in others:
            values = self._feature(position, chunk, learn).astype(np.float64)
            if self.attributes[position].kind == "nominal":
                values[values < 0] = np.nan
            recoded.append(as_sparse(values[None]))
        if recoded:
            both = stacked([X, as_sparse(stacked(recoded).T)], axis=1)
            X = in_columns(both, np.argsort([*places, *others]))
        return as_sparse(X)

    def _feature(self, position: int, chunk: Dataset, learn: bool) -> Any:
        saved = self.attributes[position]
        known = self._opened(saved, chunk, learn) if saved.name in self.blank else saved
        if known is None:
            return np.full(len(chunk), np.nan)
        column = self._find(known, chunk)
        if known.kind == "nominal":
            known, values = self._recoded(known, chunk, column, learn)
        elif known.kind == "string":
            values = cell_texts(chunk, column)
        else:
            values = _numbers(known, chunk, column)
        self.attributes[position] = known
        return values

    def _opened(self, blank: Attribute, chunk: Dataset, learn: bool) -> Attribute | None:
        """What a column that has had no value is in this file, or None if it is ignored."""
        if blank.name not in self._places:
            return None
        found = chunk.attributes[self._places[blank.name]]
        if found.kind == blank.kind:
            return blank
        if learn and found.kind == "string" and self._is_news("text", blank):
            warn(f"free text is left out: {shown(blank.name)}.", chunk.source)
        return replace(found, name=blank.name) if learn and found.kind != "string" else None

    def classes(self, chunk: Dataset) -> "pd.Series[Any]":
        """Each row's class. A new one becomes known."""
        return self._classes_in(chunk, self._find(self.target, chunk))

    def given_classes(self, chunk: Dataset) -> "pd.Series[Any]":
        """The classes of rows to predict, where programs fill the gaps with NA and the like."""
        self._warned.add(("new", self.target.name))  # The job counts new classes, and says so.
        column = self._find(self.target, chunk)
        found, known = chunk.attributes[column], (*self.target.labels, *self._relabelled)
        gaps = [text for text in found.labels if is_doubtful_label(text) and text not in known]
        if not gaps:
            return self._classes_in(chunk, column)
        if self._is_news("gaps", self.target):
            warn(f"{listed(gaps)} is read as missing in {shown(found.name)}.", chunk.source)
        labels = tuple(label for label in found.labels if label not in gaps)
        values = chunk.column(column).cat.set_categories(labels)
        return self._classes_in(chunk.with_columns([replace(found, labels=labels)], [values]), 0)

    def _classes_in(self, chunk: Dataset, column: int) -> "pd.Series[Any]":
        self.target, codes = self._recoded(self.target, chunk, column, True)
        return build_frame([self.target], [codes]).iloc[:, 0]

    @property
    def class_column(self) -> int | None:
        """Its index in the file, if it is there."""
        return self._places.get(self.target.name)

    def column_of(self, attribute: int) -> int:
        """An attribute's index in the file."""
        return self._places[self.attributes[attribute].name]

    def have_fixed_types(self, names: Sequence[str]) -> bool:
        """Whether no later row can change how ARFF declares these columns, as a new label would."""
        fixed = (a.name for a in self.attributes if a.kind in ("numeric", "string"))
        return len(match_names([n for n in fixed if n not in self.blank], names)) == len(names)

    def _find(self, known: Attribute, chunk: Dataset) -> int:
        if known.name in self._places:
            return self._places[known.name]
        if known is self.target and (self.from_python or known.name in chunk.names):
            fix = "Add it, or name it with --class." if self.from_python else "Add it."
            raise DataError(f"no column holds the classes that were learned. {fix}", chunk.source)
        others = set(chunk.names).difference(self._places)
        hint = did_you_mean(known.name, sorted(others)) or f" It has {listed(chunk.names)}."
        cause = f"there is no column {shown(known.name)}, which was learned from.{hint}"
        raise DataError(cause, chunk.source)

    def _recoded(
        self, known: Attribute, chunk: Dataset, column: int, learn: bool
    ) -> tuple[Attribute, Any]:
        found, values = chunk.attributes[column], chunk.column(column)
        if found.kind == "date":
            raise _other_kind(known, found, chunk)
        if found.kind == "nominal":
            codes, texts = values.cat.codes.to_numpy(), found.labels
        else:
            codes, distinct = pd.factorize(values)
            texts = tuple(map(label_text, distinct))
            if found.kind == "numeric" and chunk.surveys is not None:
                _check_distinct(known, found, chunk)
        if texts == known.labels:
            return known, codes
        index = {label: code for code, label in enumerate(known.labels)}
        if self._relabelled:
            meant = {a: b for a, b in self._relabelled.items() if b in index and a not in index}
            texts = tuple(meant.get(text, text) for text in texts)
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
        if len(unseen):
            first = Unseen(texts[codes[unseen[0]]], int(chunk.lines[unseen[0]]))
            self.unseen.setdefault(known.name, first).rows += len(unseen)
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
            "width": self.width,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        attributes = list(map(_attribute, state["attributes"]))
        return cls(attributes, _attribute(state["class"]), int(state.get("width", 0)))


def _given_texts(chunk: Dataset, column: int) -> list[str]:
    """A column's distinct values in the order of the rows, less those that mean missing."""
    texts = map(label_text, chunk.column(column).dropna().unique().tolist())
    return [text for text in texts if not is_doubtful_label(text)]


def _check_distinct(known: Attribute, found: Attribute, chunk: Dataset) -> None:
    """Read as numbers, the labels 2 and 02 could not be told apart."""
    if (
        len(set(map(label_value, known.labels))) < len(known.labels)
        and chunk.frame[found.name].count()
    ):
        cause = f"the labels of {shown(found.name)} look like numbers here."
        raise DataError(f"{cause} Name it with --nominal.", chunk.source)


def _respelled(texts: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """The label that a text stands for, where another program wrote 1.0 as 1 or True as TRUE."""
    if not (new := set(texts).difference(labels)):
        return {}
    absent = {label_value(label): label for label in set(labels).difference(texts)}
    uses = Counter(map(label_value, new.union(labels)))
    values = {text: label_value(text) for text in texts if text in new}
    return {t: absent[value] for t, value in values.items() if value in absent and uses[value] == 2}


def _numbers(known: Attribute, chunk: Dataset, column: int) -> Any:
    found = chunk.attributes[column]
    if found.kind == known.kind:
        return checked_numbers(chunk, [column])[:, 0]
    if (known.kind, found.kind) == ("numeric", "nominal"):  # ARFF may declare numbers as labels.
        values = np.array([*map(java_number, found.labels), np.nan], np.float64)
        codes = chunk.column(column).cat.codes.to_numpy()
        words = np.flatnonzero(~np.isfinite(values[codes]) & (codes >= 0))
        if not len(words):
            return values[codes]
        word, line = shown(found.labels[codes[words[0]]]), int(chunk.lines[words[0]])
        cause = f"{word} is not a plain number, but {shown(known.name)} was numeric in training."
        raise DataError(f"{cause} Correct it, or name it with --missing.", chunk.source, line)
    if chunk.column(column).notna().any():
        raise _other_kind(known, found, chunk)
    return np.full(len(chunk), np.nan)


def _other_kind(known: Attribute, found: Attribute, chunk: Dataset) -> DataError:
    cause = f"{shown(known.name)} is a {found.kind} column here, but was {known.kind} in training."
    is_csv_date = known.kind == "date" and chunk.surveys is not None
    fix = "Give the dates' form with --date-format." if is_csv_date else "Give it the same type."
    return DataError(f"{cause} {fix}", chunk.source)


def _attribute_state(attribute: Attribute) -> State:
    return {
        "name": attribute.name,
        "kind": attribute.kind,
        "labels": list(attribute.labels),
        "date_format": attribute.date_format,
    }


def _attribute(state: State) -> Attribute:
    if state["kind"] not in ("numeric", "nominal", "date", "string"):
        raise ValueError("a column has an unknown type")
    labels = tuple(map(str, state["labels"]))
    return Attribute(str(state["name"]), state["kind"], labels, state["date_format"])
