"""Finds the rows that are copies of each other, and not just alike by chance."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints

Hashes = NDArray[np.uint64]

NOTABLE_SHARE = 0.05  # Fewer copies than this move a figure by little.
_FEW_VALUES = 20
_NEAR = 3  # Steps between a column's values, where it has more than a few.
_CHANCE = 0.05
_BLOCK_CELLS = 2**16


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
