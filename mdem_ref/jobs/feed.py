"""Noticing that new rows are unlike those of training, as when their source breaks."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import warn
from mdem_ref.core.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.core.sparse import Matrix, entries, entry_counts, extremes, is_sparse, missing_counts
from mdem_ref.core.wording import plural
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.names import shown
from mdem_ref.data.words import Vocabulary, words_of

# How far past the training range, in widths of it; and for what share and how many of the values.
# Long-tailed columns often put a few values a width or two past it.
_FAR = ((0.25, 0.5, 10), (3.0, 0.2, 1), (30.0, 0.0, 1))
_EMPTIER = 0.4  # The rise in a column's share of missing values that is worth a warning.
_BY_CHANCE = 0.01  # The most that chance alone may explain it, over all columns.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 10, 1000  # In rows. They grow with the pipe's age.
_FEWEST_UNKNOWN = 5  # Texts or words. Fewer say little, whatever their share.
_COMMON = 0.01  # The share of a chunk's texts that a new word must be in. Rare ones always come.
_MUCH_NEW = 0.2  # The share of an update's words that, if new and common, is worth a warning.


@dataclass(frozen=True)
class Ranges:
    """Each attribute's lowest and highest value in training, and how often it was missing."""

    rows: int
    missing: Ints
    low: Floats
    high: Floats

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(0, np.zeros(width, np.int64), np.full(width, np.inf), np.full(width, -np.inf))

    def including(self, X: Matrix) -> "Ranges":
        low, high = extremes(X)
        return Ranges(
            self.rows + X.shape[0],
            self.missing + missing_counts(X),
            np.fmin(self.low, low),
            np.fmax(self.high, high),
        )

    def to_state(self) -> State:
        arrays = {name: pack(getattr(self, name)) for name in ("missing", "low", "high")}
        return {"rows": self.rows, **arrays}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        rows = int(state["rows"])
        low, high = (unpack_floats(state, key, (width,), finite=False) for key in ("low", "high"))
        return cls(rows, unpack_ints(state, "missing", (width,), 0, rows), low, high)


@dataclass
class FeedCheck:
    """Counts the rows that `add` is given, for `report` to warn of. A model may have no ranges."""

    columns: KnownColumns
    training: Ranges | None
    _seen: Ranges = field(init=False)
    _unknown_texts: Counter[str] = field(init=False, default_factory=Counter)
    _far: Ints = field(init=False)  # (each distance of _FAR, attributes)

    def __post_init__(self) -> None:
        width = len(self.columns.attributes)
        self._seen, self._far = Ranges.empty(width), np.zeros((len(_FAR), width), np.int64)

    def add(self, X: Matrix, unknown_texts: Mapping[str, int]) -> None:
        """Count a chunk's features, with NaN for missing, and its texts with no known word."""
        self._unknown_texts.update(unknown_texts)
        self._seen = self._seen.including(X)
        if self.training is None:
            return
        low, high = self.training.low, self.training.high
        outside = np.flatnonzero(((self._seen.low < low) | (self._seen.high > high)) & (low < high))
        low, high = low[outside], high[outside]
        if is_sparse(X):
            _, columns, values = entries(X[:, outside])
            widths = _widths_outside(values, low[columns], high[columns])
            of_zero = _widths_outside(np.zeros(len(outside)), low, high)
            zeros = X.shape[0] - entry_counts(X)[outside]
            for counts, (distance, _, _) in zip(self._far, _FAR, strict=True):
                far = np.bincount(columns[widths > distance], minlength=len(outside))
                counts[outside] += far + zeros * (of_zero > distance)
            return
        widths = _widths_outside(X[:, outside], low, high)
        for counts, (distance, _, _) in zip(self._far, _FAR, strict=True):
            counts[outside] += (widths > distance).sum(axis=0)

    def report(self, source: str | None) -> None:
        """Give one warning for each column and fault, over all the rows so far."""
        rows = self._seen.rows
        for j, attribute in enumerate(self.columns.attributes):
            if attribute.name in self.columns.blank:
                continue
            name, missing = shown(attribute.name), self.missing(j)
            if unseen := self.columns.unseen.get(attribute.name):
                missing -= unseen.rows
                warn(
                    f"{shown(unseen.label)} in {name} was not seen in training. Such labels count "
                    f"as missing: {_share(unseen.rows, rows)}.{unseen.hint(attribute)}",
                    source,
                    unseen.line,
                )
            for _, cause in self.faults(j, missing):
                warn(cause, source)

    @property
    def rows(self) -> int:
        return self._seen.rows

    def missing(self, column: int) -> int:
        return int(self._seen.missing[column])

    def faults(self, j: int, missing: int) -> Iterator[tuple[str, str]]:
        """The kind and the message of each fault in column `j`, which has `missing` empty cells."""
        attribute, rows = self.columns.attributes[j], self.rows
        name = shown(attribute.name)
        if self._has_emptied(j, missing):
            before = self.training and _share(int(self.training.missing[j]), self.training.rows)
            against = f", against {before} in training" if before else ""
            cause = f"{name} is empty in {_share(missing, rows)}{against}."
            yield "empty", f"{cause} Check where it comes from."
        unknown = self._unknown_texts[attribute.name]
        if unknown >= _FEWEST_UNKNOWN and unknown > (rows - missing) / 2:
            cause = f"{name} has text but none of the model's words in {_share(unknown, rows)}."
            yield "words", f"{cause} Check where it comes from, or train anew on such text."
        if self.training and attribute.kind == "numeric" and (far := self._far_rows(j)):
            cause = (
                f"{name} is far outside its training range of {_range(self.training, j)} in "
                f"{_share(far, rows)}: here it runs from {_range(self._seen, j)}."
            )
            fix = "Check its units, and name any code for a missing value with --missing."
            yield "far", f"{cause} {fix}"

    def _far_rows(self, column: int) -> int:
        values = self.rows - self.missing(column)
        for count, (_, share, fewest) in zip(self._far[:, column].tolist(), _FAR, strict=True):
            if count >= max(share * values, fewest):
                return int(count)
        return 0

    def _has_emptied(self, column: int, missing: int) -> bool:
        rows, training = self._seen.rows, self.training
        if not missing or (training is None and missing < rows):
            return False
        usual = (int(training.missing[column]) + 1) / (training.rows + 2) if training else 0.5
        share = missing / rows
        if share < min(usual + _EMPTIER, 1):
            return False
        # Chernoff's bound on the chance of so many missing values, at the usual rate.
        surprise = missing * math.log(share / usual)
        if missing < rows:
            surprise += (rows - missing) * math.log((1 - share) / (1 - usual))
        return surprise > math.log(len(self.columns.attributes) / _BY_CHANCE)


