"""MDEM's columns: a numeric attribute is one, and a nominal one is a 0/1 column per label."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.schema import Schema
from mdem_ref.base.sparse import Matrix, dense, is_sparse
from mdem_ref.runtime.kernels import kernel_input

# With this many more columns than attributes, and this many times as many, most columns are 0.
_MANY_LABELS, _LABELS_PER_ATTRIBUTE = 2000, 20


class Indicators:
    """Maps a schema's attributes to `width` columns. Attribute j starts at `starts[j]`."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        spans = [1 if labels is None else len(labels) for labels in schema.labels]
        self.width = sum(spans)
        self.starts = np.cumsum([0, *spans])
        most = max(len(spans) + _MANY_LABELS, len(spans) * _LABELS_PER_ATTRIBUTE)
        self._has_many_labels = self.width > most

    @cached_property
    def attributes(self) -> Ints:
        """The attribute of each column."""
        return np.repeat(np.arange(self.schema.width), np.diff(self.starts))

    @cached_property
    def is_nominal(self) -> Bools:
        """Whether each attribute is nominal."""
        return np.array([labels is not None for labels in self.schema.labels], bool)

    def are_mostly_zeros(self, X: Matrix) -> bool:
        """Whether the rows are sparse, or their attributes have very many labels."""
        return self._has_many_labels or is_sparse(X)

    def expand(self, X: Matrix) -> Floats:
        """These rows in MDEM's columns, dense and ready for a kernel."""
        X = dense(X)
        if not self.schema.nominal:
            return kernel_input(X)
        nominal = list(self.schema.nominal)
        codes, zeroed = X[:, nominal], X.copy()
        zeroed[:, nominal] *= 0  # NaN stays.
        expanded = np.repeat(zeroed, np.diff(self.starts), axis=1)
        places = codes + self.starts[nominal] + self.width * np.arange(len(X))[:, None]
        expanded.put(places[codes == codes].astype(np.int64), 1.0)
        return kernel_input(expanded)

    def block(self, rows: slice, X: Matrix, y: Ints, w: Floats) -> tuple[NDArray[Any], ...]:
        """These rows of X, y and w, ready for a kernel."""
        return self.expand(X[rows]), kernel_input(y[rows]), kernel_input(w[rows])

    def sources(self, old: "Indicators", places: list[int]) -> tuple[Ints, Ints]:
        """For each column, the same one in `old`, and any one of its attribute there; or -1.

        `places` says which attribute of `old` each attribute is.
        """
        same, sibling = np.full((2, self.width), -1)
        for j, place in enumerate(places):
            now, before = self.schema.labels[j], old.schema.labels[place]
            start, end = old.starts[place : place + 2]
            if start < end:
                sibling[self.starts[j] : self.starts[j + 1]] = start
            if now is None and before is None:
                same[self.starts[j]] = start
            elif now is not None and before is not None:
                same[self.starts[j] + before.positions_in(now)] = np.arange(start, end)
        return same, sibling
