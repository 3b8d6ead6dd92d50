"""All that AutoMDEM keeps of its training rows, and how that is learned, recoded and saved."""

from dataclasses import dataclass, replace
from operator import call
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.saving import State, pack, unpack_floats, unpack_ints
from mdem_ref.base.schema import Schema
from mdem_ref.base.sparse import Sparse, dense, extremes, missing_counts
from mdem_ref.methods.auto_mdem.moments import CoMoments, Marginals, features_of, ratio, too_wide
from mdem_ref.methods.auto_mdem.sample import (
    CELLS_FOR_THREADS,
    LARGEST_HASH,
    LargeSample,
    Sample,
    large_sample_size,
    sparse_hashes,
)
from mdem_ref.methods.mdem.indicators import Indicators
from mdem_ref.methods.mdem.kernels import Moments
from mdem_ref.methods.mdem.sparse import summarise
from mdem_ref.runtime.kernels import blocks
from mdem_ref.runtime.threads import in_threads

MOST_CELLS = 20_000_000
SAMPLE_SIZE = 400
ROWS_FOR_TREES = 2_000  # Trees are grown on more distinct rows than this.


def check_size(schema: Schema) -> None:
    """Refuse a schema whose marginals would not fit in memory."""
    columns = schema.width - len(schema.nominal) + sum(schema.nominal.values())
    if len(schema.classes) * columns > MOST_CELLS:
        raise DataError(
            f"{len(schema.classes):,} classes by {columns:,} columns (a nominal attribute has one "
            f"per label) are over AutoMDEM's limit of {MOST_CELLS:,}. Use fewer attributes, labels "
            "or classes."
        )


@dataclass(frozen=True)
class Summary:
    """The moments of all rows learned, and a sample of them. It never changes."""

    sample_size: int
    half_life: float | None
    rows: int
    marginals: Marginals
    comoments: CoMoments | None  # None on very wide data.
    sample: Sample
    large: LargeSample | None  # None if it is never to have trees.

    @classmethod
    def empty(cls, schema: Schema, sample_size: int | None, half_life: float | None) -> Self:
        """The summary of no rows. With neither parameter, it keeps a large sample too."""
        check_size(schema)
        sample, large = Sample.empty(schema.width), None
        no_rows = sample.X, sample.y, sample.weights
        marginals = Marginals.of(*no_rows, len(schema.classes), schema.nominal)
        comoments = CoMoments.of(*no_rows, marginals)
        if not (sample_size or half_life) and large_sample_size(schema.width) > ROWS_FOR_TREES:
            large = LargeSample.of(sample)
        return cls(sample_size or SAMPLE_SIZE, half_life, 0, marginals, comoments, sample, large)

    def learned(self, rows: Sample) -> Self:
        """With these rows too. All have a class and a positive weight."""
        if not len(rows):
            return self
        rows = replace(rows, weights=rows.weights * self._fading(np.arange(len(rows))[::-1]))
        nominal = {attribute: table.shape[1] for attribute, table in self.marginals.labels.items()}

        def moments() -> dict[str, Any]:
            X, y, weights = rows.X, rows.y, rows.weights
            marginals = Marginals.of(X, y, weights, len(self.marginals.weight), nominal)
            comoments = self.comoments and CoMoments.of(X, y, weights, marginals)
            return self._moments_with(len(rows), marginals, comoments)

        halves = moments, lambda: self._samples_with(len(rows), rows, rows)
        first, second = in_threads(call, halves, rows.X.size > CELLS_FOR_THREADS)
        return replace(self, **first, **second)

    def merged(self, later: Self) -> Self:
        """With the rows of `later` too, as if they had come after these."""
        moments = self._moments_with(later.rows, later.marginals, later.comoments)
        large = later.large.drawn if later.large else None
        return replace(self, **moments, **self._samples_with(later.rows, later.sample, large))

    def _moments_with(
        self, rows: int, later: Marginals, theirs: CoMoments | None
    ) -> dict[str, Any]:
        marginals, comoments = later, theirs
        if self.rows:
            faded = self.marginals.faded(float(self._fading(np.array(rows))))
            marginals, comoments = faded.merged(later), None
            if self.comoments and theirs and not too_wide(marginals):
                comoments = self.comoments.moved(self.marginals, marginals).merged(
                    theirs.moved(later, marginals), ratio(later.weight, marginals.weight)
                )
        return {"rows": self.rows + rows, "marginals": marginals, "comoments": comoments}

    def _samples_with(self, rows: int, later: Sample, large_rows: Sample | None) -> dict[str, Any]:
        weights = self.sample.weights * float(self._fading(np.array(rows)))
        both = replace(self.sample, weights=weights).joined(later)
        both = both if both.weights.all() else both.take(both.weights > 0)
        large = self.large.joined(large_rows) if self.large and large_rows is not None else None
        return {"sample": both.drawn(self.sample_size), "large": large}

    def _fading(self, age: Ints) -> Floats:
        return np.exp2(-age / (self.half_life or np.inf))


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


