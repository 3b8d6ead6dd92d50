"""What an estimator knows of its input: the columns, their labels, and the classes.

Kernels see X as floats, with a nominal value as its label's code and NaN for missing, and y as
class codes with NO_LABEL for none. A Layout makes those of whatever the caller passed. It never
changes: `read_labelled` and `union` give another when they meet new labels or classes, and the
estimator then moves its state to the new codes with `Labels.positions_in`.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.columns import (
    as_column,
    as_matrix,
    as_numbers,
    column_names,
    warn_of_doubtful_classes,
    warn_of_numbers_as_text,
)
from mdem_ref.core.errors import DataError, did_you_mean, warn
from mdem_ref.core.frames import as_pandas, is_frame
from mdem_ref.core.labels import NO_LABEL, Labels, factorize, is_missing, plain
from mdem_ref.core.saving import State
from mdem_ref.core.sparse import (
    Matrix,
    Sparse,
    as_sparse,
    dense,
    entry_counts,
    first_infinite,
    is_sparse,
    missing_counts,
)

MOST_LABELS = 1_000_000


class HeadedRows(NamedTuple):
    """Sparse rows with what a DataFrame would say of them: names, and nominal columns' labels."""

    matrix: Sparse
    names: tuple[str, ...]
    labels: Mapping[int, tuple[str, ...]]


