"""A bounded sample of the rows, in which the classes get equal room as far as they can fill it.

A row's priority for a place comes from a hash of its values, so neither the order of the rows nor a
seed plays a part, and two samples merge into the sample of all their rows. Repeated rows become one
heavier row, with a higher priority: this is priority sampling (Duffield, Lund and Thorup, 2007).
In a model that forgets, priorities fade with the weights.
"""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.schema import Schema
from mdem_ref.base.sparse import Sparse, entries

LARGEST_HASH = 2**53 - 1  # Any reader of JSON keeps such a number whole.
MOST_ROWS = 100_000  # In a large sample.
MOST_VALUES = 3_000_000  # Its rows × attributes: 24 MB.
CELLS_FOR_THREADS = 50_000  # Work on fewer values than this is mostly the interpreter's.
_MOST_WAITING = 8_000


@dataclass(frozen=True)
class Sample:
    """Coded rows, with the class, weight and hash of each."""

    X: Floats
    y: Ints
    weights: Floats
    hashes: Ints

    @classmethod
    def empty(cls, attributes: int) -> Self:
        """No rows."""
        none = np.zeros(0, np.int64)
        return cls(np.zeros((0, attributes)), none, np.zeros(0), none)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        """The chosen rows."""
        return type(self)(*(array[rows] for array in vars(self).values()))

    def joined(self, later: Self) -> Self:
        """These rows, then those of `later`."""
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))

    def drawn(self, size: int) -> Self:
        """Cut down to `size` distinct rows by their priorities."""
        order = np.lexsort((self.hashes, self.y))
        new = np.diff(self.hashes[order], prepend=-1) | np.diff(self.y[order], prepend=-1)
        starts = np.flatnonzero(new)
        first, weights = order[starts], np.add.reduceat(self.weights[order], starts)
        priorities = np.log(weights) - np.log(self.hashes[first] + 1.0)
        best_first = np.lexsort((-priorities, self.y[first]))
        kept = best_first[round_robin(self.y[first], size)]
        return replace(self.take(first[kept]), weights=weights[kept])

    def representative_weights(self, totals: Floats) -> Floats:
        """Weights under which the sample stands for classes whose whole weights are `totals`.

        A light row was lucky to be kept and speaks for those that were not, while a heavy row
        speaks for itself. Each class keeps the weight that it has in the sample.
        """
        weights = self.weights.copy()
        for label in np.unique(self.y):
            own = self.y == label
            rising = np.sort(self.weights[own])
            left_out = max(totals[label] - rising.sum(), 0)
            level = ((left_out + rising.cumsum()) / np.arange(1, len(rising) + 1)).min()
            raised = np.maximum(self.weights[own], level)
            weights[own] = raised * (rising.sum() / raised.sum())
        return weights


@dataclass(frozen=True)
class LargeSample:
    """The sample that trees are grown on. New rows wait, as each draw sorts the whole of it."""

    kept: Sample
    waiting: Sample

    @classmethod
    def of(cls, kept: Sample) -> Self:
        """With no rows waiting."""
        return cls(kept, Sample.empty(kept.X.shape[1]))

    def joined(self, later: Sample) -> Self:
        """With these rows too."""
        both = replace(self, waiting=self.waiting.joined(later))
        return both if len(both.waiting) < _MOST_WAITING else self.of(both.drawn)

    @cached_property
    def drawn(self) -> Sample:
        """The sample of all its rows, in order of class and then of priority."""
        return self.kept.joined(self.waiting).drawn(large_sample_size(self.kept.X.shape[1]))

    def __getstate__(self) -> dict[str, Sample]:
        return vars(self.of(self.drawn))


def large_sample_size(attributes: int) -> int:
    """The most rows that a large sample holds."""
    return min(MOST_ROWS, MOST_VALUES // max(attributes, 1))


def round_robin(sorted_y: Ints, size: int) -> Bools:
    """A mask of `size` rows, taken from the classes in turn, and of at least one from each."""
    sizes = np.bincount(sorted_y)
    ranks = np.arange(len(sorted_y)) - (sizes.cumsum() - sizes).repeat(sizes)
    kept: Bools = ranks == 0
    kept[np.argsort(ranks, kind="stable")[:size]] = True
    return kept


def dense_hashes(X: Floats, schema: Schema) -> Ints:
    """A hash of each row's values."""
    values = canonical(X)
    for attribute, labels in enumerate(schema.labels):
        if labels is not None and not labels.closed:  # Its codes may change as labels arrive.
            codes = np.fmax(X[:, attribute], -1).astype(np.int64)
            present = np.flatnonzero(np.bincount(codes + 1)[1:]).tolist()
            table = np.full(len(labels) + 1, np.inf)
            table[present] = [zlib.crc32(ascii(labels[code]).encode()) for code in present]
            values[:, attribute] = table[codes]
    salts = mixed(np.arange(1, X.shape[1] + 1, dtype=np.uint64))
    hashes = mixed(mixed(values.view(np.uint64) + salts).sum(axis=1))
    return hashes.view(np.int64) & LARGEST_HASH


def sparse_hashes(X: Sparse, schema: Schema) -> Ints:
    """The hashes that these rows have when dense: the sum for zeros, corrected by each entry."""
    rows, columns, values = entries(X)
    zeros, values = np.zeros(X.shape[1]), canonical(values)
    firsts, checksums = np.full(X.shape[1], -1), list[int]()
    for attribute, labels in enumerate(schema.labels):
        if labels and not labels.closed:
            firsts[attribute] = len(checksums)
            checksums += (zlib.crc32(ascii(label).encode()) for label in labels)
    table, labelled = np.array(checksums, np.float64), (firsts[columns] >= 0) & (values < np.inf)
    zeros[firsts >= 0] = table[firsts[firsts >= 0]]
    values[labelled] = table[firsts[columns[labelled]] + values[labelled].astype(np.int64)]
    salts = mixed(np.arange(1, X.shape[1] + 1, dtype=np.uint64))
    of_zeros = mixed(zeros.view(np.uint64) + salts)
    sums = np.full(X.shape[0], of_zeros.sum())
    np.add.at(sums, rows, mixed(values.view(np.uint64) + salts[columns]) - of_zeros[columns])
    return mixed(sums).view(np.int64) & LARGEST_HASH


def canonical(values: Floats) -> Floats:
    """A copy to hash, with one zero and with ∞ for any NaN, so equal values have equal bits."""
    return np.where(np.isnan(values), np.inf, values + 0.0)


def mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser, in place."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits
