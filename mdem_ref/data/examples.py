"""Rows as learners see them: numbers and class codes, with no pandas."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.attribute import Attribute


@dataclass(frozen=True)
class Schema:
    """The numeric and nominal attributes that a learner may use, and the nominal class."""

    name: str  # The file's stem.
    attributes: tuple[Attribute, ...]
    target: Attribute
    target_position: int  # Among the attributes. Some of Weka's results depend on it.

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


@dataclass(frozen=True)
class Examples:
    """Labelled rows. The arrays are shared between folds and threads: never change them."""

    schema: Schema
    X: Floats  # (rows, attributes). A nominal value is its label's index; missing is NaN.
    y: Ints  # Index into schema.classes, or NO_LABEL.
    weights: Floats

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, X=self.X[rows], y=self.y[rows], weights=self.weights[rows])

    @property
    def labels(self) -> Floats:
        """`y` as the estimators and Weka take it, with NaN for no class."""
        return np.where(self.y == NO_LABEL, np.nan, self.y)