@dataclass(frozen=True)
class Layout:
    """An estimator's columns and classes, with the labels of each."""

    classes: Labels = field(default_factory=Labels)
    coded: dict[int, int] = field(default_factory=dict)  # The estimator's `nominal` parameter.
    labels: tuple[Labels | None, ...] = ()  # Per column; None if numeric. Empty before any rows.
    names: tuple[str, ...] | None = None
    blank: frozenset[int] = frozenset()  # No value yet: numeric for now, but may turn nominal.
    dates: frozenset[int] = frozenset()  # Their numbers came as dates, and so must a file's.

    @classmethod
    def declare(cls, classes: Iterable[Any] | None, nominal: Mapping[int, int] | None) -> Self:
        """What the parameters of these names say, before any rows."""
        return cls(Labels() if classes is None else _closed(classes), _label_counts(nominal))

    @cached_property
    def width(self) -> int:
        return len(self.labels)

    @cached_property
    def nominal(self) -> dict[int, int]:
        """The number of labels of each nominal column, by its index."""
        return {j: len(labels) for j, labels in enumerate(self.labels) if labels is not None}

    def describe(self, column: int) -> str:
        """A column as messages name it."""
        return f"column {self.names[column]!r}" if self.names else f"column {column} of X"

    def read(self, X: Any, *, check_finite: bool = True) -> Floats:
        """Rows to predict. A label that is not known counts as missing, with a warning.

        The result may be the caller's own array, in any memory order: never change it.
        """
        return dense(self.read_matrix(X, check_finite=check_finite))

    def read_matrix(self, X: Any, *, check_finite: bool = True) -> Matrix:
        """As `read`, but sparse rows stay sparse."""
        if not self.width:
            raise DataError("the model has not been fitted. Call fit or partial_fit first.")
        return self._read(X, False, check_finite)[1]

    def read_labelled(
        self, X: Any, y: Any, *, check_finite: bool = True
    ) -> tuple["Layout", Floats, Ints]:
        """Rows to learn, and their layout: this very object unless they hold something new."""
        layout, matrix, codes = self.read_labelled_matrix(X, y, check_finite=check_finite)
        return layout, dense(matrix), codes

    def read_labelled_matrix(
        self, X: Any, y: Any, *, check_finite: bool = True
    ) -> tuple["Layout", Matrix, Ints]:
        """As `read_labelled`, but sparse rows stay sparse."""
        layout, matrix = self._read(X, True, check_finite)
        found, codes = factorize(as_column(y, "y", matrix.shape[0]))
        found = found.spelled_as(self.classes)
        classes = self.classes.including(found)
        if classes is not self.classes:
            warn_of_doubtful_classes(classes)
        codes, unknown = _recode(codes, found, classes)
        if unknown:
            raise DataError(
                f"y holds {unknown[0]!r}, which is not among the classes {classes.values!r:.200}. "
                "Add it to them, or use NaN or None for no label."
            )
        return (
            layout if classes is self.classes else replace(layout, classes=classes),
            matrix,
            codes,
        )

    def refuse_infinite(self, X: Matrix) -> None:
        """Raise DataError, naming the column and row, if X has an infinite value."""
        if place := first_infinite(X):
            row, column = place
            raise DataError(
                f"{self.describe(column)} is infinite at row index {row}. "
                "Use NaN for a missing value."
            )

    def _read(self, X: Any, learning: bool, check_finite: bool) -> tuple["Layout", Matrix]:
        if isinstance(X, HeadedRows):
            return self._read_sparse(X.matrix, X, learning, check_finite)
        if type(X) is not np.ndarray and is_sparse(X):
            return self._read_sparse(as_sparse(X), None, learning, check_finite)
        if type(X) is not np.ndarray and is_frame(X := as_pandas(X)):
            layout = self if self.width else self._with_columns(X.shape[1], column_names(X))
            X = layout._by_name(X, learning)
            if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes):
                X = X.to_numpy(np.float64)
        else:
            if type(X) is not np.ndarray or X.ndim != 2:
                X = as_matrix(X, self.width)
            layout = self if self.width else self._with_columns(X.shape[1], None)
        if X.shape[1] != layout.width:
            raise DataError(f"X has {X.shape[1]} columns, but {layout.width} were learned from.")
        if type(X) is np.ndarray and X.dtype.kind in "iuf" and layout._takes_codes:
            matrix = np.asarray(X, np.float64)
            if layout.coded:
                layout._check_codes(matrix)
            if learning and layout.blank:
                layout = layout._with_labels(layout.labels, matrix)
        else:
            layout, matrix = layout._by_column(X, learning)
        if check_finite:
            layout.refuse_infinite(matrix)
        return layout, matrix

    def _read_sparse(
        self, X: Sparse, heading: HeadedRows | None, learning: bool, check_finite: bool
    ) -> tuple["Layout", Matrix]:
        layout = self if self.width else self._with_columns(X.shape[1], heading and heading.names)
        if X.shape[1] != layout.width:
            raise DataError(f"X has {X.shape[1]} columns, but {layout.width} were learned from.")
        if heading is None and not layout._takes_codes:  # Its numbers are labels, not codes.
            return layout._read(dense(X), learning, check_finite)
        if layout.coded:
            layout._check_sparse_codes(X)
        if learning:
            labels = layout._labels_under(heading) if heading else layout.labels
            empty = np.flatnonzero(missing_counts(X) == X.shape[0]).tolist() if layout.blank else ()
            blank = frozenset(j for j in empty if j in layout.blank and labels[j] is None)
            if blank != layout.blank or labels != layout.labels:
                layout = replace(layout, labels=labels, blank=blank)
        if check_finite:
            layout.refuse_infinite(X)
        return layout, X

    def _labels_under(self, heading: HeadedRows) -> tuple[Labels | None, ...]:
        """A heading lists the known labels first, so that the rows' codes are this layout's."""
        labels = list(self.labels)
        for j, texts in heading.labels.items():
            if (known := labels[j]) is None or known.values != texts:
                labels[j] = Labels(texts, declared=True)
        return tuple(labels)

    def _check_sparse_codes(self, X: Sparse) -> None:
        counts = np.full(self.width, np.nan)
        counts[list(self.coded)] = list(self.coded.values())
        codes, limits = X.data, counts[X.indices]
        wrong = (limits >= 0) & ((codes < 0) | (codes >= limits) | (np.floor(codes) < codes))
        if wrong.any():
            raise self._not_a_code(int(X.indices[wrong.argmax()]), codes[wrong.argmax()].item())
        if (unlabelled := (counts == 0) & (entry_counts(X) < X.shape[0])).any():
            raise self._not_a_code(int(unlabelled.argmax()), 0.0)

    @cached_property
    def _takes_codes(self) -> bool:
        return self.nominal == self.coded

    def _with_columns(self, width: int, names: tuple[str, ...] | None) -> "Layout":
        if not width:
            raise DataError("X is empty. It needs at least one attribute.")
        if self.coded and max(self.coded) >= width:
            raise DataError(f"nominal names column {max(self.coded)}, but X has only {width}.")
        labels = tuple(
            Labels(tuple(range(self.coded[j])), True, True) if j in self.coded else None
            for j in range(width)
        )
        blank = frozenset(range(width)).difference(self.coded)
        return replace(self, labels=labels, names=names, blank=blank)

    def _with_labels(self, labels: tuple[Labels | None, ...], X: Floats) -> "Layout":
        blank = frozenset(
            j
            for j in self.blank
            if labels[j] is None and np.isnan(X[:8, j]).all() and np.isnan(X[:, j]).all()
        )
        same = blank == self.blank and labels == self.labels
        return self if same else replace(self, labels=labels, blank=blank)

    def _by_name(self, frame: Any, learning: bool) -> Any:
        names = column_names(frame)
        if self.names is None or names == self.names:
            return frame
        return frame.iloc[:, self._places_among(names, "X", learning)]

    def _places_among(self, names: tuple[str, ...], owner: str, exactly: bool) -> list[int]:
        places, own = {name: j for j, name in enumerate(names)}, self.names or ()
        extra = sorted(set(names).difference(own))
        for name in own:
            if name not in places:
                raise DataError(f"{owner} has no column {name!r}.{did_you_mean(name, extra)}")
        if exactly and extra:
            raise DataError(f"{owner} has a column {extra[0]!r} that earlier rows lacked. Drop it.")
        return [places[name] for name in own]

    def _check_codes(self, X: Floats) -> None:
        columns = list(self.coded)
        codes = X[:, columns]
        wrong = (codes < 0) | (codes >= list(self.coded.values())) | (np.floor(codes) < codes)
        if wrong.any():
            row, place = np.argwhere(wrong)[0]
            raise self._not_a_code(columns[place], codes[row, place].item())

    def _not_a_code(self, column: int, value: Any) -> DataError:
        return DataError(
            f"{self.describe(column)} holds {value!r}, but nominal says that it has the codes "
            f"0 to {self.coded[column] - 1}. Use NaN for a missing value."
        )

    def _by_column(self, X: Any, learning: bool) -> tuple["Layout", Floats]:
        matrix, labels = np.empty(X.shape), list(self.labels)
        columns = [column for _, column in X.items()] if is_frame(X) else X.T
        for j, column in enumerate(columns):
            known = labels[j]
            if known is None and (numbers := as_numbers(column, self.describe(j))) is not None:
                matrix[:, j] = numbers
                continue
            try:
                found, codes = factorize(column)
                found = found.spelled_as(known) if known else found
                if learning and known is not None:
                    known = labels[j] = known.including(found)
                elif learning and j in self.blank:
                    warn_of_numbers_as_text(found, self.describe(j))
                    known = labels[j] = found
            except DataError as error:
                raise DataError(f"in {self.describe(j)}, {error}") from None
            codes, unknown = _recode(codes, found, known or Labels())
            if unknown:
                self._meet_unknown(j, unknown[0])
            matrix[:, j] = np.where(codes == NO_LABEL, np.nan, codes)
        if not learning:
            return self, matrix
        layout = self._with_labels(tuple(labels), matrix)
        if dates := {j for j in self.blank - layout.blank if columns[j].dtype.kind == "M"}:
            layout = replace(layout, dates=layout.dates | dates)
        return layout, matrix

    def _meet_unknown(self, column: int, label: Any) -> None:
        if column in self.coded:
            raise self._not_a_code(column, label)
        if self.labels[column] is None and column not in self.blank:
            raise DataError(
                f"{self.describe(column)} held numbers before, but now has the label {label!r}."
            )
        warn(f"{self.describe(column)} has labels not seen in training; they count as missing.")

    def union(self, other: "Layout") -> tuple["Layout", list[int]]:
        """A layout that covers both, and which column of `other` each of its columns is."""
        if not self.width:
            return self._with_columns(other.width, other.names).union(other)
        places = list(range(other.width))
        if self.names and other.names:
            places = self._places_among(other.names, "the other model", exactly=True)
        elif self.width != other.width:
            raise DataError(f"one model has {self.width} columns and the other {other.width}.")
        labels: list[Labels | None] = []
        for j, place in enumerate(places):
            mine, theirs = self.labels[j], other.labels[place]
            if mine is not None and theirs is not None:
                labels.append(_covering(mine, theirs, f"the labels of {self.describe(j)}"))
            elif mine is theirs or (j in self.blank if mine is None else place in other.blank):
                labels.append(theirs if mine is None else mine)
            else:
                raise DataError(f"{self.describe(j)} is nominal in only one of the models.")
        classes = _covering(self.classes, other.classes, "the classes")
        blank = frozenset(j for j in self.blank if places[j] in other.blank)
        coded = {j: len(each) for j, each in enumerate(labels) if each is not None and each.closed}
        dates = self.dates | {j for j in self.blank if places[j] in other.dates}
        return Layout(classes, coded, tuple(labels), self.names, blank, dates), places

    def to_state(self) -> State:
        return {
            "classes": self.classes.to_state(),
            "coded": [list(pair) for pair in self.coded.items()],
            "labels": [None if labels is None else labels.to_state() for labels in self.labels],
            "names": None if self.names is None else list(self.names),
            "blank": sorted(self.blank),
        } | ({"dates": sorted(self.dates)} if self.dates else {})

    @classmethod
    def from_state(cls, state: State) -> Self:
        layout = cls(
            Labels.from_state(state["classes"]),
            _label_counts(dict(state["coded"])),
            tuple(None if each is None else Labels.from_state(each) for each in state["labels"]),
            None if state["names"] is None else tuple(map(str, state["names"])),
            frozenset(state["blank"]),
            frozenset(state.get("dates", ())),
        )
        if layout.width and not (
            layout.coded.items() <= layout.nominal.items()
            and (
                layout.names is None or len(set(layout.names)) == len(layout.names) == layout.width
            )
            and all(
                type(j) is int and layout.labels[j] is None for j in layout.blank | layout.dates
            )
        ):
            raise ValueError("its columns do not agree")
        return layout


