"""Gradient-boosted trees (Friedman, 2001): each tree corrects the errors of those before it.

One booster leaves out each group of the judged rows. Those rows say when to stop, and the boosters
are then averaged. Scores and gradients are whole numbers, so their sums are exact in any order, and
every machine grows the same trees.

The work is written twice: as loops for numba, and an array at a time for NumPy.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.columns import FOLDS, GAP, Bins, Columns
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.packed import LEAF, PackedTrees, Tree
from mdem_ref.methods.auto_mdem.sample import CELLS_FOR_THREADS
from mdem_ref.methods.auto_mdem.training import (
    GROUPS,
    PROBABILITY_FLOOR,
    TrainingData,
    log_softmax,
)
from mdem_ref.methods.auto_mdem.tree import hashed
from mdem_ref.runtime.kernels import helper, kernel
from mdem_ref.runtime.threads import in_threads

DEPTH = 6
MOST_ROUNDS = 120
PATIENCE = 10  # Rounds without progress.
PROGRESS = 3e-4  # In log loss.
TRIAL_ROUNDS, TRIAL_LOSS = 12, 1.5  # It gives up if its loss is then so many times the rivals'.
RATE, QUICK_RATE, QUICK_ROWS = 0.15, 0.3, 10_000  # More rows than that bear the quick rate.

ROW = 4096  # The mean weight of a row. Gradients and curvatures are in this unit.
SHRINKAGE = 10.0 * ROW  # Added to each leaf's curvature.
LEAST_GAIN = 1.0 * ROW
LONGEST_STEP = 4  # In log odds, before the rate.

SCORE = 512  # One unit of log odds.
_ODDS = np.rint(2**24 * np.exp(-np.arange(12 * SCORE) / SCORE))  # By a score's lag behind the best.
_NODES = 2 ** (DEPTH + 1) - 1
_CURVATURE = 2**32 - 1  # The bits of a slope that hold it.


class _Rows(NamedTuple):
    """One booster's rows. It learns the first of them."""

    bins: Bins
    y: Ints
    weights: Floats
    scores: NDArray[np.int32]  # (classes, rows). Of two classes, only the first one's change.
    slopes: Ints  # (classes that change, rows learned): the gradient × 2³² + the curvature.
    nodes: NDArray[np.uint8]  # Each row's leaf in the latest tree.


class _Search(NamedTuple):
    """Where one tree's splits are sought."""

    target: int  # The class whose slopes choose them.
    columns: Ints  # (levels, columns tried)
    highest: Bins  # By column.
    nominal: Bools
    draws: Ints  # By node: random bits that choose the side of a gap.


class Booster(Fitted):
    """The expert that adds up small trees' corrections to the log odds."""

    _start: Floats
    _trees: PackedTrees

    def __init__(self, start: Floats, trees: list[Tree]) -> None:
        self._start, self._trees = start, PackedTrees(trees)

    def votes(self, bins: Bins, group: int | None = None) -> Floats:
        """(rows, classes): log odds, of all the boosters or of the one that left out a group."""
        trees, among = (slice(None), GROUPS) if group is None else (slice(group, None, GROUPS), 1)
        return self._start + self._trees.sums(bins, len(self._start), trees) / (SCORE * among)


def boosted(
    training: TrainingData, columns: Columns, groups: Ints, judged: Bools, rivals: Floats
) -> tuple[Booster, Floats] | None:
    """A booster and its left-out votes on the `judged` rows, or None if it falls far behind.

    `groups` says which booster leaves out each row, if one does. `rivals` are the scores that the
    other experts give the judged rows.
    """
    y, own, log_thinning = training.y[judged], groups[judged], np.log(training.thinning)
    importance = training.in_true_shares(judged).weights / training.thinning[y]
    importance /= importance.sum()

    def loss_of(chances: Floats) -> float:
        return float(-importance @ np.log(chances + PROBABILITY_FLOOR))

    to_beat = loss_of(np.exp(log_softmax(rivals - log_thinning)[np.arange(len(y)), y]))
    start = np.rint(SCORE * training.log_prior).astype(np.int32)
    weights = np.floor(training.weights * (ROW / training.weights.mean()) + 0.4999)
    rate = QUICK_RATE if len(groups) > QUICK_ROWS else RATE
    pays = columns.plain.size > CELLS_FOR_THREADS

    def rows_of(group: int) -> _Rows:
        left_out = groups == group
        folds = np.where(left_out, FOLDS, (training.hashes >> 8 * (group + 1)) % FOLDS)
        order = np.append(np.flatnonzero(~left_out), np.flatnonzero(left_out & judged))
        return _Rows(
            columns.of_sample(folds).take(order, axis=1),
            training.y[order],
            weights[order],
            start[:, None].repeat(len(order), axis=1),
            np.empty((1 if len(start) == 2 else len(start), np.count_nonzero(~left_out)), np.int64),
            np.zeros(len(order), np.uint8),
        )

    parts = in_threads(rows_of, range(GROUPS), pays)
    boosters = [_rounds(rows, columns.nominal, group, rate) for group, rows in enumerate(parts)]
    trees, chances, best, rounds, number = [], np.empty(len(y)), np.inf, 1, 0
    while number < (last := min(rounds + PATIENCE, MOST_ROUNDS)):
        # The boosters need not wait for each other before the first round that could be the last.
        ahead = (min(last, TRIAL_ROUNDS) if number < TRIAL_ROUNDS else last) - number
        for grown in zip(
            *in_threads(list, [islice(b, ahead) for b in boosters], pays), strict=True
        ):
            number += 1
            for group, (tree, found) in enumerate(grown):
                chances[own == group] = found
                trees.append(tree)
            if (loss := loss_of(chances)) < best - PROGRESS:
                best, rounds = loss, number
        if number == TRIAL_ROUNDS and best > TRIAL_LOSS * max(to_beat, 0):
            return None
    expert = Booster(start / SCORE + log_thinning, trees[: rounds * GROUPS])
    votes = np.empty(rivals.shape)
    for group, rows in enumerate(parts):
        votes[own == group] = expert.votes(rows.bins[:, rows.slopes.shape[1] :], group)
    return expert, votes


def _rounds(rows: _Rows, nominal: Bools, group: int, rate: float) -> Iterator[tuple[Tree, Floats]]:
    """Each next tree, and the chance that each left-out row's own class has after it."""
    (classes, learned), width, highest = rows.slopes.shape, len(nominal), rows.bins.max(axis=1)
    tries = max((width + 1) // 2, min(width, 3))
    chances, curvatures = np.empty(len(rows.y) - learned), np.zeros((classes, 1), np.int64)
    correct = _correct.choose(rows.scores.size)
    correct(rows, curvatures, _ODDS, chances)
    for number in count():
        bits = hashed(hashed(group, number), np.arange(_NODES + DEPTH * width))
        columns = np.argsort(bits[_NODES:].reshape(DEPTH, width), kind="stable")[:, :tries].copy()
        # The classes that are still in most doubt choose most of the trees.
        limits = (curvatures.sum(axis=1) + 1).cumsum()
        target = int(limits.searchsorted(bits[_NODES - 1] % limits[-1], "right"))
        column, low, high = splits = np.full((3, _NODES), LEAF)
        sums = np.zeros((classes, _NODES), np.int64)
        grow = _grow.choose(columns.size * learned // 10)
        nodes = grow(rows, _Search(target, columns, highest, nominal, bits), splits, sums)
        column = column[:nodes]
        curvatures = sums & _CURVATURE
        steps = ((sums >> 32) / (curvatures + SHRINKAGE)).clip(-LONGEST_STEP, LONGEST_STEP)
        values = np.rint(rate * SCORE * steps).astype(np.int64)
        correct(rows, values, _ODDS, chances)
        leaves, inner = np.flatnonzero(column == LEAF), np.flatnonzero(column != LEAF)
        yield Tree(column, low[inner], high[inner], 0 * leaves, values.T[leaves]), chances.copy()


def _correct_by_arrays(rows: _Rows, values: Ints, table: Floats, chances: Floats) -> None:
    _, y, weights, scores, slopes, nodes = rows
    classes, learned = slopes.shape
    scores[:classes] += values.take(nodes, axis=1)
    odds = table.take(scores.max(axis=0) - scores, mode="clip")
    odds *= 1 / odds.sum(axis=0)
    chance, weights = odds[:classes, :learned], weights[:learned]
    gradients = np.rint(weights * ((y[:learned] == np.arange(classes)[:, None]) - chance))
    slopes[:] = gradients.astype(np.int64) << 32
    slopes += np.rint(weights * chance * (1 - chance)).astype(np.int64)
    chances[:] = odds[y[learned:], np.arange(learned, len(y))]


@kernel(plain=_correct_by_arrays)
def _correct(rows: _Rows, values: Ints, table: Floats, chances: Floats) -> None:
    """Add each row's leaf to its scores, and work out its slopes or, if left out, its chance."""
    _, y, weights, scores, slopes, nodes = rows
    classes, learned = slopes.shape
    top, share, last = np.empty(len(y), np.int32), np.zeros(len(y)), len(table) - 1
    for c in range(len(scores)):
        for i in range(len(y) if c < classes else 0):
            scores[c, i] += values[c, nodes[i]]
        for i in range(len(y)):
            top[i] = max(top[i], scores[c, i]) if c else scores[c, i]
    for c in range(len(scores)):
        for i in range(len(y)):
            share[i] += table[np.uint32(min(top[i] - scores[c, i], last))]
    for i in range(len(y)):
        share[i] = 1 / share[i]
    for c in range(classes):
        for i in range(learned):
            chance = table[np.uint32(min(top[i] - scores[c, i], last))] * share[i]
            gradient = np.int64(np.rint(weights[i] * ((y[i] == c) - chance)))
            slopes[c, i] = (gradient << 32) + np.int64(np.rint(weights[i] * chance * (1 - chance)))
    for i in range(learned, len(y)):
        chances[i - learned] = table[min(top[i] - scores[y[i], i], last)] * share[i]


@helper
def _worth(slopes: Any) -> Any:
    """Twice the loss that a leaf removes, from the sum of its slopes."""
    gradient = (slopes >> 32) * 1.0
    return gradient * gradient / ((slopes & _CURVATURE) + SHRINKAGE)


def _halves(slopes: Ints) -> Floats:
    """The gradients and the curvatures, since NumPy sums by cell only in floats."""
    return np.array([slopes >> 32, slopes & _CURVATURE], np.float64)


def _summed(cells: Ints, halves: Floats, size: int) -> Ints:
    gradients, curvatures = (np.bincount(cells, half, size).astype(np.int64) for half in halves)
    return (gradients << 32) + curvatures


def _grow_by_arrays(rows: _Rows, search: _Search, splits: Ints, sums: Ints) -> int:
    bins, (column, low, high), learned = rows.bins, splits, rows.slopes.shape[1]
    own, nodes = _halves(rows.slopes[search.target]), np.zeros(len(rows.y), np.int64)
    left, level, end = np.arange(_NODES), 0, 1
    for tried in search.columns:
        width, here = int(search.highest[tried].max()) + 1, np.arange(level, end)
        cells = (nodes[:learned] - level + 1).clip(0) * width  # Earlier leaves share the first.
        table = np.stack(
            [_summed(cells + bins[j, :learned], own, (len(here) + 1) * width) for j in tried]
        )
        table = table.reshape(len(tried), -1, width)[:, 1:, ::-1].swapaxes(0, 1)
        above = table.cumsum(axis=2)
        right, whole = np.where(search.nominal[tried, None], table, above), above[:, :, -1:]
        gains = _worth(whole - right) + _worth(right) - _worth(whole)
        gains[np.minimum(right & _CURVATURE, whole - right & _CURVATURE) < ROW] = 0
        best = gains.reshape(len(here), -1).argmax(axis=1)
        places = np.arange(len(here)), best // width, best % width
        chosen = tuple(each[gains[places] > LEAST_GAIN] for each in places)
        if not len(parents := here[chosen[0]]):
            break
        column[parents], low[parents] = tried[chosen[1]], width - 1 - chosen[2]
        total = whole[chosen[0], 0, 0] & _CURVATURE
        gap_left = search.draws[parents] % total >= right[chosen] & _CURVATURE
        high[parents] = np.where(search.nominal[column[parents]], low[parents], GAP - gap_left)
        left[parents] = end + 2 * np.arange(len(parents))
        values = bins.take(column.clip(0)[nodes] * len(nodes) + np.arange(len(nodes)))
        nodes = left[nodes] + ((low[nodes] <= values) & (values <= high[nodes]))
        level, end = end, end + 2 * len(parents)
    rows.nodes[:] = nodes
    sums[:] = [_summed(nodes[:learned], _halves(each), _NODES) for each in rows.slopes]
    return end


@kernel(plain=_grow_by_arrays)
def _grow(rows: _Rows, search: _Search, splits: Ints, sums: Ints) -> int:
    """Fill in each node's column and range of bins, and each leaf's sums. Returns the nodes."""
    bins, _, _, _, slopes, nodes = rows
    target, columns, highest, nominal, draws = search
    column, low, high, own = splits[0], splits[1], splits[2], slopes[target]
    tables, wholes = np.zeros((2, _NODES // 2, GAP + 2), np.int64), np.zeros(_NODES, np.int64)
    best, level, end = np.full(_NODES, LEAST_GAIN), 0, 1
    for i in range(len(nodes)):
        nodes[i] = 0
    for tried in columns:
        for turn in range(len(tried)):
            j, table = tried[turn], tables[turn % 2]
            if turn % 2 == 0:  # Two columns share a pass over the rows.
                values, others, second = bins[j], bins[tried[(turn + 1) % len(tried)]], tables[1]
                for i in range(len(own)):
                    at, slope = nodes[i], own[i]
                    table[at, values[i]] += slope
                    second[at, others[i]] += slope
            for node in range(level, end):
                if turn == 0:
                    for b in range(highest[j] + 1):
                        wholes[node] += table[node, b]
                whole, right = wholes[node], 0
                unsplit = _worth(whole)
                for b in range(highest[j], -1, -1):
                    if not table[node, b]:
                        continue
                    right = table[node, b] + (0 if nominal[j] else right)
                    table[node, b] = 0
                    total, side = whole & _CURVATURE, right & _CURVATURE
                    if side < ROW or total - side < ROW:
                        continue
                    gain = _worth(whole - right) + _worth(right) - unsplit
                    if gain > best[node]:
                        gap_left = draws[node] % total >= side
                        best[node], column[node], low[node] = gain, j, b
                        high[node] = b if nominal[j] else GAP - gap_left
        children = end
        for node in range(level, children):
            if column[node] != LEAF:
                # All in bytes, so that a vector takes 32 rows.
                values, span = bins[column[node]], np.uint8(high[node] - low[node])
                least, to_left, to_right = low[node], np.uint8(end), np.uint8(end + 1)
                for i in range(len(nodes)):
                    child = to_right if np.uint8(values[i] - least) <= span else to_left
                    nodes[i] = child if nodes[i] == np.uint8(node) else nodes[i]
                end += 2
        if end == children:
            break
        level = children
    for c in range(len(slopes)):
        for i in range(len(own)):
            sums[c, nodes[i]] += slopes[c, i]
    return end
