"""A model's columns and classes, and rows in their codes.

Kernels and learners see X as floats, with a nominal value as its label's code and NaN for missing,
and y as class codes with NO_LABEL for none. `Schema.encode` makes those of whatever a caller passed
or a file holds. A schema never changes: rows that bring new labels or classes come with another,
and an estimator then moves its state to the new codes with `Labels.positions_in`.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.columns import (
    Table,
    Unseen,
    as_column,
    as_matrix,
    as_pandas,
    as_weights,
    column_names,
    is_frame,
    match_names,
    warn_of_doubtful_classes,
    warn_of_numbers_as_text,
)
from mdem_ref.base.errors import DataError, did_you_mean, listed, note, shown, warn
from mdem_ref.base.labels import (
    NO_LABEL,
    Attribute,
    Labels,
    factorize,
    is_doubtful_label,
    is_missing,
    label_text,
    plain,
)
from mdem_ref.base.saving import State
from mdem_ref.base.sparse import (
    Matrix,
    as_sparse,
    dense,
    entries,
    entry_counts,
    first_infinite,
    is_sparse,
    missing_counts,
    stacked,
)

if TYPE_CHECKING:
    from mdem_ref.base.words import Vocabulary

MOST_LABELS = 1_000_000
CLASS = -1  # The class, as the index of a Table's column.
_NO_TABLE = Table((), (), 0)


@dataclass(frozen=True)
class Schema:
    """The columns that a model learns from, and its class.

    An estimator that has seen no rows has no attributes yet. Python does not name its class.
    """

    name: str = "data"  # The file's stem.
    attributes: tuple[Attribute, ...] = ()
    target: Attribute = field(default=Attribute("", "nominal", Labels()))
    target_position: int = 0  # Among the attributes. Some of Weka's results depend on it.
    named: bool = True  # An array's columns are known by their position alone.
    blank: frozenset[int] = frozenset()  # They have had no value, so their kind is still open.
    coded: Mapping[int, int] = field(default_factory=dict, hash=False)  # The `nominal` parameter.
    file_width: int = 0  # The training file's columns, with the unused; 0 if it is not known.
    left_out: frozenset[str] = frozenset()  # A frame's columns of ids or free text.
    # The unit of a caller's durations: seconds, as in a file, except in a model that Python saved
    # up to release 0.2. None until it has learned any.
    duration_unit: Literal["s", "ms"] | None = None
    words: tuple[str, ...] = ()  # The text columns that each fold turns into columns of words.
    # If its last columns are words: those, so that a frame may have the texts in their place.
    vocabulary: "Vocabulary | None" = field(default=None, compare=False, repr=False)
    # If some learners may take strings or dates: the columns in use as declared, the class too.
    in_file: tuple[Attribute, ...] = ()
    # The DataFrame that a user gave, whose types their own pipeline may rely on.
    frame: Any = field(default=None, compare=False, repr=False)
    source: str | None = field(default=None, compare=False, repr=False)  # As messages name it.

    @classmethod
    def declare(cls, classes: Iterable[Any] | None, nominal: Mapping[int, int] | None) -> Self:
        """What an estimator's parameters of these names say, before any rows."""
        labels = Labels() if classes is None else _closed(classes)
        return cls(target=Attribute("", "nominal", labels), coded=_label_counts(nominal))

    @cached_property
    def width(self) -> int:
        return len(self.attributes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.attributes)

    @cached_property
    def classes(self) -> Labels:
        return Labels.of(self.target.labels)

    @cached_property
    def labels(self) -> tuple[Labels | None, ...]:
        """Each column's; None unless it is nominal."""
        return tuple(Labels.of(a.labels) if a.kind == "nominal" else None for a in self.attributes)

    @cached_property
    def nominal(self) -> dict[int, int]:
        """The number of labels of each nominal column, by its index."""
        return {j: len(labels) for j, labels in enumerate(self.labels) if labels is not None}

    @property
    def text_names(self) -> tuple[str, ...]:
        """The columns of an Examples' `texts`."""
        declared = self.in_file or self.attributes
        return self.words or tuple(each.name for each in declared if each.kind == "string")

    @property
    def declared(self) -> dict[str, Any]:
        """The parameters `classes` and `nominal` with which an estimator takes these codes."""
        return {"classes": range(len(self.classes)), "nominal": self.nominal}

    @cached_property
    def titles(self) -> list[str]:
        """The columns as messages name them."""
        if self.named:
            return [f"column {name!r}" for name in self.names]
        return [f"column {j} of X" for j in range(self.width)]

    def with_texts(self) -> "Schema":
        """With the columns of `text_names` as its last attributes, as a saved model has them."""
        texts = (Attribute(name, "string") for name in self.text_names if name not in self.names)
        return replace(self, attributes=(*self.attributes, *texts), words=(), in_file=())

    def for_learners(self) -> "Schema":
        """As a file would give it: with texts for labels, numbers for dates, and a named class."""

        def in_text(each: Attribute) -> Attribute:
            kind = "numeric" if each.kind == "date" else each.kind
            labels = tuple(map(label_text, each.labels))
            return Attribute(
                each.name, kind, labels, declared_as="date" if each.kind == "date" else "numeric"
            )

        name = self.target.name or "class"
        while name in self.names:
            name += "_"
        target = in_text(replace(self.target, name=name))
        return Schema(self.name, tuple(map(in_text, self.attributes)), target, self.width)

    def encode(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        learn: bool = False,
        check_finite: bool = True,
    ) -> "Examples":
        """The rows in this schema's codes. Their matrix may be the caller's own: never change it.

        With `learn`, new labels and classes become known, and the result has a schema that lists
        them: this very one, unless they hold something new. Without, an unknown label counts as
        missing, and is reported; an unknown class gets a code after the known ones.

        Args:
            X: An array, a list of rows, a frame, a sparse matrix, or a file's Table. Examples in a
                schema that came of this one pass as they are.
            y: The classes. For a file, the Table again.
        """
        if isinstance(X, Examples):
            return X if X.schema is self or X.schema != self else replace(X, schema=self)
        if not (self.width or learn):
            raise DataError("the model has not been fitted. Call fit or partial_fit first.")
        if (words := self.vocabulary) and is_frame(X := as_pandas(X)) and self.names[-1] not in X:
            of_texts = words.texts_of(self).encode(X, y, sample_weight, learn=learn)
            return self.encode(words.applied_to(of_texts))
        schema, given = (self, X) if isinstance(X, Table) else self._arranged(X, learn)
        if isinstance(given, Table):
            table, (schema, matrix, texts) = given, schema._by_column(given, learn)
        else:
            table, matrix, texts = None, given, None
            schema._check_codes(matrix)
        if learn and schema.blank:
            schema = schema._having_seen(matrix)
        if check_finite:
            schema.refuse_infinite(matrix, table)
        rows = matrix.shape[0]
        codes, weights = _no_classes(rows)
        if learn or y is not None:
            schema, codes = schema._classes(y, rows, learn)
        weights = weights if sample_weight is None else as_weights(sample_weight, rows)
        return Examples(schema, matrix, codes, weights, texts=texts)

    def refuse_infinite(self, X: Matrix, table: Table | None = None) -> None:
        """Raise DataError, naming the column and row, if X has an infinite value."""
        if place := first_infinite(X):
            table = table or Table((), self.titles, 0)
            cause = f"{table.titles[place[1]]} is infinite. Correct it, or mark it as missing."
            raise table.refusal(cause, place[0])

    def _arranged(self, X: Any, learn: bool) -> tuple["Schema", Table | Matrix]:
        """A caller's columns in this order: as a matrix if they are numbers and codes already."""
        names = None
        is_array = type(X) is np.ndarray
        if not is_array and is_sparse(X):
            X = as_sparse(X)
        elif not is_array and is_frame(X := as_pandas(X)):
            if self.left_out:
                X = X.loc[:, [name not in self.left_out for name in column_names(X)]]
            names = column_names(X)
            if self.width and self.named and names != self.names:
                X = X.iloc[:, self._places_among(names, "X", exactly=learn)]
            are_numbers = all(isinstance(t, np.dtype) and t.kind in "iuf" for t in X.dtypes)
            if are_numbers and self.nominal.keys() <= self.coded.keys():  # Floats merge long ids.
                X = X.to_numpy(np.float64)
        elif not is_array or X.ndim != 2:
            X = as_matrix(X, self.width)
        schema = self if self.width else self._with_columns(X.shape[1], names)
        if X.shape[1] != schema.width:
            raise DataError(f"X has {X.shape[1]} columns, but {schema.width} were learned from.")
        if (is_array or not is_frame(X)) and X.dtype.kind in "iuf" and schema._takes_codes:
            return schema, X.astype(np.float64, copy=False)
        columns = [column for _, column in X.items()] if is_frame(X) else list(dense(X).T)
        return schema, Table(columns, schema.titles, X.shape[0])

    @cached_property
    def _takes_codes(self) -> bool:
        return self.nominal == self.coded and not self.text_names

    def _with_columns(self, width: int, names: tuple[str, ...] | None) -> "Schema":
        if not width:
            raise DataError("X is empty. It needs at least one attribute.")
        if self.coded and max(self.coded) >= width:
            raise DataError(f"nominal names column {max(self.coded)}, but X has only {width}.")
        attributes = list(map(Attribute, names) if names else _numbered(width))
        for j, count in self.coded.items():
            codes = Labels(range(count), declared=True, closed=True)
            attributes[j] = Attribute(attributes[j].name, "nominal", codes)
        blank = frozenset(range(width)).difference(self.coded)
        return replace(
            self,
            attributes=tuple(attributes),
            target_position=width,
            named=bool(names),
            blank=blank,
        )

    def _places_among(self, names: Sequence[str], owner: str, exactly: bool) -> list[int]:
        places = match_names(self.names, names)
        extra = sorted(set(names).difference(names[j] for j in places.values()))
        for name in self.names:
            if name not in places:
                raise DataError(f"{owner} has no column {name!r}.{did_you_mean(name, extra)}")
        if exactly and extra:
            raise DataError(f"{owner} has a column {extra[0]!r} that earlier rows lacked. Drop it.")
        return [places[name] for name in self.names]

    def _check_codes(self, X: Matrix) -> None:
        if not self.coded:
            return
        columns, counts = list(self.coded), np.array(list(self.coded.values()))
        codes = X[:, columns]
        if is_sparse(codes):
            if (unlabelled := (counts == 0) & (entry_counts(codes) < X.shape[0])).any():
                raise self._not_a_code(columns[unlabelled.argmax()], 0.0)
            _, places, codes = entries(codes)
        else:
            places = np.arange(len(columns))
        if (wrong := (codes < 0) | (codes >= counts[places]) | (np.floor(codes) < codes)).any():
            place = np.broadcast_to(places, wrong.shape)[wrong][0]
            raise self._not_a_code(columns[place], codes[wrong][0].item())

    def _not_a_code(self, column: int, value: Any) -> DataError:
        return DataError(
            f"{self.titles[column]} holds {value!r}, but nominal says that it has the codes "
            f"0 to {self.coded[column] - 1}. Use NaN for a missing value."
        )

    def _having_seen(self, X: Matrix) -> "Schema":
        columns = [j for j in self.blank if self.labels[j] is None]
        if not is_sparse(X):  # The first rows spare nearly every column a look at the others.
            columns = np.compress(np.isnan(X[:8, columns]).all(axis=0), columns).tolist()
        empty = missing_counts(X[:, columns]) == X.shape[0] if columns else []
        blank = frozenset(np.compress(empty, columns).tolist())
        return self if blank == self.blank else replace(self, blank=blank)

    def _by_column(self, table: Table, learn: bool) -> tuple["Schema", Matrix, Any]:
        attributes, columns, texts = list(self.attributes), {}, []
        unit = self.duration_unit
        for j, known in enumerate(self.attributes):
            if j in table.ready:
                continue
            if known.kind == "string":
                texts.append(table.texts(j))
                columns[j] = text_numbers(texts[-1])
            elif known.kind != "nominal" and (read := self._numbers(j, table, learn)):
                found, numbers = read
                columns[j] = numbers
                if table.holds_durations(j) and unit != "ms":
                    columns[j], unit = numbers / 1000, "s" if learn else unit
                if learn and j in self.blank:
                    found = found or table.declared(j)
                    attributes[j] = replace(known, kind=found.kind, date_format=found.date_format)
            else:
                labels, columns[j] = self._nominal(j, table, learn)
                if learn and labels is not self.labels[j]:
                    attributes[j] = Attribute(known.name, "nominal", labels, weight=known.weight)
        is_same = tuple(attributes) == self.attributes and unit == self.duration_unit
        schema = (
            self if is_same else replace(self, attributes=tuple(attributes), duration_unit=unit)
        )
        return schema, table.matrix(columns), np.column_stack(texts) if texts else None

    def _numbers(self, j: int, table: Table, learn: bool) -> tuple[Attribute | None, Floats] | None:
        """What its texts spell, if it has texts, and its numbers. None if it holds labels."""
        numbers, kind = table.numbers(j), None
        if numbers is None and (learn or j not in self.blank):
            kind = table.spelled(j) if j in self.blank else self.attributes[j]
            numbers = table.parsed(j, kind) if kind else None
        return None if numbers is None else (kind, numbers)

    def _nominal(self, j: int, table: Table, learn: bool) -> tuple[Labels, Floats]:
        """The labels that are known after these rows, and the rows' codes."""
        known = Labels() if (own := self.labels[j]) is None else own
        try:
            found, codes = table.labels(j)
            found = _respelled(found, known, table.titles[j], table.source)
            if learn and j in self.blank:
                warn_of_numbers_as_text(found, table.titles[j])
            if learn and (j in self.blank or own is not None):
                known = _learned(known, found, table.titles[j], table)
        except DataError as error:
            if error.source or table.titles[j] in error.cause:
                raise
            raise DataError(f"in {table.titles[j]}, {error}") from None
        recoded, unknown = _recode(codes, found, known)
        if len(unknown):
            label = found[codes[unknown[0]]]
            if j in self.coded and (learn or not table.source):
                raise self._not_a_code(j, label)
            if own is None and j not in self.blank:
                title = table.titles[j]
                raise DataError(f"{title} held numbers before, but now has the label {label!r}.")
            table.meet_unseen(j, _unseen(known, found, codes, unknown))
        return known, np.where(recoded == NO_LABEL, np.nan, recoded)

    def _classes(self, y: Any, rows: int, learn: bool) -> tuple["Schema", Ints]:
        if isinstance(y, Table):
            table, title, (found, codes) = y, y.titles[CLASS], y.labels(CLASS)
        else:
            table, title, (found, codes) = _NO_TABLE, "y", factorize(as_column(y, "y", rows))
        found = _respelled(found, self.classes, title, table.source)
        if learn:
            classes = _learned(self.classes, found, title, table)
        else:  # Programs fill the class of rows to predict with NA and the like.
            new = Labels(label for label in found if label not in self.classes.codes)
            if gaps := list(filter(is_doubtful_label, new)):
                note(f"{listed(gaps)} is read as missing in {title}.", table.source)
            new = Labels(label for label in new if label not in gaps)
            classes = Labels(self.classes, declared=True).including(new) if new else self.classes
        recoded, unknown = _recode(codes, found, classes)
        if learn and len(unknown):
            raise DataError(
                f"{title} holds {found[codes[unknown[0]]]!r}, which is not among the classes "
                f"{classes!r:.200}. Add it to them, or use NaN or None for no label.",
                table.source,
            )
        if classes is self.classes:
            return self, recoded
        warn_of_doubtful_classes(classes)
        return replace(self, target=replace(self.target, labels=classes)), recoded

    def union(self, other: "Schema") -> tuple["Schema", list[int]]:
        """A schema that covers both, and which column of `other` each of its columns is."""
        if not self.width:
            return self._with_columns(other.width, other.names if other.named else None).union(
                other
            )
        places = list(range(other.width))
        if self.named and other.named:
            places = self._places_among(other.names, "the other model", exactly=True)
        elif self.width != other.width:
            raise DataError(f"one model has {self.width} columns and the other {other.width}.")
        if {self.duration_unit, other.duration_unit} == {"s", "ms"}:
            raise DataError(
                "one model has durations in seconds, and the other, from an earlier release, in "
                "milliseconds. Train that one anew."
            )
        attributes = list(self.attributes)
        for j, place in enumerate(places):
            mine, theirs = self.labels[j], other.labels[place]
            if mine is not None and theirs is not None:
                labels = _covering(mine, theirs, f"the labels of {self.titles[j]}")
                attributes[j] = replace(attributes[j], labels=labels)
            elif j in self.blank:
                attributes[j] = replace(other.attributes[place], name=self.names[j])
            elif mine is not theirs and place not in other.blank:
                raise DataError(f"{self.titles[j]} is nominal in only one of the models.")
        classes = _covering(self.classes, other.classes, "the classes")
        return replace(
            self,
            attributes=tuple(attributes),
            target=replace(self.target, labels=classes),
            blank=frozenset(j for j in self.blank if places[j] in other.blank),
            left_out=self.left_out | other.left_out,
            duration_unit=self.duration_unit or other.duration_unit,
            vocabulary=self.vocabulary or other.vocabulary,
            coded={
                j: len(a.labels) for j, a in enumerate(attributes) if Labels.of(a.labels).closed
            },
        ), places

    def to_state(self) -> State:
        return {
            "class": self.target.name,
            "classes": self.classes.to_state(),
            "names": list(self.names) if self.named and self.width else None,
            "labels": [None if labels is None else labels.to_state() for labels in self.labels],
            "dates": [
                [j, a.date_format] for j, a in enumerate(self.attributes) if a.kind == "date"
            ],
            "coded": [list(pair) for pair in self.coded.items()],
            "blank": sorted(self.blank),
            "file_width": self.file_width,
            "duration_unit": self.duration_unit,
        } | ({"left_out": sorted(self.left_out)} if self.left_out else {})

    @classmethod
    def from_state(cls, state: State) -> "Schema":
        """Damage raises ValueError, or what else `refusing_damage` catches."""
        width, dates = len(state["labels"]), dict(state["dates"])
        names = list(map(str, state["names"] or (each.name for each in _numbered(width))))
        attributes = (
            Attribute(name, "date" if j in dates else "numeric", date_format=dates.get(j))
            if labels is None
            else Attribute(name, "nominal", Labels.from_state(labels))
            for j, (name, labels) in enumerate(zip(names, state["labels"], strict=True))
        )
        schema = cls(
            attributes=tuple(attributes),
            target=Attribute(str(state["class"]), "nominal", Labels.from_state(state["classes"])),
            target_position=width,
            named=state["names"] is not None,
            blank=frozenset(state["blank"]),
            coded=_label_counts(dict(state["coded"])),
            file_width=int(state["file_width"]),
            left_out=frozenset(map(str, state.get("left_out", ()))),
            duration_unit=state.get("duration_unit"),
        )
        if width and not (
            schema.coded.items() <= schema.nominal.items()
            and len(set(names)) == width
            and all(type(j) is int and schema.labels[j] is None for j in schema.blank.union(dates))
        ):
            raise ValueError("its columns do not agree")
        return schema


