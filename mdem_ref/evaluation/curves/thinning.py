"""Folds with fewer training rows, and the same test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.fold import checked_pair
from mdem_ref.evaluation.crossval.splits import Pairs, Split, SuppliedTestSet

_OWN_DRAWS = 2  # Apart from those of the noise, which has the same seed.


def rows_at(size: float, available: int) -> int:
    """`size` is a share if it is at most 1, and else a number of rows."""
    return min(available, max(1, round(size * available if size <= 1 else size)))


def is_in_time_order(split: Split) -> bool:
    whole = split.whole if isinstance(split, ThinnedSplit) else split
    return getattr(whole, "keeps_order", False)


@dataclass(frozen=True)
class ThinnedSplit:
    """Another split, of whose training rows only some are kept, in their order.

    The rows of a smaller size are among those of a larger one. They are drawn at random, unless the
    split is in time order: then they are the latest.
    """

    whole: Split
    size: float
    stratify: bool

    @property
    def name(self) -> str:
        return self.whole.name

    @property
    def keeps_order(self) -> bool:
        return is_in_time_order(self.whole) or isinstance(self.whole, SuppliedTestSet)

    def __getattr__(self, name: str) -> Any:
        """What decides the significance test is the whole split's."""
        if name not in ("count", "untestable", "has_one_fold", "is_fixed"):
            raise AttributeError(name)
        return getattr(self.whole, name)

    def folds(self, data: Examples, seed: int) -> Pairs:
        return _ThinnedFolds(self, self.whole.folds(data, seed), data.y, seed)


@dataclass(frozen=True)
class _ThinnedFolds(Sequence[tuple[Ints, Ints]]):
    """Each is made when it is asked for, so that a large file's folds are not all held."""

    split: ThinnedSplit
    whole: Pairs
    y: Ints
    seed: int

    def __len__(self) -> int:
        return len(self.whole)

    def __getitem__(self, fold: Any) -> Any:
        train, test = checked_pair(self.whole[fold], len(self.y))
        rows = rows_at(self.split.size, len(train))
        if is_in_time_order(self.split):
            return train[-rows:], test
        generator = np.random.default_rng([self.seed % 2**64, _OWN_DRAWS, fold % len(self)])
        order = generator.permutation(len(train))
        if self.split.stratify:
            order = order[_balanced_order(self.y[train[order]])]
        return train[np.sort(order[:rows])], test


def _balanced_order(y: Ints) -> Ints:
    """One row of each class comes first, and then any first rows have the whole's class balance."""
    _, kinds, sizes = np.unique(y, return_inverse=True, return_counts=True)
    ranks = np.empty(len(y))
    ranks[np.argsort(kinds, kind="stable")] = np.concatenate([np.arange(size) for size in sizes])
    return np.argsort((ranks + 0.5) / sizes[kinds] * ((ranks > 0) | (y < 0)), kind="stable")
