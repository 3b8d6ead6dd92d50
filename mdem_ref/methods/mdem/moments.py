"""How MDEM learns: each class's moments add up across blocks of rows and across models."""

from collections.abc import Sequence

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.sparse import Matrix
from mdem_ref.methods.mdem import block_kernels, kernels, sparse
from mdem_ref.methods.mdem.indicators import Indicators
from mdem_ref.methods.mdem.kernels import Moments
from mdem_ref.runtime.kernels import blocks, kernel, with_later_work
from mdem_ref.runtime.threads import in_threads

BLOCK_CELLS = 2**17
_MOST_BLOCK_CELLS = 2**22
_FEW_ROWS = 4


def with_rows(moments: Moments, indicators: Indicators, X: Matrix, y: Ints, w: Floats) -> Moments:
    """These moments plus those of rows that each have a label and a weight."""
    classes, order, columns = len(moments.sizes), moments.order, indicators.width
    if len(y) and indicators.are_mostly_zeros(X):
        added = Moments.empty(classes, order, columns)
        sparse.summarise(indicators, X, y, w, added)
        _pool_by_arrays(added.sums)
        return total([moments, added]) if moments.sizes.any() else added
    if len(y) <= _FEW_ROWS:
        moments, learn = moments.copy(), kernels.learn.choose(4 * len(y) * columns * order)
        learn(*indicators.block(slice(None), X, y, w), moments)
        return moments
    summarise = block_kernels.summarise.choose(with_later_work(len(y) * columns * order) // 24)

    def of_block(rows: slice) -> Moments:
        part = Moments.empty(classes, order, columns)
        summarise(*indicators.block(rows, X, y, w), part)
        return part

    # A block should be much larger than its own moments. The number of threads changes no
    # block, and so no result.
    cells = min(max(BLOCK_CELLS, 64 * moments.sums.size), _MOST_BLOCK_CELLS)
    pieces = blocks(len(y), cells // (columns or 1))
    for group in blocks(len(pieces), min(64, _MOST_BLOCK_CELLS // (moments.sums.size or 1))):
        added = total(in_threads(of_block, pieces[group]))
        # NumPy adds up a single column in another order.
        (pool.choose(0) if columns > 1 else _pool_by_arrays)(added.sums)
        moments = total([moments, added]) if moments.sizes.any() else added
    return moments


@np.errstate(over="ignore")
def total(parts: Sequence[Moments]) -> Moments:
    """The moments of all the rows that these describe."""
    if len(parts) == 1:
        return parts[0]
    sums, sizes, bounds = map(np.array, zip(*parts, strict=True))
    extremes = np.array([bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)])
    return Moments(_combined(sums), sizes.sum(axis=0), extremes)


@np.errstate(over="ignore", invalid="ignore")
def _combined(parts: Floats) -> Floats:
    """Join sums along their first axis: move each part's to the common mean, and add them."""
    order = parts.shape[-2] - 2
    sums = np.moveaxis(parts, -2, 0).copy()
    counts, seen = sums[0], sums[0] > 0
    origin = np.take_along_axis(sums[-1], seen.argmax(axis=0)[None], axis=0)[0]
    means = np.where(seen, sums[-1] - origin + sums[1], 0.0)
    count = counts.sum(axis=0)
    mean = (counts * means).sum(axis=0) / np.where(count > 0, count, 1.0)
    shift = mean - means
    sums[1] = 0.0  # The central sum of order 1.
    for lowest in range(order):
        sums[lowest + 1 : -1] -= shift * sums[lowest:-2]
    return np.stack([count, mean, *sums[2:-1].sum(axis=1), origin], axis=-2)


def _pool_by_arrays(sums: Floats) -> None:
    sums[-1] = _combined(sums[:-1])


@kernel(plain=_pool_by_arrays)
def pool(sums: Floats) -> None:
    """Fill the pooled sums from the classes', bit for bit as `_combined` does."""
    classes, order = len(sums) - 1, sums.shape[1] - 2
    moved = np.empty(order + 1)
    for j in range(sums.shape[2]):
        first = 0
        for c in range(classes - 1, -1, -1):
            first = c if sums[c, 0, j] > 0 else first
        origin, count, mean = sums[first, order + 1, j], 0.0, 0.0
        for c in range(classes):
            if sums[c, 0, j] > 0:
                count += sums[c, 0, j]
                mean += sums[c, 0, j] * (sums[c, order + 1, j] - origin + sums[c, 1, j])
        mean /= count if count > 0 else 1.0
        sums[classes, :, j] = 0.0
        for c in range(classes if order > 1 else 0):
            own = sums[c, order + 1, j] - origin + sums[c, 1, j] if sums[c, 0, j] > 0 else 0.0
            for k in range(order + 1):
                moved[k] = 0.0 if k == 1 else sums[c, k, j]
            for lowest in range(order):
                for k in range(order, lowest, -1):
                    moved[k] -= (mean - own) * moved[k - 1]
            for k in range(2, order + 1):
                sums[classes, k, j] += moved[k]
        sums[classes, 0, j], sums[classes, 1, j], sums[classes, order + 1, j] = count, mean, origin