@dataclass(frozen=True)
class Examples:
    """Labelled rows. The arrays are shared between folds and threads: never change them.

    `X` is always an array. Code that can use sparse rows reads `matrix`, which has the same values.
    """

    schema: Schema
    matrix: Matrix  # (rows, attributes). A nominal value is its label's index; missing is NaN.
    y: Ints  # Index into schema.classes, or NO_LABEL.
    weights: Floats
    groups: Ints | None = None  # Rows of one group stay on one side of a split.
    texts: NDArray[np.object_] | None = None  # (rows, schema.text_names); missing is None.
    # Of an ARFF file that leaks as the Explorer takes it: the same rows, with the leaks stopped.
    honest: "Examples | None" = None

    @cached_property
    def X(self) -> Floats:
        """The values as an array. Sparse rows too many to be made dense raise DataError."""
        return dense(self.matrix)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        texts = None if self.texts is None else self.texts[rows]
        y, weights = self.y[rows], self.weights[rows]
        return type(self)(self.schema, self.matrix[rows], y, weights, groups, texts)

    def named(self, name: str) -> Self:
        """The same rows, under another name in tables."""
        honest = self.honest and self.honest.named(name)
        return replace(self, schema=replace(self.schema, name=name), honest=honest)

    def with_values_of(self, donors: Ints, columns: Ints) -> Self:
        """A copy in which some cells of each row have other rows' values, or for -1 missing ones.

        Both arguments are broadcast to (rows, changed cells).
        """
        rows, donors, columns = np.broadcast_arrays(np.arange(len(self))[:, None], donors, columns)
        X, texts = self.X.copy(), None if self.texts is None else self.texts.copy()
        X[rows, columns] = np.where(donors < 0, np.nan, X[donors, columns])
        if texts is not None:
            names = [each.name for each in self.schema.attributes]
            for text, name in zip(texts.T, self.schema.text_names, strict=True):
                cells = columns == names.index(name)
                text[rows[cells]] = np.append(text, np.array([None]))[donors[cells]]
        return replace(self, matrix=X, texts=texts)

    @property
    def labels(self) -> Floats:
        """`y` as the estimators and Weka take it, with NaN for no class."""
        return np.where(self.y == NO_LABEL, np.nan, self.y)


