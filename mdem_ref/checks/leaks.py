"""Finds what flatters every learner: copied rows, repeated ids, and columns that tell the class."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import listed, option, shown
from mdem_ref.base.labels import Attribute
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.io.survey import SUBJECTS

Hashes = NDArray[np.uint64]

NOTABLE_SHARE = 0.05  # Fewer copies than this move a figure by little.
_FEW_VALUES = 20
_NEAR = 3  # Steps between a column's values, where it has more than a few.
_CHANCE = 0.05
_BLOCK_CELLS = 2**16

_LEAST_ACCURACY = 0.97
_MOST_ERRORS_LEFT = 0.1  # Of those that always naming the majority class makes.
_SHORTEST_RUN = 3  # Fewer rows in a range of values are memorised, not predicted.
_FEWEST_NAMED_IDS, _FEWEST_IDS = 5, 15
_LEAST_AGREEMENT = 0.8  # Beyond chance, as kappa is.
_ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|({SUBJECTS})[\W_]?(id|no|nr|number|code|key|name)?\.?)"
    r"|.*[a-z](Id|ID)"
)

_MOST_NAMED = 3


def sample_size(columns: int) -> int:
    """The most rows that a check looks at closely."""
    return min(5000, max(500, 250_000 // columns))


def row_hashes(X: Floats, labels: Floats) -> Hashes:
    """Equal for rows with the same values and class."""
    hashes, step = np.empty(len(X), np.uint64), max(1, _BLOCK_CELLS // (X.shape[1] + 1))
    for start in range(0, len(X), step):
        block = slice(start, start + step)
        hashes[block] = _cell_hashes(np.column_stack([X[block], labels[block]])).sum(axis=1)
    return hashes


def _cell_hashes(rows: Floats) -> Hashes:
    """They differ by column, so that a row's hash can be their sum."""
    bits = np.where(np.isnan(rows), np.nan, rows + 0.0).view(np.uint64)  # One NaN, and one zero.
    salts = pd.util.hash_array(np.arange(1, rows.shape[1] + 1))
    return np.asarray(pd.util.hash_array((bits ^ salts).ravel())).reshape(rows.shape)


def beyond_chance(X: Floats, labels: Floats, rows: int, *, is_sample: bool) -> Bools:
    """Which of these distinct rows would hardly come twice by chance, in a table of `rows` rows.

    A row may do so if its values are common, or if another row differs from it in just one column,
    and by little. The second test allows for columns that go together, such as a party's votes.
    """
    values = np.column_stack([X, labels])
    cells = _cell_hashes(values)
    whole = cells.sum(axis=1)
    log_twins, has_neighbour = np.full(len(X), np.log(rows)), np.zeros(len(X), bool)
    for place, column in enumerate(cells.T):
        _, codes, counts = np.unique(values[:, place], return_inverse=True, return_counts=True)
        has_few = len(counts) <= _FEW_VALUES
        has_neighbour |= _have_neighbours(whole - column, codes, _FEW_VALUES if has_few else _NEAR)
        if place == X.shape[1]:
            break
        if has_few:  # A sample lacks most neighbours, so there these columns count half.
            log_twins += np.log(counts / len(X))[codes] * (0.5 if is_sample else 1)
        else:  # A value that no other row has is rarer than its one row suggests.
            log_twins += np.log((counts - 0.9) / len(X))[codes]
    return np.asarray((log_twins < np.log(_CHANCE)) & ~has_neighbour)


def _have_neighbours(rest: Hashes, ranks: Ints, reach: int) -> Bools:
    """Which rows share `rest` with a row whose rank is within `reach`."""
    found, rows = np.zeros(len(rest), bool), np.flatnonzero(pd.Index(rest).duplicated(keep=False))
    rows = rows[np.lexsort((ranks[rows], rest[rows]))]
    close = (rest[rows[1:]] == rest[rows[:-1]]) & (np.diff(ranks[rows]) <= reach)
    found[rows[1:][close]] = found[rows[:-1][close]] = True
    return found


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


class Twins(NamedTuple):
    """Distinct rows, with the class as their last column, and how often each has a twin."""

    rows: Floats
    counts: Floats  # The tested rows that equal it, and have an equal row to learn from.
    tested: float  # All the tested rows, with a twin or not.
    is_sample: bool  # Whether the data has other rows than these.

    def share(self, labelled: int) -> float:
        """The share of tested rows with a twin, or 0 if chance explains it among so many rows."""
        least = NOTABLE_SHARE * self.tested
        if self.counts.sum() <= least:
            return 0.0
        X, labels = self.rows[:, :-1], self.rows[:, -1]
        copied = beyond_chance(X, labels, labelled, is_sample=self.is_sample)
        return float(self.counts.sum() / self.tested) if self.counts[copied].sum() > least else 0.0


