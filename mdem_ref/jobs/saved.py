"""An estimator with the columns that it learned from, as `mdem train` and `mdem clean` save it."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.files import StrPath
from mdem_ref.core.labels import Labels
from mdem_ref.core.layout import HeadedRows
from mdem_ref.core.saving import State, is_saved_file, load_state, refusing_damage, save_state
from mdem_ref.core.sparse import Matrix, Sparse, entries, is_sparse
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.limits import CHUNK_ROWS, LARGE_CHUNK_ROWS
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.names import shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.reading import read_chunks
from mdem_ref.data.selection import Source, whole_chunks
from mdem_ref.data.text.cells import label_text
from mdem_ref.data.text.lines import is_pipe
from mdem_ref.data.words import Vocabulary
from mdem_ref.ippm.auto.estimator import AutoIPPM
from mdem_ref.ippm.estimator import IPPM
from mdem_ref.jobs.feed import Ranges
from mdem_ref.learners.model_files import StoredModel, opener_of
from mdem_ref.learners.predictions import likeliest
from mdem_ref.learners.protocol import Prediction
from mdem_ref.mdem.auto.estimator import AutoMDEM
from mdem_ref.mdem.drift.estimator import DriftMDEM
from mdem_ref.mdem.estimator import MDEM

# Every kind of estimator that the commands save and open.
KINDS: tuple[type[Estimator], ...] = (MDEM, AutoMDEM, DriftMDEM, IPPM, AutoIPPM)
_PARTS_REMEMBERED = 1000
_FEW_CLASSES = 100

Features = pd.DataFrame | Sparse


@dataclass
class Saved:
    """A model or a filter. The jobs ask what its estimator can do, never which one it is."""

    spec: str  # The learner or filter, as typed.
    estimator: Any
    columns: KnownColumns = field(default_factory=KnownColumns)  # Empty before the first rows.
    class_weights: dict[str, float] = field(default_factory=dict)  # What a model has learned.
    ranges: Ranges | None = None  # If they are known for every row that a model has learned.
    parts: list[str] = field(default_factory=list)  # A checksum of each of the latest files.
    words: Vocabulary | None = None  # Of the strings, which are the last of its columns.

    def is_like(self, other: Estimator | None) -> bool:
        """Whether `other` is of the same kind, with the same settings."""
        mine = self.estimator
        return other is not None and (type(other), other._settings()) == (
            type(mine),
            mine._settings(),
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The estimator's classes as a file spells them, in the order of its scores."""
        return tuple(map(label_text, self.estimator.classes_.tolist()))

    def class_indices(self, labels: Any) -> Ints:
        """Where each of the estimator's own labels is among its classes, or -1."""
        classes = pd.Index(self.estimator.classes_, dtype=object)
        return np.asarray(classes.get_indexer(pd.Index(labels, dtype=object)), np.int64)

    @property
    def has_probabilities(self) -> bool:
        """Whether it is a model that gives them. Published MDEM has displacements instead."""
        return hasattr(self.estimator, "predict_proba")

    @property
    def takes_sparse(self) -> bool:
        """Whether `features` may be given sparse chunks."""
        attributes, own_labels = self.columns.attributes, self.columns.from_python
        fits = not any(a.kind == "string" or (own_labels and a.labels) for a in attributes)
        return fits and isinstance(self.estimator, MDEM | AutoMDEM)

    def features(self, chunk: Dataset, *, learn: bool) -> Features:
        """The columns that it learns from. With `learn`, a new label becomes known."""
        read = self.columns.features if chunk.cells is None else self.columns.sparse_features
        return read(chunk, learn=learn)

    def answer(self, X: Features, *, scores: bool = True) -> Prediction:
        """For `columns.features`. The scores are probabilities, or else displacements."""
        if not X.shape[0]:
            empty = np.empty((0, len(self.classes))) if scores else None
            return Prediction(np.empty(0, np.int64), empty, self.has_probabilities)
        if self.has_probabilities:
            return likeliest(self.estimator.predict_proba(self.typed(X)))
        if scores:
            return Prediction(*self.estimator.scored(self.typed(X)))
        return Prediction(self.estimator._classify(self.typed(X)))

    def typed(self, X: Features) -> Features | HeadedRows:
        """Features with the estimator's own labels, if it was fitted in Python; or with words."""
        if self.words and isinstance(X, pd.DataFrame):
            return self._with_words(X, self.words)
        if is_sparse(X):
            return X if self.columns.from_python else _headed(X, self.columns.attributes)
        if not self.columns.from_python:
            return X
        pairs = zip(X.items(), self.estimator._layout.labels, strict=True)
        return pd.DataFrame({name: _typed(values, labels) for (name, values), labels in pairs})

    def _with_words(self, X: pd.DataFrame, words: Vocabulary) -> HeadedRows:
        others = self.columns.attributes[: -len(words.words)]
        texts = (X[name].where(X[name].notna(), None) for name in words.words)
        rows = words.beside(as_numbers(X.iloc[:, : len(others)]), texts)
        return _headed(rows, [*others, *words.attributes])

    def unknown_texts(self, X: Features) -> dict[str, int]:
        """For each text column of `features`, how many rows have text but none of its words."""
        if not self.words or is_sparse(X):
            return {}
        return {name: self.words.unknown_texts(name, X[name].dropna()) for name in self.words.words}

    def by_column(self, amounts: Floats) -> Floats:
        """From (rows, attributes of `typed`) to (rows, columns): a text has its words' sum."""
        if not self.words:
            return amounts
        sums = (amounts[:, span].sum(axis=1) for span in self.word_spans.values())
        return np.column_stack([amounts[:, : -len(self.words.attributes)], *sums])

    @property
    def word_spans(self) -> dict[str, slice]:
        """Where each text column's words are among the attributes of `typed`."""
        words = self.words.words if self.words else {}
        ends = accumulate(
            map(len, words.values()), initial=len(self.columns.attributes) - len(words)
        )
        return {name: slice(*span) for name, span in zip(words, pairwise(ends), strict=True)}

    def typed_classes(self, y: "pd.Series[Any]") -> "pd.Series[Any]":
        """Classes as the estimator's own labels, which in Python need not be text."""
        return _typed(y, self.estimator._layout.classes)

    def add_part(self, checksum: "PartChecksum", source: str | None) -> None:
        """Remember a file whose rows were learned, with a warning if it was before."""
        if (part := str(checksum)) in self.parts:
            cause = "these same rows were given before. They now count twice"
            warn(f"{cause}, which changes the results from here on.", source)
        self.parts = [*self.parts, part][-_PARTS_REMEMBERED:]

    def to_state(self) -> State:
        job: State = {"parts": self.parts}
        if not self.columns.from_python:
            job |= {"spec": self.spec, "columns": self.columns.to_state()}
            job |= {"class_weights": self.class_weights}
            job |= {"ranges": self.ranges and self.ranges.to_state()}
            job |= {"words": self.words.to_state()} if self.words else {}
        return {**self.estimator.to_state(), "job": job}

    def save(self, path: StrPath) -> None:
        save_state(path, self.estimator._kind, self.to_state())

    @classmethod
    def from_state(cls, kind: type[Estimator], state: State) -> Self:
        """From a command's file, or from one that the estimator's own `save` wrote."""
        return cls.of(kind.from_state(state), state.get("job", {}))

    @classmethod
    def of(cls, estimator: Estimator, job: State) -> Self:
        """`job` is what a command knew of the estimator, which is nothing if Python fitted it."""
        layout = estimator._layout
        saved = cls(str(job.get("spec", _described(estimator))), estimator)
        saved.parts = list(map(str, job.get("parts", ())))
        if "columns" in job:
            saved.columns = KnownColumns.from_state(job["columns"])
            saved.class_weights = {str(k): float(v) for k, v in job["class_weights"].items()}
            width = len(saved.columns.attributes)
            saved.ranges = job.get("ranges") and Ranges.from_state(job["ranges"], width)
            saved.words = Vocabulary.from_state(job["words"]) if "words" in job else None
            texts = tuple(each.name for each in saved.columns.attributes if each.kind == "string")
            words = saved.words or Vocabulary({})
            if texts != tuple(words.words) or (
                layout.width and layout.width != width - len(texts) + len(words.attributes)
            ):
                raise ValueError("its columns do not agree")
        elif layout.width:
            saved.columns = KnownColumns.of_layout(layout)
        saved.columns.blank = frozenset(saved.columns.attributes[j].name for j in layout.blank)
        return saved


