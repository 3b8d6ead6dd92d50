"""The ways to choose training and test rows, with Weka's folds row for row."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Protocol, cast

import numpy as np

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError, did_you_mean, option, option_name
from mdem_ref.base.options import as_share
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import is_sparse
from mdem_ref.data.frames import to_scipy
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.runtime.extras import plugins

_MULTIPLIER, _INCREMENT, _MASK = 0x5DEECE66D, 0xB, 2**48 - 1
_BLOCK = 4096

# k steps of the generator are one multiplication and one addition, so a block needs no loop.
# Wrapping at 64 bits leaves the low 48 right.
_POWERS = np.cumprod(np.full(_BLOCK, _MULTIPLIER, dtype=np.uint64))
_OFFSETS = (np.cumsum(_POWERS) - _POWERS + np.uint64(1)) * np.uint64(_INCREMENT)

Pairs = Sequence[tuple[Ints, Ints]]
TESTED = 0  # The group of a supplied test set's rows.


class JavaRandom:
    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_ints(self, bounds: Ints) -> Ints:
        """What `nextInt(bound)` returns for each bound in turn."""
        draws = np.empty(len(bounds), dtype=np.int64)
        done = 0
        while done < len(bounds):
            bound = bounds[done : done + _BLOCK]
            size = len(bound)
            states = (_POWERS[:size] * np.uint64(self._state) + _OFFSETS[:size]) & np.uint64(_MASK)
            bits = (states >> np.uint64(17)).astype(np.int64)
            power_of_two = bound & (bound - 1) == 0
            draw = np.where(power_of_two, (bound * bits) >> 31, bits % bound)
            # Java discards the rare draw that would favour small numbers, and tries again.
            discarded = np.flatnonzero(~power_of_two & (bits - draw + bound > 2**31))
            good = int(discarded[0]) if len(discarded) else size
            draws[done : done + good] = draw[:good]
            self._state = int(states[min(good, size - 1)])
            done += good
        return draws


class Folds(Sequence[tuple[Ints, Ints]]):
    """The folds that the Explorer makes of rows with the class codes `y`.

    Each is a pair: its training rows and its test rows.
    """

    def __init__(self, y: Ints, count: int = 10, seed: int = 1, stratify: bool = True) -> None:
        random = JavaRandom(seed)
        order = weka_shuffled(np.arange(len(y)), random)
        if stratify:
            grouped = _grouped_by_class(order, y)
            order = np.concatenate([grouped[start::count] for start in range(count)])
        self.tests = np.array_split(order, count)
        self._order = order
        # One generator shuffles all training sets in turn. Noting where each begins lets
        # any fold be made alone.
        self._randoms = []
        for test in self.tests:
            self._randoms.append(copy.copy(random))
            _partners(len(y) - len(test), random)

    def __getitem__(self, fold: Any) -> Any:
        """The training and test rows of a fold, counted from 0."""
        test = self.tests[fold]
        start = sum(map(len, self.tests[:fold]))
        train = np.delete(self._order, slice(start, start + len(test)))
        return weka_shuffled(train, copy.copy(self._randoms[fold])), test

    def __len__(self) -> int:
        return len(self.tests)


def _partners(rows: int, random: JavaRandom) -> Ints:
    return random.next_ints(np.arange(rows, 1, -1))


def weka_shuffled(rows: Ints, random: JavaRandom) -> Ints:
    order = rows.tolist()
    places = range(len(order) - 1, 0, -1)
    for place, partner in zip(places, _partners(len(order), random).tolist(), strict=True):
        order[place], order[partner] = order[partner], order[place]
    return np.array(order, dtype=np.int64)


def _grouped_by_class(rows: Ints, y: Ints) -> Ints:
    """Swaps each class's rows forward, as Weka does. A stable sort would give other folds."""
    order = rows.tolist()
    place = 0
    while place < len(order):
        rest = y[order[place:]]
        for member in (np.flatnonzero(rest == rest[0]) + place).tolist():
            order[place], order[member] = order[member], order[place]
            place += 1
    return np.array(order, dtype=np.int64)


class Split(Protocol):
    """Chooses the training and test rows of each fold.

    Its folds are compared by the corrected t-test, which takes them for random draws. It may have
    these attributes to say otherwise:

    - `untestable`: why no significance test suits it.
    - `has_one_fold`: then the test compares the answers row by row.
    - `is_fixed`: the seed makes no difference, so repeats test the same rows again.
    - `keeps_order`: it trains and tests in the order of the rows.
    """

    @property
    def name(self) -> str:
        """What it is called beneath a table, and after --split if it is a plug-in."""

    def folds(self, data: Examples, seed: int) -> Pairs:
        """For each fold, the positions of its training rows and of its test rows."""