class Evidence(NamedTuple):
    """What the checks look at. It is gathered from a file's chunks, or from a design's folds."""

    attributes: Sequence[Attribute]
    labelled: int  # The rows that have a class.
    drawn: Floats  # Some of them at random, with the class as the last column.
    twins: Twins | None
    split: Literal["folds", "test set"] | None = None
    straddles: Callable[[int], bool] = lambda column: True  # Whether its ids are on both sides.


def leak_warnings(evidence: Evidence) -> Iterator[str]:
    """Of repeated rows, repeated ids, and columns that give the class away."""
    attributes, labelled, drawn, twins, split, straddles = evidence
    groups = option("groups") if split else "compare --groups"
    if twins and (share := twins.share(labelled)):
        what = "test rows are also among the training rows" if split else "rows equal another"
        advice = {
            None: "compare keeps copies in one fold, and other programs may not.",
            "folds": "Remove the copies, or use the default folds, which keep them together.",
            "test set": "Remove them from one of the two sets.",
        }[split]
        yield f"repeated rows can inflate every figure: about {share:.0%} of the {what}. {advice}"
    found = [*suspect_columns(drawn[:, :-1], drawn[:, -1].astype(np.int64), attributes, labelled)]
    ids = [each for each in found if each.is_id and straddles(each.column)]
    for each in ids[:_MOST_NAMED]:
        grouped = option("groups", each.name) if split else f"{groups} {shown(each.name)}"
        where = "one of the two sets" if split == "test set" else f"one fold with {grouped}"
        gives = ", and it gives the class away" * bool(each.accuracy)
        yield (
            f"{shown(each.name)} looks like a repeated id{gives}. Testing on an id that was also "
            f"trained on can inflate every figure. Keep each id in {where}."
        )
    leaks = [each for each in found if not each.is_id]
    for each in leaks[:_MOST_NAMED]:
        how = "whether it is missing" if each.by_missing else "it"
        yield (
            f"{shown(each.name)} gives the class away: {how} alone tells the class of "
            f"{math.floor(1000 * (each.accuracy or 0) + 1e-6) / 10:g}% of the rows. If it is not "
            f"known before the class is, leave it out with {option('ignore')}."
        )
    for rest, what in ((ids, "look like repeated ids"), (leaks, "give the class away")):
        if names := [each.name for each in rest[_MOST_NAMED:]]:
            yield f"more columns {what}: {listed(names)}."


class LeakSample:
    """Gathers the evidence chunk by chunk, in bounded memory.

    It keeps two samples of the labelled rows: one at random, and one with equal rows together.
    """

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.attributes, self.rows = attributes, 0
        self._size = sample_size(len(attributes))
        self._reservoir = Reservoir(self._size, np.random.default_rng(0))
        learned = [j for j, attribute in enumerate(attributes) if attribute.kind != "string"]
        self._learned = slice(None) if len(learned) == len(attributes) else learned
        # Each keeps the rows of the lowest keys, with the class as the last column.
        self._drawn = np.empty((0, len(attributes) + 1))
        self._distinct, self._hashes = np.empty((0, len(learned) + 1)), np.empty(0, np.uint64)
        self._counts: Floats = np.empty(0)

    def add(self, X: Floats, y: Ints) -> None:
        if not (labelled := y >= 0).all():
            X, y = X[labelled], y[labelled]
        self.rows += len(y)
        self._add_at_random(X, y)
        self._add_by_hash(X[:, self._learned], y)

    def _add_at_random(self, X: Floats, y: Ints) -> None:
        new, kept = self._reservoir.offer(y)
        self._drawn = np.concatenate([self._drawn, np.column_stack([X[new], y[new]])])[kept]

    def _add_by_hash(self, X: Floats, y: Ints) -> None:
        hashes = row_hashes(X, y.astype(float))
        new = hashes <= (self._hashes[-1] if len(self._hashes) == self._size else 2**64 - 1)
        hashes, first, kinds = np.unique(
            np.concatenate([self._hashes, hashes[new]]), return_index=True, return_inverse=True
        )
        counts = np.bincount(kinds, np.concatenate([self._counts, np.ones(new.sum())]))
        rows = np.concatenate([self._distinct, np.column_stack([X[new], y[new]])])
        self._distinct = rows[first[: self._size]]
        self._hashes, self._counts = hashes[: self._size], counts[: self._size].astype(float)

    def evidence(self) -> Evidence:
        """With no folds known, every row counts as tested against all the others."""
        counts, held = self._counts, float(self._counts.sum())
        twins = Twins(self._distinct, counts * (counts > 1), held, held < self.rows)
        return Evidence(self.attributes, self.rows, self._drawn, twins)
