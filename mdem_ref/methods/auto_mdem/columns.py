"""What trees split: columns that are derived from the attributes, each cut into bins.

Besides the attributes themselves, there are flags for missing values, the calendar of each date,
and the class shares of each code: a nominal attribute with many labels.
"""

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.training import TrainingData
from mdem_ref.runtime.kernels import kernel, kernel_input

Bins = NDArray[np.uint8]  # (columns, rows)

GAP = 255  # The bin of a number that is missing for the first time.
FEW_LABELS = 8  # An attribute with more is a code.
MOST_SHARES = 8  # Of a code: those of the heaviest classes.
FOLDS = 12  # A training row's shares come from the rows of the other folds.
_BY_RANK, _BY_VALUE = 192, 64  # The parts of a column that has too many values for a bin each.

# The calendar's parts, and the days that the training rows must span for each to come round.
HOUR, WEEKDAY, MONTH = range(3)
_DAYS = {HOUR: 1, WEEKDAY: 7, MONTH: 366}
_DAY = 86_400_000
_FARTHEST_DAY = 3_000_000


class Columns(Fitted):
    """Turns rows into bins. Columns that are constant in the sample are dropped.

    Attributes:
        plain: The sample's bins in the first columns: all but the codes' shares and counts.
        nominal: Whether each column holds labels, which have no order.
    """

    _numeric: Ints
    _fill: Floats  # What a missing number stands at: NaN if it never was missing.
    _flagged: Ints
    _calendar: Ints  # (columns, 2): an attribute, and a part of the calendar.
    _labelled: Ints  # The attribute of each further column.
    _tables: list[Floats]  # Its value for each label, and then for a missing one.
    _used: Ints
    _edges: list[Floats]

    def __init__(self, training: TrainingData, dates: list[int]) -> None:
        X, marginals = training.X, training.marginals
        self._numeric, self._fill = marginals.numeric, np.full(len(marginals.numeric), np.nan)
        self._flagged = self._numeric[marginals.ever_missing[self._numeric]]
        for attribute in self._flagged:
            seen = np.sort(X[~np.isnan(X[:, attribute]), attribute])
            self._fill[self._numeric == attribute] = seen[len(seen) // 2] if len(seen) else 0
        spans = zip(dates, marginals.span[self._numeric.searchsorted(dates)], strict=True)
        calendar = [(j, part) for j, span in spans for part in _DAYS if span > _DAYS[part] * _DAY]
        self._calendar = np.array(calendar, np.int64).reshape(-1, 2)
        coded = [j for j, seen in marginals.seen_labels.items() if len(seen) > FEW_LABELS]
        self._codes = [_Code(training, attribute) for attribute in coded]
        tables = [(j, _label_bins(table / training.unit)) for j, table in marginals.labels.items()]
        shares = [(code.attribute, each) for code in self._codes for each in code.by_label]
        self._labelled = np.array([attribute for attribute, _ in tables + shares], np.int64)
        self._tables = [table for _, table in tables + shares]

        columns = self._values(X)
        self._first_share = len(columns) - len(shares)
        varies = np.array([column.min() < column.max() for column in columns])
        varies[0] |= not varies[: self._first_share].any()
        self._used = used = np.flatnonzero(varies)
        self.nominal = (used >= self._first_share - len(tables)) & (used < self._first_share)
        self._edges = [
            np.arange(columns[j].max() + 1) + 0.5 if is_label else _edges(columns[j])
            for j, is_label in zip(used, self.nominal, strict=True)
        ]
        self.plain = self._binned(columns, used < self._first_share)

    def of(self, X: Floats) -> Bins:
        """The bins of rows to predict."""
        return self._binned(self._values(X), self._used >= 0)

    def of_sample(self, folds: Ints) -> Bins:
        """The sample's bins, with shares that leave out each row's fold, and the fold FOLDS."""
        shares = [column for code in self._codes for column in code.by_row(folds)]
        columns = [np.zeros(len(folds))] * self._first_share + shares
        return np.vstack([self.plain, self._binned(columns, self._used >= self._first_share)])

    def _values(self, X: Floats) -> list[Floats]:
        numbers = X.T[self._numeric]
        numbers = np.where(np.isnan(numbers), self._fill[:, None], numbers)
        flags = np.isnan(X.T[self._flagged]).astype(np.float64)
        dates = numbers[self._numeric.searchsorted(self._calendar[:, 0])]
        calendar = map(_calendar_part, dates, self._calendar[:, 1])
        codes = {j: np.fmax(X[:, j], -1).astype(np.int64) for j in set(self._labelled.tolist())}
        looked_up = (table[codes[j]] for table, j in zip(self._tables, self._labelled, strict=True))
        return [*numbers, *flags, *calendar, *looked_up]

    def _binned(self, columns: list[Floats], chosen: Bools) -> Bins:
        bins = np.empty((chosen.sum(), len(columns[0])), np.uint8)
        find = _find_bins.choose(bins.size // 8)
        for row, place in zip(bins, np.flatnonzero(chosen), strict=True):
            find(self._edges[place], kernel_input(columns[self._used[place]]), row)
        return bins


def _find_bins_by_arrays(edges: Floats, values: Floats, bins: Bins) -> None:
    bins[:] = edges.searchsorted(values)
    bins[np.isnan(values)] = GAP


@kernel(plain=_find_bins_by_arrays, scalar=True)
def _find_bins(edges: Floats, values: Floats, bins: Bins) -> None:
    """Count the edges below each value. All values take each step together, with no branch."""
    for i in range(len(values)):
        bins[i] = 0
    for bit in range(7, -1, -1):
        step = (1 << bit) - 1
        for i in range(len(values) if step < len(edges) else 0):
            place = min(bins[i] + step, len(edges) - 1)
            bins[i] |= np.int64(edges[np.uint64(place)] < values[i]) << bit
    for i in range(len(values)):
        bins[i] = min(bins[i], len(edges)) if values[i] == values[i] else GAP


def _label_bins(counts: Floats) -> Floats:
    """The heaviest labels are numbered from 1. The others share 0 with a missing label."""
    sizes = counts.sum(axis=0)
    heaviest = np.argsort(-np.rint(16 * sizes), kind="stable")
    heaviest = np.sort(heaviest[sizes[heaviest] > 0][: GAP - 1])
    bins = np.zeros(len(sizes) + 1)
    bins[heaviest] = 1 + np.arange(len(heaviest))
    return bins


def _calendar_part(times: Floats, part: int) -> Floats:
    """Of milliseconds since 1970. Monday and January are 0."""
    days = np.floor(times / _DAY)
    if part == HOUR:
        hours: Floats = np.floor((times - days * _DAY) / (_DAY / 24))
        return hours
    whole = np.nan_to_num(days).clip(-_FARTHEST_DAY, _FARTHEST_DAY).astype(np.int64)
    if part == WEEKDAY:
        return np.where(np.isnan(times), np.nan, (whole + 3) % 7)
    return np.where(np.isnan(times), np.nan, whole.view("M8[D]").astype("M8[M]").view("i8") % 12)


class _Code:
    """The columns of a nominal attribute with many labels: some classes' shares, then a count.

    They are rounded, so that the order of summing cannot change their bins.
    """

    def __init__(self, training: TrainingData, attribute: int) -> None:
        counts = training.marginals.labels[attribute][training.classes] / training.unit
        counts = np.pad(counts, [(0, 0), (0, 1)])
        self._sizes, prior = counts.sum(axis=0), counts.sum(axis=1) / counts.sum()
        self._strength = _prior_rows(counts, self._sizes, prior)
        heaviest = np.argsort(-(training.totals / training.totals.sum()).round(9), kind="stable")
        chosen = heaviest[: 1 if len(prior) == 2 else MOST_SHARES]
        self._prior, self._counts = prior[chosen, None], np.vstack([counts[chosen], self._sizes])
        codes = np.nan_to_num(training.X[:, attribute], nan=len(self._sizes) - 1)
        self.attribute, self._codes = attribute, codes.astype(np.int64)
        own = training.own_weights * (self._codes < len(self._sizes) - 1)
        self._own = np.vstack([own * (training.y == chosen[:, None]), own])
        self.by_label = self._columns(self._counts, self._sizes)

    def by_row(self, folds: Ints) -> Floats:
        """Leaving out just the row, not its fold, would let trees read its class from a share."""
        cells, learned = self._codes * FOLDS + folds % FOLDS, folds < FOLDS
        others = [
            count[self._codes]
            - np.bincount(self._codes, own * ~learned)[self._codes]
            - np.bincount(cells, own * learned)[cells] * learned
            for count, own in zip(self._counts, self._own, strict=True)
        ]
        return self._columns(np.maximum(others, 0), self._sizes[self._codes] - self._own[-1])

    def _columns(self, counts: Floats, sizes: Floats) -> Floats:
        shares = (counts[:-1] + self._strength * self._prior) / (counts[-1] + self._strength)
        return np.rint(np.vstack([shares * 2**20, sizes * 16]))


def _prior_rows(counts: Floats, sizes: Floats, prior: Floats) -> float:
    """The rows' worth of the prior that a label starts from: variance within over between them."""
    seen, total, impurity = sizes > 0, sizes.sum(), 1 - prior @ prior
    spread = ((counts[:, seen] / sizes[seen] - prior[:, None]) ** 2 @ sizes[seen]).sum()
    beyond_chance = spread - (seen.sum() - 1) * impurity
    if beyond_chance <= 1e-9 * total:
        return 1000.0
    within = impurity * (total - sizes @ (sizes / total))
    return float(np.clip(np.rint(within / beyond_chance - 0.9999), 1, 1000))


def _edges(values: Floats) -> Floats:
    """Halfway between neighbouring values.

    Most edges make bins of equal counts. A quarter divide the range, which keeps a thin tail apart.
    """
    rising = np.sort(values)
    levels = rising[np.append(True, rising[:-1] < rising[1:])]
    below = np.arange(len(levels) - 1)
    if len(levels) > GAP:
        by_rank = rising[np.arange(1, _BY_RANK) * len(rising) // _BY_RANK]
        by_value = levels[0] + (levels[-1] - levels[0]) * (np.arange(1, _BY_VALUE) / _BY_VALUE)
        places = levels.searchsorted(np.append(by_rank, by_value), "right") - 1
        below = np.unique(np.minimum(places, len(levels) - 2))
    edges: Floats = levels[below] / 2 + levels[below + 1] / 2
    return edges
