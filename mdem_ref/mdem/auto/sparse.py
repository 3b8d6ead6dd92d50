"""Learning wide sparse rows, of which only those that enter the sample are made dense."""

from dataclasses import replace

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.kernels import blocks
from mdem_ref.core.schema import Schema
from mdem_ref.core.sparse import Sparse, dense, extremes, missing_counts
from mdem_ref.mdem.auto.marginals import Marginals, ratio
from mdem_ref.mdem.auto.sample import Sample, sparse_hashes
from mdem_ref.mdem.auto.summary import Summary
from mdem_ref.mdem.indicators import Indicators
from mdem_ref.mdem.rules import Moments
from mdem_ref.mdem.sparse import summarise


def with_sparse_rows(
    summary: Summary, schema: Schema, X: Sparse, y: Ints, weights: Floats, block_rows: int
) -> Summary:
    """What `Summary.learned` makes of these rows in blocks, for a summary that skips zeros."""
    old, hashes = summary.sample, sparse_hashes(X, schema)
    # The draws need no values, so each row's number stands in for them.
    numbers = np.arange(len(old) + len(y), dtype=np.float64)[:, None]
    sample = replace(old, X=numbers[: len(old)])
    new = Sample(numbers[len(old) :], y, weights, hashes)
    for block in blocks(len(y), block_rows):
        sample = sample.joined(new.take(block)).drawn(summary.sample_size)
    kept = sample.X[:, 0].astype(np.int64)
    is_old = kept < len(old)
    values = dense(X[np.maximum(kept - len(old), 0)])
    values[is_old] = old.X[kept[is_old]]
    marginals = _sparse_marginals(schema, X, y, weights)
    return replace(
        summary,
        rows=summary.rows + len(y),
        marginals=summary.marginals.merged(marginals) if summary.rows else marginals,
        sample=replace(sample, X=values),
    )


def _sparse_marginals(schema: Schema, X: Sparse, y: Ints, weights: Floats) -> Marginals:
    """The marginals, by MDEM's moments of order 2. Scaling by powers of 2 avoids overflow."""
    indicators, classes = Indicators(schema), len(schema.classes)
    numeric, starts = ~indicators.is_nominal, indicators.starts
    low, high = (np.where(np.isinf(each), np.nan, each) for each in extremes(X))
    span = np.nan_to_num(high - low)
    unit = np.where(numeric, np.ldexp(1.0, np.frexp(span)[1]), 1.0)
    sums, sizes = np.zeros((classes + 1, 4, indicators.width)), np.zeros(classes)
    scaled = X.copy()
    scaled.data /= unit[X.indices]
    summarise(indicators, scaled, y, weights, Moments(sums, sizes, np.zeros((2, indicators.width))))
    counts, means, squares = sums[:-1, 0], sums[:-1, 3] + sums[:-1, 1], sums[:-1, 2]
    by_label = counts * means
    labels = {j: by_label[:, starts[j] : starts[j + 1]] for j in schema.nominal}
    count, mean, square = (each[:, starts[:-1][numeric]] for each in (counts, means, squares))
    low, high, span, unit = low[numeric], high[numeric], span[numeric], unit[numeric]
    mean = np.where(count > 0, mean * unit, np.nan_to_num(low))
    variance = ratio(square, count) * ratio(unit, span) ** 2
    return Marginals(sizes, missing_counts(X) > 0, labels, low, high, count, mean, variance)