class FeedWatch:
    """Warns while a pipe is still open, once for each column and fault.

    It judges stretches of rows, so that a long good past cannot hide a break. A pipe that ends
    with its first chunk gets FeedCheck's report alone.
    """

    def __init__(self, columns: KnownColumns, training: Ranges | None, source: str | None) -> None:
        self._stretch, self._source = FeedCheck(columns, training), source
        self._rows = 0
        self._told: set[tuple[str, str]] = set()

    def add(self, X: Matrix, unknown_texts: Mapping[str, int]) -> None:
        """Take a chunk's features, as for FeedCheck."""
        stretch, is_first = self._stretch, not self._rows
        stretch.add(X, unknown_texts)
        self._rows += X.shape[0]
        if is_first:
            return
        columns = stretch.columns
        is_full = stretch.rows >= min(max(self._rows // 2, _SHORTEST_STRETCH), _LONGEST_STRETCH)
        for j, attribute in enumerate(columns.attributes):
            if attribute.name in columns.blank:
                continue
            # Unseen labels count as missing too, so such a column cannot be called empty.
            if unseen := columns.unseen.get(attribute.name):
                if (attribute.name, "unseen") in self._told:
                    continue
                cause = f"{shown(unseen.label)} in {shown(attribute.name)} is a new label, and"
                cause += f" counts as missing.{unseen.hint(attribute)}"
                self._tell((attribute.name, "unseen"), cause, unseen.line)
            elif is_full:
                for kind, cause in stretch.faults(j, stretch.missing(j)):
                    self._tell((attribute.name, kind), f"in the latest rows, {cause}")
        if is_full:
            self._stretch = FeedCheck(columns, stretch.training)

    def _tell(self, fault: tuple[str, str], cause: str, line: int | None = None) -> None:
        if fault not in self._told:
            self._told.add(fault)
            warn(cause, self._source, line)


class NewWords:
    """Counts the words of an update, for `report` to warn if the model loses much of its text."""

    def __init__(self, vocabulary: Vocabulary | None) -> None:
        self._known = vocabulary.words if vocabulary else {}
        self._all, self._new, self._common = Counter[str](), Counter[str](), Counter[str]()

    def add(self, X: pd.DataFrame) -> None:
        """Take the features of rows that are learned. A word counts once in each."""
        for name, known in self._known.items():
            texts = X[name].dropna()
            counts = Counter(word for text in texts for word in words_of(text))
            new = [counts[word] for word in counts.keys() - known]
            self._all[name] += counts.total()
            self._new[name] += sum(new)
            self._common[name] += sum(rows for rows in new if rows >= max(2, _COMMON * len(texts)))

    def report(self, source: str | None) -> None:
        for name, words in self._all.items():
            if self._common[name] >= max(_MUCH_NEW * words, _FEWEST_UNKNOWN):
                warn(
                    f"{self._new[name] / words:.0%} of the words in {shown(name)} are not among "
                    "the model's, and --update ignores them. To take them in, train anew on all "
                    "the rows.",
                    source,
                )


@np.errstate(over="ignore", invalid="ignore")
def _widths_outside(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(np.fmax(low - values, values - high) / (high - low))


def _share(count: int, rows: int) -> str:
    return f"all {rows:,} rows" if count == rows > 2 else f"{count:,} of {plural(rows, 'row')}"


def _range(ranges: Ranges, column: int) -> str:
    return f"{ranges.low[column]:.6g} to {ranges.high[column]:.6g}"