class Provided(Saved):
    """A model in a provider's own format, such as Weka's. Its estimator is a StoredModel."""

    @classmethod
    def opened(cls, model: StoredModel) -> Self:
        """With what `note` told of its training, if `mdem train` saved it."""
        attributes = list(model.attributes)
        saved = cls(model.name, model, KnownColumns(attributes, model.target))
        if model.note:
            with refusing_damage():
                job = json.loads(model.note)
                saved.spec, saved.columns.width = str(job["spec"]), int(job["width"])
                if job.get("words"):
                    saved.words = words = Vocabulary.from_state(job["words"])
                    texts = [Attribute(name, "string") for name in words.words]
                    attributes[-len(words.attributes) :] = texts
                saved.ranges = ranges = Ranges.from_state(job["ranges"], len(attributes))
            empty = (attributes[j] for j in np.flatnonzero(ranges.missing == ranges.rows))
            saved.columns.blank = frozenset(each.name for each in empty if each.kind == "numeric")
        return saved

    @property
    def note(self) -> str:
        """What the provider's format has no place for."""
        ranges = self.ranges and self.ranges.to_state()
        note = {"spec": self.spec, "width": self.columns.width, "ranges": ranges}
        return json.dumps(note | ({"words": self.words.to_state()} if self.words else {}))

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.estimator.target.labels)

    @property
    def has_probabilities(self) -> bool:
        return True

    @property
    def takes_sparse(self) -> bool:
        are_plain = all(each.kind in ("numeric", "nominal") for each in self.columns.attributes)
        return are_plain and hasattr(self.estimator, "predict_sparse")

    def answer(self, X: Features, *, scores: bool = True) -> Prediction:
        model, rows = self.estimator, self.typed(X)
        try:
            prediction: Prediction = (
                model.predict_sparse(rows.matrix)
                if isinstance(rows, HeadedRows)
                else model.predict(rows)
            )
        except RuntimeError as error:
            raise DataError(f"{self.spec} cannot predict these rows: {error}") from None
        return prediction