class Recoding:
    """The change from one schema to another."""

    def __init__(self, old: Schema, new: Schema, places: list[int] | None = None) -> None:
        """`places` says which column of `old` each column of `new` is."""
        self._new, self._places = new, places or list(range(new.width))
        self._classes = old.classes.positions_in(new.classes)
        self._codes = {
            attribute: before.positions_in(now)
            for attribute, (place, now) in enumerate(zip(self._places, new.labels, strict=True))
            if now is not None and (before := old.labels[place]) is not None
        }

    def sample(self, sample: Sample) -> Sample:
        """The same rows in the new codes."""
        X = sample.X[:, self._places]
        for attribute, codes in self._codes.items():
            known = ~np.isnan(X[:, attribute])
            X[known, attribute] = codes[X[known, attribute].astype(np.int64)]
        return replace(sample, X=X, y=self._classes[sample.y])

    def summary(self, summary: Summary) -> Summary:
        """The same summary in the new codes."""
        marginals, comoments = self._marginals(summary.marginals), None
        if summary.comoments is not None and not too_wide(marginals):
            comoments = self._comoments(summary.comoments).moved(marginals, marginals)
        sample, large = self.sample(summary.sample), summary.large
        if large is not None:
            large = LargeSample(self.sample(large.kept), self.sample(large.waiting))
        return replace(
            summary, marginals=marginals, comoments=comoments, sample=sample, large=large
        )

    def _marginals(self, old: Marginals) -> Marginals:
        labels = {}
        for attribute, size in self._new.nominal.items():
            labels[attribute] = table = np.zeros((len(self._new.classes), size))
            if attribute in self._codes:  # Otherwise the column was blank until now.
                cells = np.ix_(self._classes, self._codes[attribute])
                table[cells] = old.labels[self._places[attribute]]
        numeric = old.numeric.searchsorted(np.delete(self._places, list(labels)))
        by_class = (
            self._by_class(each[:, numeric]) for each in (old.count, old.mean, old.variance)
        )
        weight, gaps = self._by_class(old.weight), old.ever_missing[self._places]
        return Marginals(weight, gaps, labels, old.low[numeric], old.high[numeric], *by_class)

    def _comoments(self, old: CoMoments) -> CoMoments:
        attributes = np.argsort(self._places).tolist()
        renamed = ((attributes[attribute], level) for attribute, level in old.features)
        features = [
            (attribute, level if level < 0 else int(self._codes[attribute][level]))
            for attribute, level in renamed
        ]
        return CoMoments(features, self._by_class(old.mean), self._by_class(old.covariance))

    def _by_class(self, array: Floats) -> Floats:
        moved = np.zeros((len(self._new.classes), *array.shape[1:]))
        moved[self._classes] = array
        return moved


def learned_state(summary: Summary, waiting: Sample) -> State:
    """The summary, without its parameters, and a stream's waiting rows, in JSON's types."""
    marginals, comoments = summary.marginals, summary.comoments
    margins = _packed(marginals, ["weight", "low", "high", "count", "mean", "variance"])
    margins["gaps"] = pack(marginals.ever_missing.astype(np.int64))
    margins["labels"] = {str(column): pack(table) for column, table in marginals.labels.items()}
    return {
        "rows": summary.rows,
        "margins": margins,
        "comoments": _packed(comoments, ["mean", "covariance"]) if comoments else None,
        "sample": _packed(summary.sample),
        "large_sample": _packed(summary.large.drawn) if summary.large else None,
        "waiting": _packed(waiting),
    }


def _packed(record: object, names: list[str] | None = None) -> State:
    """The arrays with these names, or all of them."""
    return {name: pack(getattr(record, name)) for name in names or vars(record)}


def restored(state: State, schema: Schema, empty: Summary) -> tuple[Summary, Sample]:
    """What `learned_state` was given, with the parameters of `empty`. Damage is a ValueError."""
    rows, marginals = state["rows"], _restored_marginals(state["margins"], schema)

    def drawn(name: str, most: float) -> Sample:
        sample = _restored_sample(state[name.replace(" ", "_")], schema)
        if type(rows) is not int or len(sample) > min(rows, most) or (rows and not len(sample)):
            raise ValueError(f"its count of rows does not fit its {name}")
        if (marginals.weight[sample.y] < sample.weights / 2).any():
            raise ValueError(f"its {name} outweighs its classes")
        return sample

    sample, comoments = drawn("sample", np.inf), None
    if state["comoments"] is not None:
        features = features_of(marginals)
        shape = len(schema.classes), len(features)
        mean = unpack_floats(state["comoments"], "mean", shape)
        covariance = unpack_floats(state["comoments"], "covariance", (*shape, len(features)))
        comoments = CoMoments(features, mean, covariance)
    large = empty.large and LargeSample.of(drawn("large sample", large_sample_size(schema.width)))
    summary = Summary(empty.sample_size, empty.half_life, rows, marginals, comoments, sample, large)
    return summary, _restored_sample(state["waiting"], schema)


def _restored_sample(state: State, schema: Schema) -> Sample:
    y = unpack_ints(state, "y", (-1,), 0, len(schema.classes) - 1)
    X = unpack_floats(state, "X", (len(y), schema.width), finite=False)
    weights = unpack_floats(state, "weights", y.shape)
    codes = X[:, list(schema.nominal)]
    if (codes < 0).any() or (codes >= list(schema.nominal.values())).any() or (weights <= 0).any():
        raise ValueError("its sample holds a number out of range")
    return Sample(X, y, weights, unpack_ints(state, "hashes", y.shape, 0, LARGEST_HASH))


def _restored_marginals(state: State, schema: Schema) -> Marginals:
    classes, numeric = len(schema.classes), schema.width - len(schema.nominal)
    return Marginals(
        unpack_floats(state, "weight", (classes,)),
        unpack_ints(state, "gaps", (schema.width,), 0, 1).astype(bool),
        {
            attribute: unpack_floats(state["labels"], str(attribute), (classes, size))
            for attribute, size in schema.nominal.items()
        },
        *(unpack_floats(state, name, (numeric,), finite=False) for name in ("low", "high")),
        *(unpack_floats(state, name, (classes, numeric)) for name in ("count", "mean", "variance")),
    )
