"""Finds the columns that give the class away, and those that look like a repeated id."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.repeats import beyond_chance, row_hashes

_LEAST_ACCURACY = 0.97
_MOST_ERRORS_LEFT = 0.1  # Of those that always naming the majority class makes.
_SHORTEST_RUN = 3  # Fewer rows in a range of values are memorised, not predicted.
_FEWEST_NAMED_IDS, _FEWEST_IDS = 5, 15
_LEAST_AGREEMENT = 0.8  # Beyond chance, as kappa is.
_SUBJECTS = (
    "patient|subject|subj|participant|person|user|customer|client|speaker|student|household|"
    "session|animal|device|specimen|donor"
)
_ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|({_SUBJECTS})[\W_]?(id|no|nr|number|code|key|name)?\.?)"
    r"|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Suspect:
    """A column that may flatter every learner."""

    column: int
    name: str
    is_id: bool
    accuracy: float | None = None  # Of this column alone, if it gives the class away.
    by_missing: bool = False


def suspect_columns(
    X: Floats, y: Ints, attributes: Sequence[Attribute], rows: int
) -> Iterator[Suspect]:
    """From labelled rows that were drawn at random from a table of `rows` rows."""
    if len(np.unique(y)) < 2:
        return
    X, y = _without_copies(X, y, rows)
    y = pd.factorize(y)[0]
    for column, attribute in enumerate(attributes):
        values, is_numeric = X[:, column], attribute.kind in ("numeric", "date")
        rule = _Rule(values, y, is_numeric)
        accuracy, by_missing = rule.accuracy(len(attributes)), False
        if (missing := np.isnan(values)).any():
            alone = _Rule(missing.astype(float), y, False).accuracy(len(attributes))
            if alone and alone >= (accuracy or 0):
                accuracy, by_missing = alone, True
        is_id = not by_missing and attribute.kind != "date" and rule.is_id(attribute.name)
        if is_id or (accuracy and attribute.kind != "string"):  # Learners leave free text out.
            yield Suspect(column, attribute.name, is_id, accuracy, by_missing)


def _without_copies(X: Floats, y: Ints, rows: int) -> tuple[Floats, Ints]:
    """Among copies, every column would seem to be an id."""
    labels = y.astype(float)
    _, first, kinds = np.unique(row_hashes(X, labels), return_index=True, return_inverse=True)
    if len(first) > 0.95 * len(y):
        return X[np.sort(first)], y[np.sort(first)]
    kept = ~beyond_chance(X[first], labels[first], rows, is_sample=len(y) < rows)[kinds]
    kept[first] = True
    return X[kept], y[kept]


class _Rule:
    """Predicts the class from one column: each value, or range of numbers, names its commonest."""

    def __init__(self, values: Floats, y: Ints, is_numeric: bool) -> None:
        self.values, codes = np.unique(values, return_inverse=True)  # Missing is one, and last.
        self.is_numeric, self.classes, self.sizes = is_numeric, np.bincount(y), np.bincount(codes)
        pairs, self.counts = np.unique(codes * len(self.classes) + y, return_counts=True)
        self.owners, classes = np.divmod(pairs, len(self.classes))
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        best = np.maximum.reduceat(self.counts * len(self.classes) + classes, starts)
        self.right, named = np.divmod(best, len(self.classes))
        begins = (np.diff(named, prepend=-1) != 0) | np.isnan(self.values) | (not is_numeric)
        self.runs = np.cumsum(begins) - 1  # Neighbouring numbers that name one class share a run.

    def accuracy(self, columns: int) -> float | None:
        """None unless it is near perfect, and no luck among so many columns."""
        rows, right = int(self.classes.sum()), np.bincount(self.runs, self.right)
        right = right[right >= _SHORTEST_RUN]
        errors = rows - float(right.sum())
        if errors > min(
            (1 - _LEAST_ACCURACY) * rows, _MOST_ERRORS_LEFT * (rows - int(self.classes.max()))
        ):
            return None
        # In nats: stating the rule must take less than stating the classes that it explains.
        explained = -float(self.classes @ np.log(self.classes / rows))
        choices = (len(right) - 1) * math.log(len(self.values) / len(right)) * self.is_numeric
        choices += len(right) * math.log(len(self.classes)) + math.log(100 * columns)
        return 1 - errors / rows if explained > choices else None

    def is_id(self, name: str) -> bool:
        """Its values repeat, and either its name says so or each has a class of its own."""
        known = ~np.isnan(self.values)
        values, sizes = self.values[known], self.sizes[known]
        if len(values) < _FEWEST_NAMED_IDS or (values != np.floor(values)).any():
            return False
        if _ID_NAME.fullmatch(name):
            return bool(sizes[sizes > 1].sum() >= max(10, 0.1 * sizes.sum()))
        if (sizes > 1).sum() < _FEWEST_IDS or sizes.max() > 0.2 * sizes.sum():
            return False
        chance = float(np.sum((self.classes / self.classes.sum()) ** 2))
        fewest_runs = max(len(self.classes), (1 - chance) * len(sizes) / 2)
        if self.is_numeric and self.runs[-1] < fewest_runs:
            return False  # A measurement's neighbouring values share their class too.
        twins = np.bincount(self.owners, self.counts * (self.counts - 1))[known]
        shared = sizes > 1
        agreement = np.sum(twins[shared] / (sizes[shared] - 1)) / sizes[shared].sum()
        # Rows of a class that nearly all have would agree by luck.
        is_telling = (1 - chance) * (sizes[shared] - 1).sum() >= 10
        return bool(is_telling and agreement - chance >= _LEAST_AGREEMENT * (1 - chance))