def _headed(X: Sparse, attributes: list[Attribute]) -> HeadedRows:
    labels = {j: each.labels for j, each in enumerate(attributes) if each.kind == "nominal"}
    return HeadedRows(X, tuple(each.name for each in attributes), labels)


def _described(estimator: Estimator) -> str:
    """Its repr, without the classes and nominal columns, which may be many."""
    return repr(type(estimator)(**estimator._settings()))


def _typed(texts: "pd.Series[Any]", labels: Labels | None) -> "pd.Series[Any]":
    if not labels or labels.are_text:
        return texts
    known = {label_text(label): label for label in labels.values}
    kind = type(labels.values[0])

    def value(text: str) -> Any:
        if text in known:
            return known[text]
        with suppress(KeyError, ValueError):
            new = {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
            if new not in labels.codes:
                return new
        raise DataError(
            f"the new label {shown(text)} in {shown(str(texts.name))} does not go with the saved "
            f"ones, such as {labels.values[0]!r}."
        )

    return texts.cat.rename_categories(list(map(value, texts.cat.categories)))


class PartChecksum:
    """Tells one file's rows from another's, however they are spelled or cut into chunks."""

    def __init__(self) -> None:
        self._rows, self._sums = 0, [0, 0, 0]
        self._of_texts: list[int] = []  # Empty without text, as in the checksums of older models.

    def add(self, X: Matrix, y: NDArray[Any], weights: Floats) -> None:
        if is_sparse(X):
            rows, columns, values = entries(X)
            X = np.column_stack([rows + self._rows, columns, values])
        self._rows += len(y)
        arrays = (np.ascontiguousarray(each, np.float64).data for each in (X, y, weights))
        self._sums = list(map(zlib.crc32, arrays, self._sums))

    def add_texts(self, texts: pd.DataFrame) -> None:
        """The same rows' text columns, which their numbers do not show."""
        columns = ("".join(map(ascii, each.fillna(""))).encode() for _, each in texts.items())
        self._of_texts = list(map(zlib.crc32, columns, self._of_texts or [0] * texts.shape[1]))

    def __str__(self) -> str:
        return "-".join(f"{number:x}" for number in (self._rows, *self._sums, *self._of_texts))


def as_numbers(X: Features) -> Matrix:
    """Features as one matrix, with a label as its code and NaN for missing."""
    if is_sparse(X):
        return X
    numbers = np.empty(X.shape, order="F")
    for j, (_, values) in enumerate(X.items()):
        if isinstance(values.dtype, pd.CategoricalDtype):
            codes = values.cat.codes.to_numpy()
            numbers[:, j] = np.where(codes < 0, np.nan, codes)
        elif values.dtype == object:  # Of free text, all that counts is whether there is any.
            numbers[:, j] = np.where(values.isna(), np.nan, 0)
        else:
            numbers[:, j] = values.to_numpy()
    return numbers


def load_model(path: StrPath) -> Saved:
    """A saved classifier of any kind. Its content decides which, and never its name."""
    try:
        return _load(path, "predict")
    except DataError:
        if (provider := opener_of(path)) is None:
            raise
    return Provided.opened(provider.load_model(path))


def load_trained(path: StrPath) -> Saved:
    """A saved classifier that can predict."""
    if not (saved := load_model(path)).columns.attributes:
        raise DataError("this model has learned nothing. Train it first.", str(path))
    return saved


def check_order(model: StrPath, data: StrPath) -> None:
    """Refuses a model and a data file that have changed places. No pipe is read for this."""
    files = Path(model).is_file() and Path(data).is_file()
    if files and not is_saved_file(model) and is_saved_file(data) and not opener_of(model):
        raise DataError("this is a saved model. Name it first, and then the data.", str(data))


def load_filter(path: StrPath) -> Saved:
    """A saved filter of any kind."""
    return _load(path, "judge")


def _load(path: StrPath, method: str) -> Saved:
    able = [kind for kind in KINDS if hasattr(kind, method)]
    return load_state(path, {kind._kind: partial(Saved.from_state, kind) for kind in able})


def start_reading(
    source: Source | list[Dataset], options: ReadOptions, saved: Saved
) -> tuple[Dataset, Iterator[Dataset]]:
    """The first chunk, and the others. If `saved` is new, its columns are chosen from these."""
    is_new = not saved.columns.attributes
    reading = options if is_new else saved.columns.reading(options)
    if isinstance(source, str | PathLike):
        # Each row of a chunk may get a score for every class.
        is_heavy = reading.keep_text or len(saved.columns.target.labels) > _FEW_CLASSES
        chunks = read_chunks(source, reading, CHUNK_ROWS if is_heavy else LARGE_CHUNK_ROWS)
    else:
        chunks = iter(source if isinstance(source, list) else whole_chunks(source, reading))
    first = next(chunks)
    if is_new:
        saved.columns = KnownColumns.choose(first, options)
    live = bool(options.live) and isinstance(source, str | PathLike) and is_pipe(source)
    saved.columns.locate(first, options, live=live)
    return saved.columns.confirm_class(first), map(saved.columns.confirm_class, chunks)
