"""Weka's cross-validation folds, row for row and in Weka's order."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Ints
from mdem_ref.evaluation.crossval.java_random import JavaRandom


class Folds(Sequence[tuple[Ints, Ints]]):
    """The folds that the Explorer makes of rows with the class codes `y`.

    Each is a pair: its training rows and its test rows.
    """

    def __init__(self, y: Ints, count: int = 10, seed: int = 1, stratify: bool = True) -> None:
        random = JavaRandom(seed)
        order = shuffled(np.arange(len(y)), random)
        if stratify:
            grouped = _grouped_by_class(order, y)
            order = np.concatenate([grouped[start::count] for start in range(count)])
        self._tests = np.array_split(order, count)
        self._order = order
        # One generator shuffles all training sets in turn. Noting where each begins lets
        # any fold be made alone.
        self._randoms = []
        for test in self._tests:
            self._randoms.append(copy.copy(random))
            _partners(len(y) - len(test), random)

    def __getitem__(self, fold: Any) -> Any:
        """The training and test rows of a fold, counted from 0."""
        test = self._tests[fold]
        start = sum(map(len, self._tests[:fold]))
        train = np.delete(self._order, slice(start, start + len(test)))
        return shuffled(train, copy.copy(self._randoms[fold])), test

    def __len__(self) -> int:
        return len(self._tests)


def _partners(rows: int, random: JavaRandom) -> Ints:
    return random.next_ints(np.arange(rows, 1, -1))


def shuffled(rows: Ints, random: JavaRandom) -> Ints:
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