@dataclass(frozen=True)
class RandomFolds:
    """The cross-validation of Weka's Explorer. Rows that share a group are dealt out as one."""

    count: int
    stratify: bool

    @property
    def name(self) -> str:
        return f"{self.count}-fold {'' if self.stratify else 'un'}stratified cross-validation"

    def folds(self, data: Examples, seed: int) -> Pairs:
        if len(data) < self.count:
            raise DataError(
                f"there are fewer rows ({len(data)}) than folds ({self.count}). "
                f"Use {option('folds', len(data))} or fewer."
            )
        if (groups := data.groups) is None:
            return Folds(data.y, self.count, seed, self.stratify)
        y = data.y[np.unique(groups, return_index=True)[1]]
        tests = Folds(y, min(self.count, len(y)), seed, self.stratify).tests
        return _by_groups(groups, tests, JavaRandom(seed))


def _by_groups(groups: Ints, tests: Sequence[Ints], random: JavaRandom) -> Pairs:
    """For each list of groups, the other rows and those of the groups, in a shuffled order."""
    order = weka_shuffled(np.arange(len(groups)), random)
    masks = (np.isin(groups, each)[order] for each in tests)
    return [(order[~is_tested], order[is_tested]) for is_tested in masks]


@dataclass(frozen=True)
class PercentageSplit:
    """The Explorer's percentage split: the rows are shuffled, and the first of them train."""

    share: float
    has_one_fold = True

    @property
    def name(self) -> str:
        return f"random split with {100 * self.share:.10g}% of the rows for training"

    def folds(self, data: Examples, seed: int) -> Pairs:
        count = len(data) if data.groups is None else int(data.groups.max()) + 1
        order = weka_shuffled(np.arange(count), random := JavaRandom(seed))
        size = math.floor(count * round(100 * self.share, 10) / 100 + 0.5)
        if data.groups is None:
            return [(order[:size], order[size:])]
        return _by_groups(data.groups, [order[size:]], random)


class SuppliedTestSet:
    name = "supplied test set"
    has_one_fold = is_fixed = True

    def folds(self, data: Examples, seed: int) -> Pairs:
        if data.groups is None:
            raise DataError(f"name the test set with {option('test')}.")
        return [(np.flatnonzero(data.groups != TESTED), np.flatnonzero(data.groups == TESTED))]


@dataclass(frozen=True)
class GroupedFolds:
    """Groups are dealt out whole, the largest first, each to the fold that most lacks its kind."""

    count: int
    stratify: bool

    @property
    def name(self) -> str:
        return f"{self.count}-fold cross-validation that keeps each group together"

    def folds(self, data: Examples, seed: int) -> Pairs:
        if (groups := data.groups) is None:
            raise DataError(f"name the column of the groups with {option('groups')}.")
        if (size := int(groups.max()) + 1) < self.count:
            advice = (
                f"Use {option('folds', size)} or fewer."
                if size > 1
                else f"Check {option('groups')}."
            )
            raise DataError(f"there are fewer groups ({size}) than folds ({self.count}). {advice}")
        kinds = np.unique(data.y * self.stratify, return_inverse=True)[1]
        shares = np.zeros((size, kinds.max() + 1))
        np.add.at(shares, (groups, kinds), 1 / np.bincount(kinds)[kinds])
        random, rows = JavaRandom(seed), np.bincount(groups)
        order = weka_shuffled(np.arange(size), random)
        homes, loads = np.empty(size, np.int64), np.zeros((self.count, shares.shape[1]))
        for turn, group in enumerate(order[np.argsort(-rows[order], kind="stable")]):
            homes[group] = turn if turn < self.count else (loads @ shares[group]).round(12).argmin()
            loads[homes[group]] += shares[group]
        return _by_groups(groups, [np.flatnonzero(homes == k) for k in range(self.count)], random)


