"""Warns of leaks: whatever lets a learner score well on test rows without having learned."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import option
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.names import listed, shown
from mdem_ref.data.repeats import NOTABLE_SHARE, beyond_chance, row_hashes, sample_size
from mdem_ref.data.reservoir import Reservoir
from mdem_ref.data.suspects import suspect_columns

_MOST_NAMED = 3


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
        advice = f"Remove the copies, or keep them in one fold with {groups}."
        if split == "test set":
            advice = "Remove them from one of the two sets."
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
        new, kept = self._reservoir.offer(len(y))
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
