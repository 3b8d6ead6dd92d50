"""The order in which a learner that evolves meets its test rows.

A stratified fold, and many a test set, comes grouped by class, so earlier rows would hint at the
labels of later ones. This order rests on the rows' values alone. `RowOrder.java` has the same.
"""

import zlib

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import entries, extremes, is_sparse
from mdem_ref.checks.copies import occurrences
from mdem_ref.checks.leaks import Hashes
from mdem_ref.methods.auto_mdem.sample import canonical, mixed

_STEPS = 10_000 * np.pi  # In a column's range. No round value lies on the edge of a step.


def order_by_values(rows: Examples) -> Ints:
    """The rows' positions, sorted by a hash that no unit and no numbering of labels changes."""
    X, attributes = rows.matrix, rows.schema.attributes
    (low, high), every = extremes(X), np.arange(X.shape[1])
    counts = np.array([len(each.labels) for each in attributes], np.int64)
    texts = (label.lower().encode(errors="replace") for a in attributes for label in a.labels)
    checksums, starts = np.array([*map(zlib.crc32, texts), 0]), counts.cumsum() - counts

    def hashed(columns: Ints, values: Floats) -> Hashes:
        with np.errstate(all="ignore"):
            steps = np.floor((values - low[columns]) / (high - low)[columns] * _STEPS)
        if counts.any():
            is_label = (counts[columns] > 0) & ~np.isnan(values)
            codes = np.where(is_label, values, 0).astype(np.int64)
            steps = np.where(is_label, checksums[starts[columns] + codes], steps)
        return mixed(canonical(steps).view(np.uint64) + columns.astype(np.uint64))

    if is_sparse(X):
        (places, columns, values), zeros = entries(X), hashed(every, np.zeros(len(every)))
        sums = np.full(len(rows), zeros.sum())
        np.add.at(sums, places, hashed(columns, values) - zeros[columns])
    else:
        sums = hashed(every, X).sum(axis=1)
    # Equal rows are spread out too.
    earlier = occurrences(sums.view(np.int64)).astype(np.uint64)
    return mixed(sums + earlier).view(np.int64).argsort(kind="stable")