def joined(parts: Sequence[Examples]) -> Examples:
    """The rows of each in turn, under the schema of the first and with no groups."""
    texts = [part.texts for part in parts if part.texts is not None]
    return Examples(
        parts[0].schema,
        stacked([part.matrix for part in parts]),
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.weights for part in parts]),
        texts=np.concatenate(texts) if texts else None,
    )


def latest(earlier: Examples | None, new: Examples, count: int) -> Examples:
    """The last `count` rows of the two."""
    return joined([new] if earlier is None else [earlier, new]).take(slice(-count, None))


def learnable(rows: Examples) -> Bools:
    """Whether each row has both a label and a weight."""
    return np.asarray((rows.y != NO_LABEL) & (rows.weights > 0))


def text_numbers(texts: NDArray[np.object_]) -> Floats:
    """What a matrix holds for free text: 0, or NaN where it is missing."""
    return np.where(np.equal(texts, np.array(None)), np.nan, 0.0)


@lru_cache(maxsize=16)
def _no_classes(rows: int) -> tuple[Ints, Floats]:
    """The codes and weights of rows that come with neither. They take no memory."""
    return np.broadcast_to(NO_LABEL, rows), np.broadcast_to(1.0, rows)


@lru_cache(maxsize=4)
def _numbered(width: int) -> tuple[Attribute, ...]:
    return tuple(Attribute(f"x{j + 1}") for j in range(width))