@dataclass(frozen=True)
class OrderedFolds:
    """As scikit-learn's TimeSeriesSplit: equal stretches, each after all its training rows."""

    count: int
    keeps_order = True
    untestable = "folds in time order are not random draws, and each trains on the earlier ones"

    @property
    def name(self) -> str:
        return f"{self.count} folds in file order, each trained on the rows before it"

    def folds(self, data: Examples, seed: int) -> Pairs:
        if not (size := len(data) // (self.count + 1)):
            raise DataError(f"{len(data)} rows are too few for {self.count} folds in order.")
        rows = np.arange(len(data))
        starts = range(len(data) - self.count * size, len(data), size)
        return [(rows[:start], rows[start : start + size]) for start in starts]


class ScikitSplit:
    """One of scikit-learn's splitters, or a list of its (train, test) pairs."""

    is_fixed = True

    def __init__(self, splitter: Any) -> None:
        if not hasattr(splitter, "split") and not isinstance(splitter, Iterable):
            raise DataError(f"cv must be a splitter such as KFold(5), not {splitter!r:.60}.")
        self._splitter = splitter if hasattr(splitter, "split") else list(splitter)
        self._folds: dict[int, tuple[Examples, Pairs]] = {}
        kind = type(splitter).__name__
        self.name = (
            " ".join(repr(splitter).split()) if hasattr(splitter, "split") else "given folds"
        )
        self.keeps_order = kind == "TimeSeriesSplit"
        is_random = kind.endswith(("KFold", "ShuffleSplit", "GroupOut", "GroupsOut"))
        self.has_one_fold = is_random and getattr(splitter, "n_splits", None) == 1
        self.untestable = "" if is_random else "these folds are not known to be random draws"

    def folds(self, data: Examples, seed: int) -> Pairs:
        """The splitter's folds. They are cached, as an unseeded one gives others each time."""
        if isinstance(self._splitter, list):
            return self._splitter
        if id(data) not in self._folds:
            X = to_scipy(data.matrix) if is_sparse(data.matrix) else data.matrix
            try:
                self._folds[id(data)] = data, list(self._splitter.split(X, data.y, data.groups))
            except ValueError as error:
                raise DataError(f"{self.name} cannot split these rows: {error}") from None
        return self._folds[id(data)][1]


def choose_split(options: CompareOptions) -> Any:
    """A design's `split` from the options that can ask for one, of which only one may."""
    cv = options.cv  # A splitter takes the groups itself.
    asked = {
        "split": as_share(options.split),
        "cv": None if cv is None else ScikitSplit(cv),
        "test": None if options.test is None else "test",
        "groups": None if options.groups is None or cv is not None else "groups",
        "ordered": "ordered" if options.ordered else None,
    }
    given = [name for name, value in asked.items() if value is not None]
    if len(given) > 1:
        both = " and ".join(map(option_name, given[:2]))
        raise DataError(f"{both} each choose the test rows. Give only one.")
    return asked[given[0]] if given else None


def make_split(split: Any, folds: int, stratify: bool) -> Split:
    """The split of a design. A name that is not ours is looked for among `mdem_ref.splits`."""
    if split is None:
        return RandomFolds(folds, stratify)
    if isinstance(split, Real):
        if not 0 < float(split) < 1:
            raise DataError(
                f"{option_name('split')} is the share of rows to train on, such as 0.66, "
                f"not {split}."
            )
        return PercentageSplit(float(split))
    if not isinstance(split, str):
        if not hasattr(split, "folds"):
            raise DataError("split is a share such as 0.66. Pass scikit-learn's splitters as cv=.")
        return cast(Split, split)
    own = {"test": SuppliedTestSet(), "groups": GroupedFolds(folds, stratify)}
    known: dict[str, Any] = {**own, "ordered": OrderedFolds(folds)}
    if split not in known:
        known = {each.name.lower(): each for each in plugins("splits")}
    if split.lower() not in known:
        raise DataError(
            f"there is no split {split!r}.{did_you_mean(split, known)} "
            "Give the share of rows to train on, such as 0.66, or the name of an installed split."
        )
    return cast(Split, known[split.lower()])


def rows_at(size: float, available: int) -> int:
    """The training rows of a size, which is a share if it is at most 1, and else a number."""
    return min(available, max(1, round(size * available if size <= 1 else size)))


def balanced_order(y: Ints) -> Ints:
    """An order that starts with a row of each class, and keeps the class balance from there on."""
    _, kinds, sizes = np.unique(y, return_inverse=True, return_counts=True)
    ranks = np.empty(len(y))
    ranks[np.argsort(kinds, kind="stable")] = np.concatenate([np.arange(size) for size in sizes])
    return np.argsort((ranks + 0.5) / sizes[kinds] * ((ranks > 0) | (y < 0)), kind="stable")
