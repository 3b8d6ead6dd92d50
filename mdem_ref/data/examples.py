"""Rows as learners see them: numbers and class codes, with no pandas."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.sparse import Matrix, dense
from mdem_ref.data.attribute import Attribute


@dataclass(frozen=True)
class Schema:
    """The numeric and nominal attributes that a learner may use, and the nominal class."""

    name: str  # The file's stem.
    attributes: tuple[Attribute, ...]
    target: Attribute
    target_position: int  # Among the attributes. Some of Weka's results depend on it.
    # The DataFrame that a user gave, whose types their own pipeline may rely on.
    frame: Any = field(default=None, compare=False, repr=False)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.labels

    @property
    def nominal(self) -> dict[int, int]:
        """The number of labels of each nominal column, by its index."""
        return {
            column: len(attribute.labels)
            for column, attribute in enumerate(self.attributes)
            if attribute.kind == "nominal"
        }

    @property
    def declared(self) -> dict[str, Any]:
        """The parameters `classes` and `nominal` with which an estimator takes these rows."""
        return {"classes": range(len(self.classes)), "nominal": self.nominal}


@dataclass(frozen=True, init=False)
class Examples:
    """Labelled rows. The arrays are shared between folds and threads: never change them.

    `X` is always an array. Code that can use sparse rows reads `matrix`, which has the same values.
    """

    schema: Schema
    matrix: Matrix  # (rows, attributes). A nominal value is its label's index; missing is NaN.
    y: Ints  # Index into schema.classes, or NO_LABEL.
    weights: Floats
    groups: Ints | None = None  # Rows of one group stay on one side of a split.

    def __init__(
        self,
        schema: Schema,
        matrix: Any = None,
        y: Any = None,
        weights: Any = None,
        groups: Ints | None = None,
        *,
        X: Floats | None = None,
    ) -> None:
        """`X` is another name for `matrix`, so that `replace(rows, X=...)` works."""
        matrix = matrix if X is None else X
        vars(self).update(schema=schema, matrix=matrix, y=y, weights=weights, groups=groups)

    @cached_property
    def X(self) -> Floats:
        """The values as an array. Sparse rows too many to be made dense raise DataError."""
        return dense(self.matrix)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        y, weights = self.y[rows], self.weights[rows]
        return type(self)(self.schema, self.matrix[rows], y, weights, groups)

    @property
    def labels(self) -> Floats:
        """`y` as the estimators and Weka take it, with NaN for no class."""
        return np.where(self.y == NO_LABEL, np.nan, self.y)