def _recode(codes: Ints, found: Labels, known: Labels) -> tuple[Ints, list[Any]]:
    """Codes of `found` as codes of `known`, and the labels in use that `known` lacks."""
    if found.values == known.values[: len(found)]:
        return codes, []
    positions = found.positions_in(known)
    unknown = []
    if (lacking := positions == NO_LABEL).any():
        lacking &= np.bincount(codes + 1, minlength=len(found) + 1)[1:] > 0
        unknown = [found.values[code] for code in np.flatnonzero(lacking)]
    return np.append(positions, NO_LABEL)[codes], unknown


def _covering(mine: Labels, theirs: Labels, what: str) -> Labels:
    labels = mine.including(theirs)
    for value in theirs.values:
        if value not in labels.codes:
            raise DataError(f"the other model has {value!r}, which is not among {what}.")
    return labels


def _closed(classes: Any) -> Labels:
    if isinstance(classes, str | bytes | Set) or not hasattr(classes, "__iter__"):
        raise DataError(f"classes must list the labels in order, not be {classes!r:.60}.")
    labels = Labels(tuple(map(plain, classes)), declared=True, closed=True)
    try:
        valid = 0 < len(labels) == len(labels.codes) and not any(map(is_missing, labels.values))
    except TypeError:
        valid = False
    if not valid:
        raise DataError(f"classes must list distinct labels, not {labels.values!r:.200}.")
    return labels


def _label_counts(nominal: Any) -> dict[int, int]:
    if nominal is None:
        return {}
    if not isinstance(nominal, Mapping) or not all(
        isinstance(number, Integral) and 0 <= int(number) <= MOST_LABELS
        for pair in nominal.items()
        for number in pair
    ):
        raise DataError(
            "nominal must give the number of labels by column index, as in {0: 3}, "
            f"with at most {MOST_LABELS:,} labels; not {nominal!r:.200}."
        )
    return {int(column): int(count) for column, count in sorted(nominal.items())}