def _respelled(found: Labels, known: Labels, title: str, source: str | None) -> Labels:
    if (meant := found.spelled_as(known)) is not found:
        pairs = (pair for pair in zip(found, meant, strict=True) if pair[0] != pair[1])
        if texts := next((pair for pair in pairs if Labels(pair).are_text), None):
            note(f"{shown(texts[0])} in {title} is taken as the label {shown(texts[1])}.", source)
    return meant


def _learned(known: Labels, found: Labels, title: str, table: Table) -> Labels:
    """Both sets of labels, with a warning of the first new one that looks like a slip."""
    new = [text for text in found if known and isinstance(text, str) and text not in known.codes]
    if new and found.declared and not known.closed and not isinstance(known[0], str):
        cause = f"the new label {shown(new[0])} in {title} does not go with the saved ones"
        raise DataError(f"{cause}, such as {known[0]!r}.", table.source)
    for text in () if known.closed else new:
        if known.is_slip(text):
            twin = known.twin_of(text)
            fix = f"If it means {shown(twin)}, spell them alike." if twin else table.missing_advice
            warn(f"{shown(text)} in {title} is a new label. {fix}", table.source)
            break
    return known.including(found)


def _unseen(known: Labels, found: Labels, codes: Ints, rows: Ints) -> Unseen:
    """What to tell of `rows`, whose labels are new. A slip among them matters most."""
    for row in np.sort(rows[np.unique(codes[rows], return_index=True)[1]]):
        if known.is_slip(text := label_text(found[codes[row]])):
            return Unseen(text, int(row), len(rows), is_slip=True)
    return Unseen(label_text(found[codes[rows[0]]]), int(rows[0]), len(rows), is_slip=False)


def _recode(codes: Ints, found: Labels, known: Labels) -> tuple[Ints, Ints]:
    """Codes of `found` as codes of `known`, and the rows whose label `known` lacks."""
    if found == known[: len(found)]:
        return codes, codes[:0]
    recoded = np.append(found.positions_in(known), NO_LABEL)[codes]
    return recoded, np.flatnonzero((recoded == NO_LABEL) & (codes != NO_LABEL))


def _covering(mine: Labels, theirs: Labels, what: str) -> Labels:
    labels = mine.including(theirs)
    for value in theirs:
        if value not in labels.codes:
            raise DataError(f"the other model has {value!r}, which is not among {what}.")
    return labels


def _closed(classes: Any) -> Labels:
    if isinstance(classes, str | bytes | Set) or not hasattr(classes, "__iter__"):
        raise DataError(f"classes must list the labels in order, not be {classes!r:.60}.")
    labels = Labels(tuple(map(plain, classes)), declared=True, closed=True)
    try:
        valid = 0 < len(labels) == len(labels.codes) and not any(map(is_missing, labels))
    except TypeError:
        valid = False
    if not valid:
        raise DataError(f"classes must list distinct labels, not {labels!r:.200}.")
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
